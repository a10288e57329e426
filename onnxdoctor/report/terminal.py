"""Diagnostics for a person at a terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rich.text import Text

from onnxdoctor.core.diagnostics import Diagnostic, Operand, Severity
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.report.screen import MARK, Screen, styled
from onnxdoctor.report.text import Tally, grouped, place, printable
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import series

COLOURS = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.INFO: "bold blue"}
_FIX_FLAGS = {None: "", "safe": " (--fix)", "unsafe": " (--fix --unsafe-fixes)"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

Body = Callable[[Screen, Any], None]  # what a command shows of a result, before its diagnostics


def render(results: Iterable[ModelResult], view: View, body: Body | None = None) -> Iterator[str]:
    screen, tally = Screen(plain=view.plain), Tally()
    gap = False  # whether the last line so far has text
    for result in results:
        tally.add(result)
        if body is not None:
            body(screen, result)
        if isinstance(result, CheckResult):
            _show_repairs(screen, result)
        show_diagnostics(screen, result)
        if piece := screen.take():
            gap = not piece.endswith("\n\n")
            yield piece
    if tally.needs_overview and gap:
        screen.line()
    for header, rows in tally.tables() if tally.needs_overview else ():
        screen.table(header, rows)
        screen.line()
    sentences = tally.sentences()
    if tally.has_findings:
        sentences.append(f"`onnxdoctor explain {tally.first_rule}` says more.")
    line = ""
    for sentence in sentences:  # a break inside one would split a command
        if line and len(line) + 1 + len(sentence) > screen.width:
            screen.paragraph(line)
            line = ""
        line = f"{line} {sentence}".lstrip()
    screen.paragraph(line)
    yield screen.take()


def show_diagnostics(screen: Screen, result: ModelResult) -> None:
    for first, *others in grouped(result.diagnostics):
        _show(screen, result.path, first, others)


def _show(screen: Screen, path: str, diagnostic: Diagnostic, others: Sequence[Diagnostic]) -> None:
    lead = Text.assemble(
        (f"{diagnostic.severity}[{diagnostic.rule}]", COLOURS[diagnostic.severity]), ": "
    )
    screen.paragraph(styled(diagnostic.message, "bold"), lead, indent=4)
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
        names = (d.location.node or d.location.value for d in others[:2])
        examples = series(f"`{name}`" for name in names if name)
        more = f"{len(others):,} more like it" + (f", such as {examples}" if examples else "")
        screen.paragraph(more, Text("  also: ", "bold"))
    if diagnostic.help:
        lead, flags = Text("  help: ", "bold green"), _FIX_FLAGS[diagnostic.fix]
        fits = lead.cell_len + len(diagnostic.help + flags) <= screen.width
        screen.paragraph(diagnostic.help + flags * fits, lead)
        if not fits:  # a break inside the flags would split a command
            screen.paragraph(flags.strip(), " " * lead.cell_len)
    screen.line()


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
