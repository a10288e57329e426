"""What `run` shows of a model at a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from onnxdoctor.core.answers import Answers
from onnxdoctor.examination.result import Match, ProbeState, RunResult, Screening, SetResult, Trace
from onnxdoctor.pipeline.rules.samples.unknown_task import UNKNOWN_TASK
from onnxdoctor.report import answers, terminal
from onnxdoctor.report.run_profile import show_profile
from onnxdoctor.report.screen import Cell, Screen, abridged, styled
from onnxdoctor.report.text import folded_rows, place
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import duration, folded, percent, plural, series

if TYPE_CHECKING:  # this is imported before the model is sent to its worker, and numpy only after
    from onnxdoctor.runtime.summary import Summary

MAX_ROWS = 12
MAX_ANSWERS = 20
MAX_LABELS = 2  # of each sample, where there are several
_PROBE_COLOURS = {ProbeState.HELD: "green", ProbeState.FAILED: "yellow"}
_MATCH_COLOURS = {Match.MATCHES: "green", Match.NOT_COMPARED: "yellow"}
_LEVELS = "▁▂▃▄▅▆▇█"


def render(results: Iterable[RunResult], view: View) -> Iterator[str]:
    answered: list[tuple[str, Answers]] = []

    def body(screen: Screen, result: RunResult) -> None:
        is_brief = view.brief and not result.has(UNKNOWN_TASK)  # its tensors are all there is
        (_show_briefly if is_brief else _show)(screen, result)
        if result.answers:
            answered.append((result.folder or result.path, result.answers))

    def closing(screen: Screen) -> None:
        if answered and screen.is_after_text:
            screen.line()
        for path, found in answered:
            _show_answers(screen, path, found, view)

    return terminal.render(results, view, body, closing)


def _show_answers(screen: Screen, path: str, found: Answers, view: View) -> None:
    screen.paragraph(
        Text.assemble(styled(path, "bold"), styled(f": {answers.title(found)}")), indent=4
    )
    screen.line()
    shown = found.each if view.everything else found.each[:MAX_ANSWERS]
    for answer in shown:
        screen.paragraph(Text(printable(answers.sample_of(answer)), "dim"), "  ")
        lines = [*answers.lines_of(answer)]
        for line in lines[:MAX_LABELS] if answer.labels and shown[1:] else lines:
            screen.paragraph(Text(printable(line)), "    ")
    if hidden := len(found.each) - len(shown):
        screen.paragraph(f"… and {plural(hidden, 'more answer')}: --all shows them.", "  ")
    screen.line()
    for remark in (said := [*answers.remarks(found)]):
        screen.paragraph(remark, Text("  note: ", "bold"))
    if said:
        screen.line()


def _show_briefly(screen: Screen, result: RunResult) -> None:
    """One line, for a model among many. One that did not run has its diagnostic."""
    if result.seconds is not None:
        outputs = plural(len(result.outputs), "output")
        compared = "" if result.data_sets is None else f"; {_counted(result.data_sets)}"
        line = f"{result.path}: {outputs} in {duration(result.seconds)}{compared}"
        screen.paragraph(line, indent=4)
        if result.diagnostics:
            screen.line()


def _show(screen: Screen, result: RunResult) -> None:
    if not result.inputs and result.seconds is None:
        return
    screen.paragraph(Text.assemble(styled(result.path, "bold"), styled(f" on {result.backend}")))
    screen.line()
    if result.samples:
        screen.paragraph(screened(result.samples), Text("  samples: ", "bold"))
        screen.line()
    if result.data_sets:
        _show_sets(screen, result.data_sets)
    _show_inputs(screen, result)
    for note in result.notes:
        screen.paragraph(note, Text("  note: ", "bold"))
    if result.notes:
        screen.line()
    if result.trace is not None:
        _show_trace(screen, result.trace)
    if result.seconds is not None:
        _show_outputs(screen, result)
        screen.paragraph(" ".join(verdicts(result, result.seconds)), "  ")
        screen.line()
    if result.probes:
        rows = [
            (name, Text(state, _PROBE_COLOURS.get(state, "")), why)
            for name, state, why in result.probes
        ]
        screen.table(("probe", "result", ""), rows)
        screen.line()
    if result.profile is not None:
        show_profile(screen, result.profile)


def _counted(sets: Sequence[SetResult]) -> str:
    if all(data.match is Match.NOT_COMPARED for data in sets):
        return Match.NOT_COMPARED
    matching = sum(data.match is Match.MATCHES for data in sets)
    return f"{matching:,} of {plural(len(sets), 'data set')} as expected"


def _show_sets(screen: Screen, sets: Sequence[SetResult]) -> None:
    if len(sets) > MAX_ROWS:  # what is wrong must not be among those left out
        sets = sorted(sets, key=lambda data: data.match is Match.MATCHES)
    rows = [
        (name, Text(match, _MATCH_COLOURS.get(match, "red")), "" if off is None else number(off, 3))
        for name, match, off in sets
    ]
    _table(screen, ("data set", "result", "largest error"), rows)


def screened(found: Screening) -> str:
    said = [
        f"{found.total:,} run",
        f"{found.failed:,} failed",
        f"{found.non_finite:,} with NaN or Inf",
    ]
    if found.rounding:
        said.append(
            "float16 adds {} error in the mean, and {} at worst".format(
                *map(percent, found.rounding)
            )
        )
    is_alike = not (found.failed or found.non_finite or found.rounding)
    return f"{'; '.join(said)}. Shown is the {'first' if is_alike else 'worst'}, `{found.worst}`."


def _table(screen: Screen, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    if rows:
        screen.table(header, abridged(rows, MAX_ROWS), shorten=(0,))
        screen.line()


def _show_inputs(screen: Screen, result: RunResult) -> None:
    inputs = list(result.inputs.items())
    if len(inputs) > MAX_ROWS:
        given = {name: summary for name, summary in inputs if name not in result.generated}
        inputs = [*_folded(given), *(pair for pair in inputs if pair[0] not in given)]
    rows = [
        (name, str(summary.type), how_chosen(summary, result.generated.get(name, "given")))
        for name, summary in inputs
    ]
    _table(screen, ("input", "type", "values"), folded_rows(rows) if len(rows) > MAX_ROWS else rows)
    sizes = [
        f"{name} = {size}" + (f" ({result.reasons[name]})" if name in result.reasons else "")
        for name, size in result.sizes.items()
    ]
    if sizes:
        screen.paragraph(", ".join(sizes), Text("  sizes: ", "bold"))
        screen.line()


def number(element: object, digits: int) -> str:
    from onnxdoctor.runtime.summary import show

    return show(element, digits)


def how_chosen(summary: Summary, how: str) -> str:
    is_telling = how == "given" or (summary.elements and "random" not in how)
    return f"{how} {summary.content}" if is_telling else how


def _show_outputs(screen: Screen, result: RunResult) -> None:
    outputs = list(result.outputs.items())
    has_bad = any(summary.numbers.nans or summary.numbers.infs for _, summary in outputs)
    if len(outputs) > MAX_ROWS:  # what is wrong must not be among those left out
        outputs = _folded(result.outputs)
        outputs.sort(key=lambda pair: not (pair[1].numbers.nans or pair[1].numbers.infs))
    rows: list[list[Cell]] = []
    for name, summary in outputs:
        counts = [
            Text(f"{n:,}", "red" if n else "") for n in (summary.numbers.nans, summary.numbers.infs)
        ]
        mean = "" if summary.numbers.mean is None else number(summary.numbers.mean, 3)
        row: list[Cell] = [name, str(summary.type), value_range(summary), mean, *counts * has_bad]
        rows.append([*row, _histogram(summary.histogram)])
    header = ("output", "type", "range", "mean", *("NaN", "Inf") * has_bad, "histogram")
    if len(outputs) < len(result.outputs):  # folded rows have no histogram, and longer names
        _table(screen, header[:-1], [row[:-1] for row in rows])
        return
    _table(screen, header, rows)


def _folded(outputs: Mapping[str, Summary]) -> list[tuple[str, Summary]]:
    """Repeated layers of one type are one row, with the range and the mean of all."""
    alike: dict[object, list[str]] = {}
    for name, summary in outputs.items():
        is_plain = summary.numbers.finite == summary.numbers.total > 0
        alike.setdefault(summary.type if is_plain else name, []).append(name)
    rows = {
        members[0]: (pattern, _joined([outputs[name] for name in members]))
        for names in alike.values()
        for pattern, members in folded(names).items()
    }
    return [rows[name] for name in outputs if name in rows]


def _joined(summaries: Sequence[Summary]) -> Summary:
    from onnxdoctor.runtime.summary import Summary

    first, parts = summaries[0], [summary.numbers for summary in summaries]
    if len(parts) == 1:
        return first
    numbers = first.numbers._replace(
        least=min(part.least or 0 for part in parts),
        greatest=max(part.greatest or 0 for part in parts),
        mean=sum(part.mean or 0 for part in parts) / len(parts),
    )
    return Summary(first.type, first.size, numbers)


def value_range(summary: Summary) -> str:
    if summary.numbers.least is None:
        is_text = summary.elements and isinstance(summary.elements[0], str)
        return summary.content.removeprefix("= ") if is_text else ""
    ends = dict.fromkeys(
        number(end, 3) for end in (summary.numbers.least, summary.numbers.greatest)
    )
    return " to ".join(ends)


def _histogram(counts: Sequence[int]) -> Text:
    top = max(counts, default=0)
    return Text("".join(_LEVELS[-(-8 * n // top) - 1] if n else " " for n in counts), "cyan")


def verdicts(result: RunResult, seconds: float) -> list[str]:
    said = [f"Ran in {duration(seconds)}."]
    if not any(summary.numbers.nans or summary.numbers.infs for summary in result.outputs.values()):
        said.append("No NaN or Inf.")
    if compared := result.comparisons:
        matching = sum(comparison.match is True for comparison in compared.values())
        elements = plural(sum(comparison.compared for comparison in compared.values()), "element")
        error = max(comparison.max_abs_error for comparison in compared.values())
        details = series(
            [f"{elements} compared", *[f"an error of up to {number(error, 3)}"] * bool(error)],
            "with",
        )
        said.append(f"As expected: {matching} of {plural(len(compared), 'output')} ({details}).")
    return said


def _show_trace(screen: Screen, trace: Trace) -> None:
    for step in trace.steps:
        title = place("", step.location).lstrip() if not step.within else step.location.trail[-1]
        title = ", ".join((title, *reversed(step.within)))
        screen.paragraph(styled(title, "bold"), "  ")
        for lead, values in (("    in   ", step.inputs), ("    out  ", step.outputs)):
            for name, summary in values.items():
                text = styled(
                    f"`{name}` {summary}",
                    "red" if summary.numbers.nans or summary.numbers.infs else "",
                )
                if len(lead) + text.cell_len <= screen.width:  # wrapping is slow, and seldom needed
                    screen.line(Text.assemble((lead, "dim"), text))
                else:
                    screen.paragraph(text, Text(lead, "dim"))
    if trace.omitted:
        screen.paragraph(f"… and {plural(trace.omitted, 'later run')} of the same nodes.", "  ")
    if not trace.steps:
        screen.paragraph("No node that ran fits the filter.", "  ")
    screen.line()
