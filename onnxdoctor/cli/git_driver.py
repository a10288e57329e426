"""`diff` as git calls it: as a diff driver, or to turn a model into text.

git gives up on a diff at any exit status but 0, so neither way has a gate.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from onnxdoctor.report.view import View

if TYPE_CHECKING:
    from onnxdoctor.cli.job import Job
    from onnxdoctor.commands.diff import Opened, Run

_ABSENT = "."  # the mode that git gives a side that does not exist
_NO_FILE = {"120000": "a link to", "160000": "a submodule at"}  # by mode


def is_from_git(paths: Sequence[str]) -> bool:
    """It gets the path, and each side's file, hash and mode. A move adds one or two more."""
    return len(paths) in (7, 8, 9) and all(re.fullmatch(r"\d{6}|\.", paths[at]) for at in (3, 6))


def drive(arguments: Sequence[str], job: Job, how: Run | None, *, every: bool) -> None:
    from onnxdoctor.commands.diff import diff, open_model

    path, old, _, old_mode, new, _, new_mode, *moved = arguments
    job.guard([old, new])
    if _ABSENT in (old_mode, new_mode):
        print_lines([f"{path}: {'added' if old_mode == _ABSENT else 'deleted'}"], job)
        return
    if {old_mode, new_mode} & _NO_FILE.keys():
        sides = (_side(file, mode) for file, mode in ((old, old_mode), (new, new_mode)))
        print_lines([f"{path}: {' -> '.join(sides)}"], job)
        return
    settings = job.settings(path)

    def opened(file: str, name: str) -> Opened:
        found = open_model(file, settings)
        return found._replace(result=replace(found.result, path=name))

    a, b = opened(old, f"a/{path}"), opened(new, f"b/{moved[0] if moved else path}")
    job.report(diff(a, b, settings, how), View("diff", everything=every))


def _side(file: str, mode: str) -> str:
    """For a link, git hands over a file that holds where it leads."""
    if mode not in _NO_FILE:
        return "a file"
    content = (
        Path(file).readlink() if Path(file).is_symlink() else os.fsdecode(Path(file).read_bytes())
    )
    return f"{_NO_FILE[mode]} `{str(content).strip()}`"


def textconv(job: Job, opened: Opened) -> None:
    from onnxdoctor.diff.listing import digest, listing
    from onnxdoctor.model.blob import Extent

    result, model = opened
    if model is not None:
        print_lines(listing(model), job)
        return
    path = Path(result.path)
    content = [digest(Extent.of(path).chunks())] if os.access(path, os.R_OK) else []
    print_lines([*(diagnostic.message for diagnostic in result.diagnostics), *content], job)


def print_lines(lines: Iterable[str], job: Job) -> None:
    from onnxdoctor.cli import output
    from onnxdoctor.support.text import printable

    output.write(["".join(printable(line) + "\n" for line in lines)], job.output_file)
