"""`repair`'s result in words, for every format; and the formats that are no more than that."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from math import isfinite

from onnxdoctor.core.catalogue import families
from onnxdoctor.core.comparison import Comparison
from onnxdoctor.core.diagnostics import NoteKind, Severity
from onnxdoctor.examination.result import ProbeState
from onnxdoctor.repair.results import Figures, RepairOutcome, RepairResult, RepairStep
from onnxdoctor.report import markup, speed
from onnxdoctor.report.markup import prose
from onnxdoctor.report.text import place
from onnxdoctor.report.view import View
from onnxdoctor.support.text import printable
from onnxdoctor.support.wording import (
    MAX_UNFOLDED,
    byte_size,
    clipped,
    duration,
    percent,
    plural,
    quoted,
    series,
)

MAX_REASON = 160  # characters

Row = tuple[str, ...]


def facts(step: RepairStep) -> Iterator[tuple[str, str]]:
    """What is said of a step below its change, each with a label."""
    if names := [at.node or at.output or at.value or "" for at in step.nodes]:
        label = "in float" if step.rule in ("float16", "quantization") else "at"
        yield label, _listed([*dict.fromkeys(filter(None, names))])
    yield "proof", step.evidence
    yield from (("note", note) for note in step.notes)
    if step.export:
        yield "export", step.export


def _listed(names: list[str]) -> str:
    """The path that many share is said once."""
    levels = zip(*(name.split("/")[:-1] for name in names), strict=False)
    shared = "".join(f"{parts[0]}/" for parts in takewhile(lambda p: len({*p}) == 1, levels))
    if len(names) <= MAX_UNFOLDED or not shared.strip("/"):
        return quoted(names)
    return f"under `{shared}`: {quoted(name.removeprefix(shared) for name in names)}"


def table(result: RepairResult) -> tuple[Row, list[Row]]:
    """The header and the rows of the figures. A row that says nothing is left out."""
    sides = [figures for figures in (result.before, result.after) if figures]
    measures: dict[str, Callable[[Figures], str]] = {
        "size": lambda f: byte_size(f.size),
        "time per run, here": lambda f: duration(f.seconds) if f.seconds else "",
        "work in float16": lambda f: _share(f.float16_share),
        "work in integers": lambda f: _share(f.integer_share),
        "top-1 agreement": lambda f: _top1(f.outputs),
        "  on held-out samples": lambda f: _top1(f.held_out),
        "KL divergence": lambda f: _divergence(f.outputs),
        "  on held-out samples   ": lambda f: _divergence(f.held_out),
        "largest error": lambda f: _error(f.outputs),
        "  on held-out samples ": lambda f: _error(f.held_out),
    }
    if result.standard and "cosine" in result.standard.gate:
        measures["cosine"] = lambda f: _cosine(f.outputs)
        measures["  on held-out samples  "] = lambda f: _cosine(f.held_out)
    rows = [(label.rstrip(), *map(measure, sides)) for label, measure in measures.items()]
    said = [
        row for row in rows if {*row[1:]} - {"", "0%"} or (any(row[1:]) and "work" not in row[0])
    ]
    return ("", "before", "after")[
        : len(sides) + 1
    ], said if result.after or result.standard else []


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def _top1(outputs: Mapping[str, Comparison] | None) -> str:
    shares = [found.agreement.means[0] for found in (outputs or {}).values() if found.agreement]
    return f"{min(shares):.1%}" if shares else ""


def _divergence(outputs: Mapping[str, Comparison] | None) -> str:
    means = (found.agreement.means[2] for found in (outputs or {}).values() if found.agreement)
    known = [mean for mean in means if isfinite(mean)]  # labels have none
    return f"{max(known):.3g}" if known else ""


def _cosine(outputs: Mapping[str, Comparison] | None) -> str:
    cosines = [
        c.cosine for c in (outputs or {}).values() if c.match is not None and c.cosine is not None
    ]
    return f"{min(cosines):.5f}" if cosines else ""


def _error(outputs: Mapping[str, Comparison] | None) -> str:
    """Over the outputs that a gate is about, and over the samples."""
    judged = (found for found in (outputs or {}).values() if found.match is not None)
    errors = [found.spread.worst_error if found.spread else found.error for found in judged]
    return percent(max(errors)) if errors else ""


def tried(result: RepairResult) -> tuple[Row, list[Row]]:
    """The candidates of a search for speed, each with its share of the first model's time."""
    rows: list[Row] = [
        (name, "" if ratio is None else f"{ratio:.2f}×", clipped(outcome, MAX_REASON))
        for name, ratio, outcome in result.tried or ()
    ]
    return ("tried", "time", "result"), rows


def remarks(result: RepairResult) -> Iterator[tuple[str, str]]:
    for role, found in result.speeds.items():
        yield "time", f"against the {role}, {speed.ratio(found)}"
    if standard := result.standard:
        held = f", and {standard.held_out:,} held out" * bool(standard.held_out)
        counted = f"{plural(standard.searched, 'sample')}{held}"
        yield "gate", f"{standard.gate}, against {standard.against}; on {counted}"
    yield from (("target", f"{entry.target}: {entry.result}") for entry in result.targets)
    if held_probes := [p.name for p in result.probes if p.state is ProbeState.HELD]:
        yield "probes", f"{series(held_probes)} {'holds' if len(held_probes) == 1 else 'hold'}"
    yield from (("note", note) for note in result.notes)


def verdict(result: RepairResult) -> str:
    predicted = [entry.target for entry in result.targets if not entry.was_run]
    if not predicted or result.outcome is RepairOutcome.NOT_REPAIRED:
        return _outcome(result)
    return f"{_outcome(result)} That it runs on {series(predicted)} was predicted, not run."


def _outcome(result: RepairResult) -> str:
    written = f"`{result.written}`"
    match result.outcome:
        case RepairOutcome.HEALTHY:
            has_remarks = any(d.severity is Severity.WARNING for d in result.diagnostics)
            said = "It needs nothing that `repair` can do." if has_remarks else "It needs nothing."
            if result.tried is not None:
                said = "Nothing was faster."
            elif any(families()[d.rule] == "speed" for d in result.diagnostics):
                said = "It has no fault to cure, but --speed may make it faster."
            return said + f" {written} is a copy." * bool(result.written)
        case RepairOutcome.REPAIRED:
            return "Repaired and verified." + f" Wrote {written}." * bool(result.written)
    if result.written:
        return f"Not fully repaired. Wrote {written} as it stands."
    return "Not repaired, so nothing was written." + " --best-effort writes it." * bool(
        result.steps
    )


def _left(result: RepairResult) -> Iterator[str]:
    for d in result.diagnostics:
        reasons = (note.message for note in d.related if note.kind is NoteKind.NOT_REPAIRED)
        yield "; ".join(
            (f"{place(result.path, d.location)}: {d.severity}[{d.rule}]: {d.message}", *reasons)
        )


def concise(result: RepairResult, _view: View) -> Iterator[str]:
    lines = [f"{result.path}: repaired[{s.rule}]: {s.change}; {s.evidence}" for s in result.steps]
    lines += (
        f"{label.strip()}: {' -> '.join(c or '?' for c in cells)}"
        for label, *cells in table(result)[1]
    )
    lines += (f"tried: {', '.join(filter(None, row))}" for row in tried(result)[1])
    lines += (
        *(f"{label}: {text}" for label, text in remarks(result)),
        *_left(result),
        verdict(result),
    )
    return (printable(line) + "\n" for line in lines)


def markdown(result: RepairResult, _view: View) -> Iterator[str]:
    steps = (
        "\n".join(
            [f"- **{s.rule}**: {prose(s.change)}", *(f"  - {a}: {prose(b)}" for a, b in facts(s))]
        )
        for s in result.steps
    )
    (header, rows), (titles, candidates) = table(result), tried(result)
    said = (*(f"{label}: {text}" for label, text in remarks(result)), *_left(result))
    blocks = (
        f"## Repair of {markup.code(result.path)}",
        "\n".join(steps),
        markup.table(header, rows) if rows else "",
        markup.table(titles, [[*map(prose, row)] for row in candidates]) if candidates else "",
        "\n".join(f"- {prose(line)}" for line in said),
        prose(verdict(result)),
    )
    yield markup.document(filter(None, blocks))
