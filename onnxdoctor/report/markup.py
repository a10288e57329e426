"""Writes Markdown in which text from a model stays text."""

import re
from collections.abc import Iterable, Sequence

from onnxdoctor.support.text import printable

# What starts markup, an entity, an emoji, a mention or a link that nobody wrote.
_ACTIVE = re.compile(r"[\\`*_<>&~$@]|(?<=\])\(|:(?=\S)|(?<=www)\.")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def code(text: str) -> str:
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text or not text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def prose(text: str) -> str:
    """A message, with the names in backticks as code and nothing else active."""
    parts = re.split(r"`([^`]+)`(?!`)", printable(text))
    return "".join(code(part) if i % 2 else _escaped(part) for i, part in enumerate(parts))


def _escaped(text: str) -> str:
    return _ACTIVE.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), text)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([*map(_cell, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(text: str) -> str:
    """A table is split at `|` before anything else is read, even inside code."""
    return re.sub(r"(?<!\\)(\\*)\|", lambda bar: bar[1] + "\\" * (1 + len(bar[1]) % 2) + "|", text)


def diff_block(lines: Iterable[str]) -> str:
    """Each line starts with a sign, so none can close the fence."""
    return "\n".join(["```diff", *map(printable, lines), "```"])


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(blocks) + "\n"
