"""Tells an earlier output, which a new one may replace, from a file of another kind."""

import re
from enum import Enum
from pathlib import Path

from onnxdoctor.support.errors import UnreadableError

MODEL_SUFFIXES = (".onnx", ".onnxtxt")
HEAD = 1 << 16  # bytes that are looked at


class Kind(Enum):
    MODEL = "a model"
    REPORT = "a report"
    BASELINE = "a baseline"
    VALUES = "a file of saved values"


# The names of text files that people write, and of weights.
_NEVER_WRITTEN = re.compile(
    r"(?i).*\.(py[iw]?|ipynb|(ba|z)?sh|bat|ps1|[cm]?js|tsx?|[ch](pp|c)?|cu|rs|go|java|cs|swift|kt"
    r"|toml|ya?ml|cfg|ini|lock|[ct]sv|rst|jinja|(onnx_)?data|bin|weights|np[yz]|pb|pth?)"
    r"|(readme|licen[cs]e|changelog|contributing|requirements|vocab|merges|labels)(\.\w+)?"
    r"|makefile|dockerfile|\.git\w+|\.env"
)
_STRUCTURED = re.compile(r'\s*(\{\s*"|\[\s*[{\["\d]|<[!?\w]|#!)')
_MARKS = {
    Kind.REPORT: r'"(schema_version|check_name)"|sarif|<testsuites|<title>[^<]*onnxdoctor',
    Kind.BASELINE: r'"baseline_version"',
    Kind.VALUES: r'\A\s*\{\s*"(?:[^"\\]|\\.)*"\s*:\s*(\{\s*"kind"|\[\s*[-\[\]\d])',
}


def other_than(kind: Kind, file: Path) -> str | None:
    """In words, the file, if it is plainly not of this kind."""
    with file.open("rb") as stream:
        head = stream.read(HEAD)
    if not head:
        return None
    if _holds_model(file):
        return None if kind is Kind.MODEL else f"the model `{file}`"
    is_own = kind is not Kind.MODEL and _may_be(kind, file, head)
    return None if is_own else f"`{file}`, which is not {kind.value}"


def _may_be(kind: Kind, file: Path, head: bytes) -> bool:
    if kind is Kind.VALUES and file.suffix.lower() != ".json":
        return True  # values go only to names that say so
    text = head.decode("utf-8-sig", "replace")
    if "\0" in text or text.count("\ufffd") > 1 or _NEVER_WRITTEN.fullmatch(file.name):
        return False
    return not _STRUCTURED.match(text) or bool(re.search(_MARKS[kind], text))


def _holds_model(path: Path) -> bool:
    """By its content, or by its name, since a damaged model is still the user's."""
    if path.suffix.lower() in MODEL_SUFFIXES:
        return True
    from onnxdoctor.model import reader

    try:
        reader.read(path)
    except UnreadableError:
        return False
    return True
