"""The one guard on writing: before any work, it refuses an output that would cost a file."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onnxdoctor.commands import kinds
from onnxdoctor.commands.kinds import Kind
from onnxdoctor.support.errors import DoctorError, UnreadableError
from onnxdoctor.support.files import require_writable

_SMALL = 1 << 18  # bytes of a model that is searched sooner than it is parsed


class Access(NamedTuple):
    """A file that a command reads or writes."""

    path: Path  # as the user gave it
    what: str  # as in "the report" or "--inputs"
    role: str | None = None  # "input" or "output", for values: a folder of those is a test data set
    is_model: bool = False
    in_place: bool = False  # it may replace the model that was read, since that was asked for
    is_baseline: bool = False

    @property
    def kind(self) -> Kind:
        if self.is_model or self.role:
            return Kind.MODEL if self.is_model else Kind.VALUES
        return Kind.BASELINE if self.is_baseline else Kind.REPORT


def guard(reads: Iterable[Access], writes: Sequence[Access]) -> None:
    """Raises DoctorError. `reads` is consumed only if an output exists already."""
    written: dict[object, Access] = {}
    for output in writes:
        for key in _identities(output):
            if (other := written.setdefault(key, output)) is not output:
                raise DoctorError(
                    f"{other.what} and {output.what} would both write `{output.path}`"
                )
    existing = [(output, file) for output in writes for file in _files(output) if file.is_file()]
    for source in _with_data(reads) if existing else ():
        for output in filter(None, map(written.get, _identities(source))):
            if not (output.in_place and source.is_model):
                named = "" if output.path == source.path else f" (`{output.path}`)"
                raise DoctorError(
                    f"{output.what}{named} would overwrite `{source.path}`, which is read as "
                    f"{source.what}; choose another name"
                )
    for output, file in existing:
        if kind := kinds.other_than(output.kind, file):
            raise DoctorError(f"{output.what} would overwrite {kind}; choose another name")
        require_writable(file)
    for output in writes:
        if not output.role and not output.path.parent.is_dir():
            raise DoctorError(f"cannot write `{output.path}`: its folder does not exist")


def _files(access: Access) -> list[Path]:
    if access.role == "sample" and access.path.is_dir():
        return sorted(access.path.rglob("*"))
    if access.role and access.path.is_dir():
        return sorted(access.path.glob(f"{access.role}_[0-9]*"))
    return [access.path]


def _identities(access: Access) -> Iterator[object]:
    """Equal for two that touch one file, by whatever path or link."""
    real = Path(os.path.normcase(os.path.realpath(access.path)))
    if is_set := access.role and (real.is_dir() or not access.path.suffix):
        yield real, access.role  # one folder may hold both inputs and outputs
    elif member := re.fullmatch(r"(input|output)_\d+\.(pb|typed\.json)", real.name):
        yield real.parent, member[1]
    for file in _files(access):
        if file.is_file():
            yield file.stat().st_dev, file.stat().st_ino
        elif not file.exists():  # a device or a pipe has nothing to lose
            yield from () if is_set else ((real, "input"), (real, "output"))


def _with_data(reads: Iterable[Access]) -> Iterator[Access]:
    for source in (file for read in reads for file in _graphs_of(read)):
        yield source
        for location in _data_of(source.path) if source.is_model and source.path.is_file() else ():
            yield Access(source.path.parent / location, f"the external data of `{source.path}`")


def _graphs_of(read: Access) -> list[Access]:
    """A model may be an export's folder."""
    if not (read.is_model and read.path.is_dir()):
        return [read]
    files = (file for place in ("*", "onnx/*") for file in read.path.glob(place))
    return [read._replace(path=f) for f in files if f.suffix.lower() in kinds.MODEL_SUFFIXES]


def _data_of(path: Path) -> list[str]:
    with suppress(OSError, UnreadableError):  # the command will say so
        if path.stat().st_size > _SMALL or b"location" in path.read_bytes().replace(b"\0", b""):
            from onnxdoctor.model import reader, tensors

            return [name for name in tensors.data_locations(reader.read(path)) if "\0" not in name]
    return []
