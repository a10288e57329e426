"""Sends a report where the user asked for it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from onnxdoctor.report import formats
from onnxdoctor.report.view import View
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.files import write_as_it_comes, write_atomically


def report(
    subject: Any,
    form: str,
    view: View,
    file: Path | None,
    around: Callable[[Iterator[str]], Iterator[str]] = iter,
) -> None:
    """`around` wraps the pieces that go to standard output."""
    pieces = formats.render(subject, form, view._replace(plain=file is not None))
    if file is not None and form in formats.STREAMED:
        write_as_it_comes(file, (piece.encode() for piece in pieces))
    else:
        write(pieces if file else around(pieces), file)


def write(pieces: Iterable[str], file: Path | None) -> None:
    if file is not None:
        write_atomically(file, (piece.encode(errors="replace") for piece in pieces))
        return
    for piece in pieces:
        try:
            sys.stdout.write(piece)
            sys.stdout.flush()
        except OSError as error:
            # The rest goes nowhere, but the work goes on, so that the exit status is still true.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                raise DoctorError(f"cannot write the report: {error.strerror}") from None
