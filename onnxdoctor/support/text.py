"""Decodes text, makes it safe to print, and matches it against a filter."""

import json
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

# Control characters, those that reorder text or that XML forbids, and lone surrogates from odd
# file names.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Text from a model stays text: nothing in it can act on a terminal."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def decode(content: bytes, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, with a byte order mark or without. Raises UnicodeDecodeError."""
    return content.decode(json.detect_encoding(content), errors)


def is_encodable(name: str) -> bool:
    """False for a file's name that is not UTF-8."""
    return name.encode(errors="ignore").decode() == name


def fits_filter(words: Iterable[str], patterns: Sequence[str]) -> bool:
    """Whether a word holds a pattern of --filter, or matches it as a glob. With none, all fit."""
    return not patterns or any(p in w or fnmatchcase(w, p) for w in words for p in patterns)
