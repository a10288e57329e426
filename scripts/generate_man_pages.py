"""Writes man/ from the command line's own definition."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import click

from onnxdoctor import __version__
from onnxdoctor.cli import manual
from onnxdoctor.cli.help import help_record, option_groups
from onnxdoctor.cli.main import program

FOLDER = Path(__file__).resolve().parent.parent / "man"
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_ESCAPES = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq"}


def _escaped(text: str) -> str:
    text = "".join(_ESCAPES.get(c, c) if c.isascii() else rf"\[u{ord(c):04X}]" for c in text)
    return r"\&" + text if text.startswith(".") else text


def _prose(text: str) -> Iterator[str]:
    """A sentence starts a line, as roff likes it."""
    for sentence in re.split(r"(?<=\.) +(?=[A-Z])", " ".join(text.replace("\b", "").split())):
        lines = textwrap.wrap(sentence, 60, break_long_words=False, break_on_hyphens=False)
        yield from map(_escaped, lines)


def _item(term: str, text: str) -> Iterator[str]:
    yield from (".TP", term)
    yield from _prose(text)


def _bold(text: str) -> str:
    return rf"\fB{_escaped(text)}\fR"


def _options(command: click.Command, ctx: click.Context) -> Iterator[str]:
    groups = option_groups(command, ctx)
    for title, options in groups.items():
        if title != "Options" and len(groups) > 1:
            yield f".SS {title}"
        for option in options:
            term, text = help_record(option, ctx)
            words = (
                _bold(word) if word.startswith("-") else rf"\fI{_escaped(word)}\fR"
                for word in term.split()
            )
            yield from _item(" ".join(words), text)


def _page(name: str, command: click.Command, others: dict[str, click.Command]) -> Iterator[str]:
    """`name` is empty for the program itself."""
    ctx = click.Context(command, **program.context_settings)
    title = f"onnxdoctor-{name}".rstrip("-")
    summary = command.get_short_help_str(200).removesuffix(".")
    yield r".\" Generated from the command line by `make docs`; do not edit."
    yield f'.TH {title.upper()} 1 0000-00-00 "onnxdoctor {__version__}" "onnxdoctor manual"'
    yield from (".nh", ".ad l", ".SH NAME")
    yield from _prose(f"{title} - {summary[0].lower()}{summary[1:]}")
    yield from (".SH SYNOPSIS", _bold(f"onnxdoctor {name}".strip()))
    yield _escaped(" ".join(command.collect_usage_pieces(ctx)))
    yield ".SH DESCRIPTION"
    paragraphs = [*inspect.cleandoc(command.help or "").split("\n\n"), *manual.notes(name)]
    for index, paragraph in enumerate(paragraphs):
        if index:
            yield ".PP"
        yield from _prose(paragraph)
    if not name:
        yield ".SH COMMANDS"
        for other in others.values():
            yield from _item(_bold(other.name), other.get_short_help_str(200))
    yield ".SH OPTIONS"
    yield from _options(command, ctx)
    yield '.SH "EXIT STATUS"'
    for status, meaning in manual.exit_statuses(name).items():
        yield from _item(_bold(str(status)), meaning)
    if name in ("", "check"):
        for heading, items in manual.SURROUNDINGS.items():
            yield f".SH {heading}"
            for term, meaning in items.items():
                yield from _item(_bold(term), meaning)
    yield ".SH EXAMPLES"
    for index, (purpose, arguments) in enumerate(manual.EXAMPLES[name]):
        if index:
            yield ".PP"
        yield from _prose(f"{purpose}:")
        lines = " \\\n    ".join(
            textwrap.wrap(f"onnxdoctor {arguments}", 60, break_on_hyphens=False)
        )
        yield from (".RS 4", ".nf", *map(_escaped, lines.splitlines()), ".fi", ".RE")
    yield '.SH "SEE ALSO"'
    pages = ["onnxdoctor"] if name else [f"onnxdoctor-{other}" for other in sorted(others)]
    yield ",\n".join(f".BR {_escaped(page)} (1)" for page in pages)


def _dated(file: str, text: str) -> str:
    """A page keeps its date until it changes."""
    old = (FOLDER / file).read_text(encoding="utf-8") if (FOLDER / file).exists() else ""
    unchanged = _DATE.sub("0000-00-00", old, count=1) == text
    return old if unchanged else _DATE.sub(date.today().isoformat(), text, count=1)


def pages() -> dict[str, str]:
    ctx = click.Context(program)
    commands = {name: program.get_command(ctx, name) for name in program.list_commands(ctx)}
    texts = {
        f"onnxdoctor-{name}".rstrip("-") + ".1": "\n".join(_page(name, command, commands)) + "\n"
        for name, command in {"": program, **commands}.items()
    }
    return {file: _dated(file, text) for file, text in texts.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    fresh = pages()
    for stale in FOLDER.glob("*.1"):
        stale.unlink()
    for file, text in fresh.items():
        (FOLDER / file).write_text(text, encoding="utf-8", newline="\n")
