"""Sends a report where the user asked for it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from onnxdoctor.errors import DoctorError
from onnxdoctor.files import write_atomically

if TYPE_CHECKING:
    from onnxdoctor.report.terminal import Body
    from onnxdoctor.results import ModelResult


def formatted(
    results: Iterable[ModelResult], command: str, form: str, body: Body | None, *, plain: bool
) -> Iterator[str]:
    """A format's module is imported only when chosen: rich alone takes 50 ms."""
    if form == "rich":
        from onnxdoctor.report import overview

        return overview.render(results, body, plain=plain)
    if form == "concise":
        from onnxdoctor.report import concise

        return concise.render(results)
    module = import_module(f"onnxdoctor.report.{'json_report' if form == 'json' else form}")
    pieces: Iterator[str] = module.render(results, command)
    return pieces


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


def stream(pieces: Iterable[str], file: Path) -> None:
    """Straight into the file, so that an interrupted batch keeps what it finished."""
    try:
        with file.open("wb") as lines:
            for piece in pieces:
                lines.write(piece.encode())
                lines.flush()
    except OSError as error:
        raise DoctorError(f"cannot write `{file}`: {error.strerror or error}") from None
