"""Many sets of inputs: each entry of a folder is one. They are read one at a time."""

from collections.abc import Iterator
from pathlib import Path

from onnxdoctor.runtime.options import InputSource
from onnxdoctor.support.errors import DoctorError

_SUFFIXES = (".npz", ".npy", ".json", ".pb")


def samples_of(source: InputSource) -> Iterator[tuple[str, InputSource]]:
    """Each one's name, and its source. Without a folder there is one, with no name."""
    if source.samples is None:
        yield "", source
        return
    if not isinstance(source.samples, Path):  # files from several folders may share a name
        yield from ((str(s), source._replace(path=s, samples=None)) for s in source.samples)
        return
    entries = sorted(filter(_is_sample, source.samples.iterdir()))
    if not entries:
        raise DoctorError(
            f"`{source.samples}` has no sample: no {', '.join(_SUFFIXES)} file, and no folder"
        )
    for entry in source.progress(entries):
        yield entry.name, source._replace(path=entry, samples=None)


def _is_sample(entry: Path) -> bool:
    return not entry.name.startswith(".") and (entry.is_dir() or entry.suffix.lower() in _SUFFIXES)
