"""Lists the samples of `--samples`. Each file or test data set in the folder is one sample."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from onnxdoctor.runtime.options import InputSource
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import quoted

_SUFFIXES = (".npz", ".npy", ".json", ".pb")
_ANSWERS = re.compile(r"(?i)labels?|targets?|classes")
_SAVE_AGAIN = "save tensors with `numpy.savez`, since a PyTorch file can run code when it is read"


def sifted(source: InputSource, inputs: Collection[str]) -> tuple[InputSource, list[str]]:
    """Marks the entries of the samples folder that hold no inputs, so that they are skipped.

    Returns the new source, and a note that names those entries if there are any.
    """
    if not isinstance(folder := source.samples, Path):
        return source, []
    entries = entries_of(folder)
    readable = [entry for entry in entries if _is_readable(entry)]
    # If no entry has the model's inputs, all are kept, so that reading the first reports why.
    kept = {entry for entry in readable if _is_for(entry, inputs)} or {*readable}
    others = tuple(entry for entry in entries if entry not in kept)
    has_torch_files = any(entry.suffix in (".pt", ".pth") for entry in others)
    advice = f"; {_SAVE_AGAIN}" if has_torch_files else ""
    names = quoted(entry.name for entry in others)
    if not kept:
        instead = f", but only {names}" if others else ""
        raise DoctorError(
            f"`{folder}` has no sample: no {', '.join(_SUFFIXES)} file, and no test data set"
            f"{instead}{advice}"
        )
    note = f"left out of `{folder}` for holding no inputs that can be read: {names}{advice}"
    return source._replace(left_out=others), [note] if others else []


def samples_of(source: InputSource) -> Iterator[tuple[str, InputSource]]:
    """Yields each sample's name and source. Without `--samples` there is one, named ""."""
    if source.samples is None:
        yield "", source
    elif isinstance(source.samples, Path):
        others = {*source.left_out}
        for entry in source.progress([e for e in entries_of(source.samples) if e not in others]):
            yield entry.name, source._replace(path=entry, samples=None)
    else:  # the whole path is the name, since files in several folders may share a file name
        for sample in source.progress(source.samples):
            yield str(sample), source._replace(path=sample, samples=None)


def entries_of(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def holds_tensors(entry: Path, inputs: Collection[str]) -> bool:
    return _is_readable(entry) and _is_for(entry, inputs)


def _is_readable(entry: Path) -> bool:
    if entry.is_dir():
        return any(entry.glob("input_*.pb")) or any(entry.glob("test_data_set_*"))
    return entry.suffix.lower() in _SUFFIXES


def _is_for(entry: Path, inputs: Collection[str]) -> bool:
    """Whether a file holds inputs of the model. A damaged file counts, so that it is reported."""
    from onnxdoctor.runtime.storage.files import names_in

    if entry.suffix.lower() == ".npy":
        return not _ANSWERS.fullmatch(entry.stem)
    names = names_in(entry)
    return names is None or any(name in inputs or re.fullmatch(r"arr_\d+", name) for name in names)
