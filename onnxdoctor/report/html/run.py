"""What `run` adds to a model's part of the page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxdoctor.examination.result import (
    Match,
    ProbeResult,
    ProbeState,
    Profile,
    RunResult,
    SetResult,
    Trace,
)
from onnxdoctor.report import run as words
from onnxdoctor.report.html.content import Datum, Panel, Row, figure, literal
from onnxdoctor.report.html.outputs import compared
from onnxdoctor.report.run_profile import remarks, timings
from onnxdoctor.report.text import place
from onnxdoctor.report.view import View
from onnxdoctor.runtime.summary import Summary, show
from onnxdoctor.support.wording import duration, plural

_PROBE_TONES = {
    ProbeState.HELD: "good",
    ProbeState.FAILED: "warning",
    ProbeState.NOT_CHECKED: "info",
}


def panels(result: RunResult, view: View) -> list[Panel]:
    return [
        _data_sets(result.data_sets or ()),
        _outputs(result),
        compared("Against the expected outputs", result.comparisons or {}),
        _inputs(result),
        probes(result.probes),
        *(_profile(result.profile) if result.profile else ()),
        *([_trace(result.trace)] if result.trace else ()),
    ]


def probes(results: Sequence[ProbeResult]) -> Panel:
    rows = [
        (literal(name), Datum(state, _PROBE_TONES.get(state, "plain")), why)
        for name, state, why in results
    ]
    return Panel("Probes", ("probe", "result", ""), rows)


def _data_sets(sets: Sequence[SetResult]) -> Panel:
    tones = {Match.MATCHES: "good", Match.NOT_COMPARED: "warning"}
    rows = [
        (
            literal(name),
            Datum(match, tones.get(match, "error")),
            figure(error, "" if error is None else show(error, 3)),
        )
        for name, match, error in sets
    ]
    return Panel("Test data", ("data set", "result", "largest error"), rows)


def _inputs(result: RunResult) -> Panel:
    rows = [
        (literal(name), literal(s.type), words.how_chosen(s, result.generated.get(name, "given")))
        for name, s in result.inputs.items()
    ]
    sizes = [
        f"`{name}` = {size}" + (f" ({result.reasons[name]})" if name in result.reasons else "")
        for name, size in result.sizes.items()
    ]
    said = [f"Sizes: {', '.join(sizes)}"] * bool(sizes) + list(result.notes)
    if result.samples:
        said.insert(0, f"Samples: {words.screened(result.samples)}")
    return Panel("Inputs", ("input", "type", "values"), rows, said)


def _outputs(result: RunResult) -> Panel:
    if result.seconds is None:
        return Panel("Outputs")
    header = ("output", "type", "range", "mean", "NaN", "Inf", "histogram")
    rows = [_output(name, summary) for name, summary in result.outputs.items()]
    said = [" ".join(words.verdicts(result, result.seconds))]
    return Panel(f"Outputs on {result.backend}", header, rows, said, is_wide=True)


def _output(name: str, summary: Summary) -> Row:
    numbers = summary.numbers
    return (
        literal(name),
        literal(summary.type),
        figure(numbers.greatest, words.value_range(summary)),
        figure(numbers.mean, "" if numbers.mean is None else show(numbers.mean, 3)),
        *(
            figure(n)._replace(style="number bad") if n else figure(0)
            for n in (numbers.nans, numbers.infs)
        ),
        Datum("", histogram=summary.histogram),
    )


def _profile(profile: Profile) -> Iterator[Panel]:
    total = sum(node.seconds for node in profile.nodes) or 1

    def timed(rows: Sequence[tuple[str, Datum | str, float]]) -> list[Row]:
        top = max((seconds for _, _, seconds in rows), default=0) or 1
        return [
            (literal(name), detail, figure(s, duration(s)), figure(s, f"{s / total:.1%}", s / top))
            for name, detail, s in rows
        ]

    said = [" ".join(timings(profile)), *remarks(profile)]
    operators = timed([(op, figure(count), seconds) for op, count, seconds in profile.operators])
    yield Panel("Time by operator", ("operator", "nodes", "a run", "share"), operators, said)
    nodes = timed([(node.name, node.op_type, node.seconds) for node in profile.nodes])
    yield Panel("Time by node", ("node", "operator", "a run", "share"), nodes)


def _trace(trace: Trace) -> Panel:
    rows = [
        (
            ", ".join((place("", step.location), *reversed(step.within))),
            role,
            literal(name),
            Datum(
                str(summary), "code bad" if summary.numbers.nans or summary.numbers.infs else "code"
            ),
        )
        for step in trace.steps
        for role, values in (("in", step.inputs), ("out", step.outputs))
        for name, summary in values.items()
    ]
    said = [f"… and {plural(trace.omitted, 'later run')} of the same nodes."] * bool(trace.omitted)
    said += ["No node that ran fits the filter."] * (not trace.steps)
    return Panel("Trace", ("node", "", "value", "holds"), rows, said, is_wide=True)
