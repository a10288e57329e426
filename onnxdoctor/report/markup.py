"""Writes Markdown in which text from a model stays text."""

import re
from collections.abc import Iterable, Sequence

from onnxdoctor.support.text import printable

# The characters that could start markup, an entity, an emoji, a mention or a link.
_ACTIVE = re.compile(r"[\\`*_<>&~$@]|(?<=\])\(|:(?=\S)|(?<=www)\.")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (_longest_backticks(text) + 1)
    pad = " " if "`" in text or not text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def prose(text: str) -> str:
    """Escapes a message, except that its names in backticks become code spans."""
    parts = re.split(r"`([^`]+)`(?!`)", printable(text))
    return "".join(code(part) if i % 2 else _escaped(part) for i, part in enumerate(parts))


def _escaped(text: str) -> str:
    return _ACTIVE.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([*map(_cell, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(text: str) -> str:
    """Escapes each `|`, since a table is split there even inside a code span."""
    return re.sub(r"(?<!\\)(\\*)\|", lambda bar: bar[1] + "\\" * (1 + len(bar[1]) % 2) + "|", text)


def fenced(lines: Iterable[str], language: str = "") -> str:
    """A block of code, whose fence is longer than any run of backticks inside it."""
    text = "\n".join(map(printable, lines))
    fence = "`" * max(_longest_backticks(text) + 1, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(blocks) + "\n"
