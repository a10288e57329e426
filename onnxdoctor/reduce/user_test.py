"""A fault that is detected by the user's own test command."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from onnxdoctor.model import writer
from onnxdoctor.reduce.cases import Case, NodeKey
from onnxdoctor.reduce.faults import Checker, as_argument
from onnxdoctor.reduce.results import FaultKind, Symptom
from onnxdoctor.runtime.storage import files
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.serving import kill_family

MODEL, INPUTS = "{model}", "{inputs}"
MAX_OUTPUT = 1 << 20  # bytes that are read from the end of the command's output
_CANNOT_START = (126, 127)  # a shell's exit codes for a command that it cannot run or find


def split_command(command: str, *, windows: bool = os.name == "nt") -> list[str]:
    """Splits a command into words. On Windows a backslash separates folders and escapes nothing."""
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if windows:
        words.escape, words.quotes = "", '"'
    return list(words)


class Ran(NamedTuple):
    status: int | None  # the exit status, or None if the command timed out
    output: str


class UserTest:
    """A fault that shows in how the user's command ends.

    A candidate has the fault if the command exits with the same status as on the original model,
    and its output matches `--match` if that is given.
    """

    culprit: NodeKey | None = None

    def __init__(
        self, command: str, pattern: str | None, checker: Checker, folder: Path, timeout: float
    ) -> None:
        """`folder` is where each candidate model is written for the command to read."""
        try:
            self._words = split_command(command)
            self._pattern = None if pattern is None else re.compile(pattern, re.MULTILINE)
        except ValueError as error:
            raise DoctorError(f"cannot read the test command: {error}") from None
        except re.error as error:
            raise DoctorError(f"--match is not a regular expression: {error}") from None
        if not self._words:
            raise DoctorError("the test command is empty")
        self._words = [MODEL if word == "{}" else word for word in self._words]
        if not any(MODEL in word for word in self._words):
            self._words.append(MODEL)
        self.needs_feeds = any(INPUTS in word for word in self._words)
        self._checker, self._folder, self._timeout = checker, folder, timeout
        self._status: int | None = None

    def confirm(self, case: Case) -> None:
        if self.needs_feeds and case.feeds is None:
            raise DoctorError("the test takes inputs, and none can be generated; give --inputs")
        ran = self._run(case)
        if ran.status in _CANNOT_START:
            raise DoctorError(f"the test command cannot be run: {_last_line(ran.output)}")
        if self._pattern and not self._pattern.search(ran.output):
            raise DoctorError(
                "there is no fault to keep: the test prints nothing that fits --match"
            )
        if ran.status == 0 and not self._pattern:
            raise DoctorError("there is no fault to keep: the test command exits 0 on this model")
        self._status = ran.status

    def shown_by(self, case: Case) -> Symptom | None:
        if self._checker.check(case.model) is None:
            return None
        status, output = self._run(case)
        match = self._pattern.search(output) if self._pattern else None
        if status != self._status or (self._pattern and not match):
            return None
        ending = "passes the time limit" if status is None else f"exits {status}"
        ending = f"is killed by signal {-status}" if status and status < 0 else ending
        words = _last_line(match[0] if match else output)
        return Symptom(FaultKind.TEST, f"the test {ending}" + (f": {words}" if words else ""))

    def command(self, case: Case, model: Path, inputs: Path | None) -> list[str]:
        paths = {MODEL: as_argument(model), INPUTS: as_argument(inputs) if inputs else ""}
        marks = re.compile("|".join(map(re.escape, paths)))
        return [marks.sub(lambda mark: paths[mark[0]], word) for word in self._words]

    def _run(self, case: Case) -> Ran:
        model, inputs = self._folder / "model.onnx", self._folder / "inputs.npz"
        writer.write(case.model.copy(), model)
        if self.needs_feeds:
            files.save(inputs, case.feeds or {}, "input")
        with tempfile.TemporaryFile() as log:
            try:
                process = subprocess.Popen(
                    self.command(case, model, inputs),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                cause = f"`{self._words[0]}`: {error.strerror}"
                raise DoctorError(f"the test command cannot be run: {cause}") from None
            status = _wait(process, self._timeout)
            log.seek(max(log.seek(0, os.SEEK_END) - MAX_OUTPUT, 0))
            return Ran(status, log.read().decode(errors="replace"))


def _wait(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.returncode is None:
            kill_family(process.pid)
            process.wait()


def _last_line(text: str) -> str:
    return "".join(text.strip().splitlines()[-1:])[:200]
