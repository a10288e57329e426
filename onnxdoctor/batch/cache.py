"""Earlier results of `check`, one small file for each model and choice of options.

An entry is a checksum and then JSON. The checksum also covers the program, so an entry that is
damaged, half written or from other code is simply a miss. No failure here ever fails a run.
"""

from __future__ import annotations

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from onnxdoctor.batch.stamps import checksum_of, program_stamp, sha256, stamp
from onnxdoctor.batch.task import Task
from onnxdoctor.core.diagnostics import (
    Diagnostic,
    FixKind,
    Location,
    NoteKind,
    Operand,
    Related,
    Severity,
)
from onnxdoctor.core.results import ALWAYS_ON, CheckResult, ModelResult, Pinnable
from onnxdoctor.support.files import cache_folder

DAY = 24 * 3600
LIFETIME = 30 * DAY
_ENTRY = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{8})?")  # with a suffix while it is being written


class Cache:
    def __init__(self, folder: Path, program: bytes) -> None:
        self._folder = os.path.join(folder, "onnxdoctor-check")  # ours, whatever `folder` holds
        self._program = program
        self._here = os.getcwd()
        self._missed: dict[str, str] = {}  # how each model stood before it was examined
        self._prepared = False

    @staticmethod
    def at(folder: Path | None) -> Cache | None:
        try:
            return Cache(folder or cache_folder(), program_stamp())
        except (OSError, RuntimeError, ValueError):  # such as a user with no home
            return None

    def load(self, task: Task) -> CheckResult | None:
        if task.content is not None or task.settings.weights:  # only reading can vouch for weights
            return None
        with suppress(OSError, ValueError, TypeError):
            self._missed[task.path] = now = stamp(task.path)
            name = self._name(task)
            with open(os.path.join(self._folder, name), "rb", buffering=0) as entry:
                checksum, _, body = entry.readall().partition(b"\n")
            if checksum == self._checksum(name, body):
                then, data, read, digest, pinnable, targets, diagnostics = json.loads(body)
                is_same = then == now and all(was == _data_stamp(task.path, d) for d, was in data)
                if is_same and checksum_of(read) == digest:
                    del self._missed[task.path]
                    return CheckResult(
                        path=task.path,
                        diagnostics=tuple(_diagnostic(*fields) for fields in diagnostics),
                        pinnable=Pinnable(*map(tuple, pinnable)),
                        targets=tuple(targets),
                        data_files=tuple(location for location, _ in data),
                    )
        return None

    def store(self, task: Task, result: ModelResult, started: int) -> None:
        """Keeps a result only if no file behind it has changed since `started`."""
        earlier = self._missed.pop(task.path, None)
        if earlier is None or not isinstance(result, CheckResult) or result.data_files is None:
            return
        if task.settings.tracked and result.data_files:
            return  # it rests on git's index too
        if result.has(*ALWAYS_ON):
            return  # it may go better next time
        with suppress(OSError, ValueError):
            if stamp(task.path, before=started) == earlier:
                data = [(d, _data_stamp(task.path, d, started)) for d in result.data_files]
                diagnostics = [[getattr(d, f) for f in d.__slots__] for d in result.diagnostics]
                body = json.dumps(
                    [
                        earlier,
                        data,
                        result.read,
                        checksum_of(result.read),
                        result.pinnable,
                        result.targets,
                        diagnostics,
                    ]
                ).encode()
                name = self._name(task)
                self._write(name, self._checksum(name, body) + b"\n" + body)

    def _name(self, task: Task) -> str:
        here = "" if os.path.isabs(task.path) else self._here
        return sha256(ascii((here, task.path, task.settings)).encode()).hex()

    def _checksum(self, name: str, body: bytes) -> bytes:
        return sha256(self._program + name.encode() + body).hex().encode()

    def _write(self, name: str, content: bytes) -> None:
        """With no `fsync`, which would cost more than the check: the checksum stands in for it."""
        if not self._prepared:
            self._prepared = True
            self._prepare()
        draft = Path(self._folder, f"{name}.{os.urandom(4).hex()}")
        try:
            draft.write_bytes(content)
            draft.replace(draft.with_name(name))
        except OSError:
            draft.unlink(missing_ok=True)

    def _prepare(self) -> None:
        """Makes the folder, and once a day clears it of old entries."""
        folder = Path(self._folder)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker, now = folder / ".gitignore", time.time()
        if marker.exists() and now - marker.stat().st_mtime < DAY:
            return
        marker.write_text("*\n", encoding="ascii")
        for entry in folder.iterdir():
            with suppress(OSError):  # another run may be clearing it too
                if _ENTRY.fullmatch(entry.name) and now - entry.stat().st_mtime > LIFETIME:
                    entry.unlink()


def _data_stamp(model: str, location: str, before: int | None = None) -> str:
    """Whether data may be read also depends on where it and the model really lie."""
    path = os.path.join(os.path.dirname(model), location)
    places = [os.path.realpath(p) for p in (model, os.path.dirname(model), path)]
    return "\n".join([*places, stamp(path, before=before)])


def _diagnostic(
    rule: str,
    severity: str,
    message: str,
    location: list[Any],
    cure: str | None,
    related: list[Any],
    operands: list[Any],
    fix: FixKind | None,
    *rest: str | None,
) -> Diagnostic:
    return Diagnostic(
        rule,
        Severity(severity),
        message,
        _location(location),
        cure,
        tuple(Related(note, at and _location(at), NoteKind(kind)) for note, at, kind in related),
        tuple(Operand._make([*row, tuple(map(tuple, marks))]) for *row, marks in operands),
        fix,
        *rest,
    )


def _location(fields: list[Any]) -> Location:
    at = Location._make(fields)
    return at._replace(trail=tuple(at.trail))
