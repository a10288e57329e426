"""Diagnostics for a person at a terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from rich.text import Text

from onnxdoctor.core import catalogue
from onnxdoctor.core.diagnostics import Diagnostic, NoteKind, Operand, Severity
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.report.grouping import grouped, more_like
from onnxdoctor.report.screen import MARK, Screen, abridged, styled
from onnxdoctor.report.tally import FAILS_GATE, Tally
from onnxdoctor.report.text import place
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import plural

COLOURS = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.INFO: "bold blue"}
_FIX_FLAGS = {None: "", "safe": " (--fix)", "unsafe": " (--fix --unsafe-fixes)"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

MAX_ROWS = 20  # of a closing table

Body = Callable[[Screen, Any], None]  # what a command shows of a result, before its diagnostics


@dataclass
class Room:
    """The lines that are left for findings, so that thousands of them fit in 200."""

    in_full: float = 110
    in_brief: float = 25  # for the errors after those, one line each
    hidden: int = 0
    by_cause: bool = True


def render(
    results: Iterable[ModelResult],
    view: View,
    body: Body | None = None,
    closing: Callable[[Screen], None] = lambda _: None,
) -> Iterator[str]:
    """`closing` shows what must not be scrolled away, just above the verdict."""
    screen, tally = Screen(plain=view.plain), Tally()
    room = Room(inf, inf, by_cause=False) if view.everything else Room()
    for result in results:
        tally.add(result)
        if body is not None:
            body(screen, result)
        if isinstance(result, CheckResult):
            _show_repairs(screen, result)
        show_diagnostics(screen, result, room)
        if piece := screen.take():
            yield piece
    tally.is_cut = bool(room.hidden)
    if tally.tables() and screen.is_after_text:
        screen.line()
    if room.hidden:
        screen.paragraph(f"… and {plural(room.hidden, 'more finding')}: --all shows them.")
        screen.line()
    for header, rows in tally.tables():
        screen.table(header, rows if view.everything else abridged(rows, MAX_ROWS), shorten=(0,))
        screen.line()
    closing(screen)
    _show_verdict(screen, tally.sentences(hint=True))
    yield screen.take()


def _show_verdict(screen: Screen, sentences: Sequence[str]) -> None:
    """The first sentence is the verdict, and is on the last line however many there are."""
    lines = [" ".join(sentences)]
    if len(lines[0]) > screen.width:
        gate = [sentence for sentence in sentences if sentence == FAILS_GATE]
        lines = [""]
        for sentence in (sentence for sentence in sentences[1:] if sentence not in gate):
            joined = f"{lines[-1]} {sentence}".lstrip()
            # A break inside a sentence would split a command.
            lines[-1:] = [joined] if len(joined) <= screen.width else [lines[-1], sentence]
        lines.append(" ".join((sentences[0], *gate)))
    for line in filter(None, lines):
        screen.paragraph(line)


def show_diagnostics(screen: Screen, result: ModelResult, room: Room | None = None) -> None:
    room = room or Room(inf)
    for first, *others in grouped(result.diagnostics, by_cause=room.by_cause):
        if room.in_full > 0:
            before = screen.height
            _show(screen, result.path, first, others)
            room.in_full -= screen.height - before
        elif room.in_brief > 0 and first.severity is Severity.ERROR:
            room.in_brief -= 1
            room.hidden += len(others)
            line = Text.assemble(_label(first), styled(place(result.path, first.location)))
            line.truncate(screen.width, overflow="ellipsis")
            screen.line(line)
        else:
            room.hidden += 1 + len(others)


def _label(diagnostic: Diagnostic) -> Text:
    return Text.assemble(
        (f"{diagnostic.severity}[{diagnostic.rule}]", COLOURS[diagnostic.severity]), ": "
    )


def _show(screen: Screen, path: str, diagnostic: Diagnostic, others: Sequence[Diagnostic]) -> None:
    screen.paragraph(styled(diagnostic.message, "bold"), _label(diagnostic), indent=4)
    screen.paragraph(place(path, diagnostic.location), Text("  --> ", "blue"))
    # A warning about one value has said all in its message.
    if diagnostic.operands and (
        diagnostic.severity is Severity.ERROR or not diagnostic.location.value
    ):
        screen.line()
        rows = [(o.role, o.value, _marked(o), o.made_by) for o in diagnostic.operands]
        screen.records(("input", "value", "type", "made by"), rows, stack=(2, 1, 3))
        screen.line()
    for note in diagnostic.related:
        screen.paragraph(note.message, Text("  note: ", "bold"))
    if others:
        screen.paragraph(more_like(diagnostic, others, by_name=True), Text("  also: ", "bold"))
    if diagnostic.help:
        lead, flags = Text("  help: ", "bold green"), _how_to_mend(diagnostic)
        fits = lead.cell_len + len(diagnostic.help + flags) <= screen.width
        screen.paragraph(diagnostic.help + flags * fits, lead)
        if flags and not fits:  # a break inside the flags would split a command
            screen.paragraph(flags.strip(), " " * lead.cell_len)
    screen.line()


def _how_to_mend(diagnostic: Diagnostic) -> str:
    rule = catalogue.named(diagnostic.rule)
    is_tried = any(note.kind is NoteKind.NOT_REPAIRED for note in diagnostic.related)
    if rule.check and callable(rule.cure) and not is_tried:
        return " (try onnxdoctor repair)"
    return _FIX_FLAGS[diagnostic.fix]


def _marked(operand: Operand) -> Text:
    text = Text(printable(operand.type))
    for span in operand.marks:
        text.stylize(MARK, *(len(printable(operand.type[:edge])) for edge in span))
    return text


def _show_repairs(screen: Screen, result: CheckResult) -> None:
    for line in (result.diff or "").splitlines():
        screen.line(Text(printable(line), _DIFF_COLOURS.get(line[:1], "")))
    verb = "fixed" if result.diff is None else "would fix"
    for first, *others in grouped(result.fixed):
        more = f", and {len(others):,} more" if others else ""
        lead = Text.assemble((f"{verb}[{first.rule}]", "bold green"), ": ")
        screen.paragraph(f"{result.path}: {first.message}{more}", lead, indent=4)
    if result.fixed:
        screen.line()
