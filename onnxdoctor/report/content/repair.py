"""The report of `repair`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from onnxdoctor.core.catalogue import families
from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.excerpts import Focus, Portrait
from onnxdoctor.core.sections import (
    Section,
    Sentence,
    Table,
    Tone,
    essential,
    notes,
    number,
    section,
)
from onnxdoctor.repair.results import RepairOutcome, RepairResult, RepairStep
from onnxdoctor.report.content import outputs, probes, repair_figures, speed
from onnxdoctor.report.content.findings import file_facts, finding_groups, standing
from onnxdoctor.report.content.sides import operator_changes
from onnxdoctor.report.document import Card, Chapter, Pane, Report, Tile
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import MAX_UNFOLDED, clipped, plural, quoted, series

MAX_REASON = 160  # characters


def describe(result: RepairResult, view: View) -> Report:
    after = result.portrait
    before = after.earlier if after else None
    (done, done_tone), tone = _what_steps_came_to(result), standing(result).tone or Tone.PLAIN
    steps = [
        [Card(done, done_tone, s.change, "", None, _panes(s, before, after), s.rule, [*_facts(s)])]
        for s in result.steps
    ]
    left = finding_groups(result, view, with_path=view.form in ("rich", "concise"))
    faults = sum(found.severity is not Severity.INFO for found in result.diagnostics)
    return Report(
        result.path,
        verdict(result),
        tone,
        [*_grounds(result)],
        _next_step(result),
        overview=[section("Figures", repair_figures.table(result), *_times(result))],
        chapters=[
            Chapter(steps, title=f"What was {done}", path=result.path),
            Chapter(left, title="What is left"),
            Chapter(sections=[*_details(result, view)]),
        ],
        tiles=[
            Tile(f"{len(steps):,}", done, done_tone if steps else None),
            Tile(f"{faults:,}", "left", tone if faults else None),
        ],
        facts=file_facts(before or after),
        title_label="model",
    )


def _what_steps_came_to(result: RepairResult) -> tuple[str, Tone]:
    """A step is called a repair only if the model as a whole was repaired."""
    if result.outcome is not RepairOutcome.NOT_REPAIRED:
        return "repaired", Tone.GOOD
    return "applied" if result.written else "attempted", Tone.PLAIN


def verdict(result: RepairResult) -> str:
    written = f"`{result.written}`"
    if result.outcome is RepairOutcome.NOT_REPAIRED:
        if result.written:
            return f"Not fully repaired. Wrote {written} as it stands."
        return "Not repaired, so nothing was written."
    if result.outcome is RepairOutcome.REPAIRED:
        said = ["Repaired and verified.", f"Wrote {written}." if result.written else ""]
    else:
        said = [_why_unchanged(result), f"{written} is a copy." if result.written else ""]
    if predicted := [entry.target for entry in result.targets if not entry.was_run]:
        said.append(f"That it runs on {series(predicted)} was predicted, not run.")
    return " ".join(filter(None, said))


def _why_unchanged(result: RepairResult) -> str:
    if result.tried is not None:
        return "Nothing was faster."
    if any(families()[found.rule] == "speed" for found in result.diagnostics):
        return "It has no fault to cure, but --speed may make it faster."
    has_warnings = any(found.severity is Severity.WARNING for found in result.diagnostics)
    return "It needs nothing that `repair` can do." if has_warnings else "It needs nothing."


def _grounds(result: RepairResult) -> Iterator[Sentence]:
    if standard := result.standard:
        held_out = f", and {standard.held_out:,} held out" if standard.held_out else ""
        yield essential("inputs", f"{plural(standard.searched, 'sample')}{held_out}")
        yield essential("gate", f"{standard.gate}, against {standard.against}")
    elif result.steps:
        yield Sentence("the proof that each step gives below", "basis")
    yield from (essential("target", f"{entry.target}: {entry.result}") for entry in result.targets)
    if result.probes:
        yield probes.in_a_sentence(result.probes)
    yield from notes(result.notes)


def _next_step(result: RepairResult) -> str:
    if result.outcome is RepairOutcome.NOT_REPAIRED:
        steps = ["follow the help of the findings that are left"] if result.diagnostics else []
        if result.steps and not result.written:
            steps.append("--best-effort writes the model with what was attempted")
        return "; ".join(steps)
    if result.outcome is RepairOutcome.HEALTHY:
        return ""
    if any(step.export for step in result.steps):
        return "change the export as shown below, so that the fault does not come back"
    return "try the new model on your own samples, with `onnxdoctor diff --run`"


def _times(result: RepairResult) -> Iterator[Sentence]:
    for role, found in result.speeds.items():
        yield essential("time", f"against the {role}, {speed.ratio(found)}")


def _facts(step: RepairStep) -> Iterator[Sentence]:
    names = (at.node or at.output or at.value for at in step.nodes)
    if places := [*dict.fromkeys(filter(None, names))]:
        label = "in float" if step.rule in ("float16", "quantization") else "at"
        yield Sentence(_listed(places), label)
    if step.evidence:
        yield essential("proof", step.evidence)
    yield from notes(step.notes)
    if step.export:
        yield Sentence(step.export, "export")


def _listed(names: list[str]) -> str:
    """A list of node names. If they are many and share a path, the path is written once."""
    levels = zip(*(name.split("/")[:-1] for name in names), strict=False)
    shared = "".join(f"{parts[0]}/" for parts in takewhile(lambda p: len({*p}) == 1, levels))
    if len(names) <= MAX_UNFOLDED or not shared.strip("/"):
        return quoted(names)
    return f"under `{shared}`: {quoted(name.removeprefix(shared) for name in names)}"


def _panes(step: RepairStep, before: Portrait | None, after: Portrait | None) -> list[Pane]:
    def pane(label: str, side: Portrait) -> Pane:
        own, other = (side.excerpts.get(Focus(step.nodes[:1], is_foreign=f)) for f in (False, True))
        return Pane(own or other, label)

    return [pane("Before", before), pane("After", after)] if before and after else []


def _details(result: RepairResult, view: View) -> Iterator[Section]:
    rows = [
        (name, number(ratio, "" if ratio is None else f"{ratio:.2f}×"), clipped(end, MAX_REASON))
        for name, ratio, end in result.tried or ()
    ]
    yield section("Candidates", Table(("tried", "time", "result"), rows, limit=None))
    if not view.is_full:
        return
    if final := result.after or result.before:
        yield outputs.compared("Outputs", final.outputs or {}, view)
        yield outputs.compared("Outputs on held-out samples", final.held_out or {}, view)
    yield probes.table(result.probes)
    if view.is_page and (after := result.portrait) and after.earlier:
        yield operator_changes(after.earlier, after, ("before", "after"))
