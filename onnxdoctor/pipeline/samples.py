"""Finds the texts, pictures and recordings among the inputs that a user gives."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from onnxdoctor.runtime.inputs.samples import entries_of, holds_tensors
from onnxdoctor.runtime.options import InputSource, ValueSource
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.text import decode
from onnxdoctor.support.wording import byte_size, quoted

MAX_TEXT_FILE = 64 << 20  # bytes


class Medium(StrEnum):
    TEXT = auto()
    PICTURE = auto()
    RECORDING = auto()


_SUFFIXES = {
    Medium.PICTURE: re.compile(r"(?i)\.(jpe?g|jfif|png|bmp|gif|webp|tiff?|p[bgp]m|avif|hei[cf])"),
    Medium.RECORDING: re.compile(r"(?i)\.(wave?|flac|og[ga]|opus|mp3|aiff?|au|caf|m4a|aac)"),
}


class RealSample(NamedTuple):
    name: str
    text: str | None = None
    file: Path | None = None  # a picture or a recording
    is_question: bool = False  # it was typed as --text, and is no line of a corpus

    @property
    def medium(self) -> Medium:
        """That of its file, where it has a text as well."""
        return _medium_of(self.file) or Medium.TEXT


class RealSamples(NamedTuple):
    each: tuple[RealSample, ...] = ()  # none if the inputs are tensors, or are generated
    notes: tuple[str, ...] = ()


def real_samples(source: InputSource, inputs: Collection[str]) -> RealSamples:
    """`inputs` are the model's: a folder with tensors for them is a folder of tensors."""
    given, file = source.samples, source.path if _medium_of(source.path) else None
    if source.texts:
        if given or (source.path and not file):
            raise DoctorError(
                "--text excludes --samples, and any --inputs but a picture or a recording"
            )
        if not all(text.strip() for text in source.texts):
            raise DoctorError("--text is empty")
        names = (
            [f"text {n}" for n, _ in enumerate(source.texts, 1)] if source.texts[1:] else ["text"]
        )
        assert file is None or isinstance(file, Path)
        return RealSamples(
            tuple(
                RealSample(*pair, file, is_question=True)
                for pair in zip(names, source.texts, strict=True)
            )
        )
    if isinstance(file, Path):
        return RealSamples((RealSample(file.name, None, file),))
    if isinstance(given, Path):
        return _in_folder(given, inputs) if given.is_dir() else RealSamples(tuple(_in_file(given)))
    files = [item for item in given or () if isinstance(item, Path) and _medium_of(item)]
    if files and len(files) < len(given or ()):
        raise DoctorError("--samples mixes tensors with pictures or recordings")
    return RealSamples(tuple(RealSample(str(path), None, path) for path in files))


def count_of(source: InputSource) -> int:
    """How many samples there are at most, of either kind."""
    given = source.samples
    if isinstance(given, Path):
        return len(entries_of(given) if given.is_dir() else _in_file(given))
    return len(given or source.texts)


def _medium_of(file: ValueSource | None) -> Medium | None:
    suffix = file.suffix if isinstance(file, Path) else ""
    return next((medium for medium, known in _SUFFIXES.items() if known.fullmatch(suffix)), None)


def _in_folder(folder: Path, inputs: Collection[str]) -> RealSamples:
    entries = entries_of(folder)
    if all(entry.suffix.lower() == ".txt" for entry in entries):
        return RealSamples(tuple(RealSample(entry.name, _text_of(entry)) for entry in entries))
    files = [entry for entry in entries if _medium_of(entry)]
    if not files or any(holds_tensors(entry, inputs) for entry in entries):
        return RealSamples()
    others = quoted(entry.name for entry in entries if not _medium_of(entry))
    note = f"left out of `{folder}` for being no picture or recording: {others}"
    return RealSamples(tuple(RealSample(f.name, None, f) for f in files), (note,) if others else ())


def _in_file(file: Path) -> list[RealSample]:
    """Each line that is not blank. One that is the path of a picture or a recording means that."""
    if _medium_of(file):
        return [RealSample(file.name, None, file)]
    if file.suffix.lower() in (".npz", ".npy", ".pb", ".json"):
        raise DoctorError(f"--samples takes a folder or a text file; give `{file}` to --inputs")
    return [*_lines_of(file)]


def _lines_of(file: Path) -> Iterator[RealSample]:
    for number, line in enumerate(re.split(r"\r\n?|\n", _text_of(file, keep_lines=True)), 1):
        named = file.parent / line.strip()
        if _medium_of(named) and os.path.isfile(named):
            yield RealSample(line.strip(), None, named)
        elif line.strip():
            yield RealSample(f"{file.name}:{number}", line.strip())


def _text_of(file: Path, *, keep_lines: bool = False) -> str:
    try:
        if file.stat().st_size > MAX_TEXT_FILE:
            raise DoctorError(f"`{file}` is over {byte_size(MAX_TEXT_FILE)}; give a part of it")
        text = decode(file.read_bytes())
    except OSError as error:
        raise DoctorError(f"cannot read `{file}`: {error.strerror}") from None
    except UnicodeDecodeError:
        raise DoctorError(f"`{file}` is not text in UTF-8; save it in that encoding") from None
    if "\0" in text:
        raise DoctorError(f"`{file}` has a NUL byte, so it is not taken for text")
    if not text.strip():
        raise DoctorError(f"`{file}` has no text")
    return text if keep_lines else text.strip().replace("\r\n", "\n")
