"""How the report of `diff` begins: the verdict, what it rests on, and what to do next."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from onnxdoctor.core.sections import Sentence, Tone, essential, notes
from onnxdoctor.diff.results import OUTPUTS, DiffResult
from onnxdoctor.report.content import outputs
from onnxdoctor.report.content.diff import blame, changes
from onnxdoctor.support.wording import percent, plural, series

MAX_GAPS = 3

_GIVE_REAL = "give real inputs with --inputs or --samples"


def title(result: DiffResult) -> str:
    a, b = (model.path for model in result.models)
    return f"{a}: {' against '.join(result.ways)}" if result.ways else f"{a} → {b}"


def verdict(result: DiffResult, fail_on: Collection[str]) -> str:
    if not result.compared:
        return "The models could not be compared."
    said = [*_on_changes(result), *_on_results(result)]
    if failures := result.failures(fail_on):
        said.append(f"fails on {series(failures)}")
    elif errors := _count_errors(result):
        said.append(f"fails on {plural(errors, 'error')}")
    elif result.outputs is not None and OUTPUTS not in fail_on and not result.outputs_agree:
        said.append("that is not among --fail-on")
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in said)


def _count_errors(result: DiffResult) -> int:
    return sum(len(model.errors) for model in dict.fromkeys(result.models))


def _on_changes(result: DiffResult) -> Iterator[str]:
    if real := changes.real(result):
        yield plural(len(real), "change")
    elif not (result.ways or result.is_of_source):
        levels = dict.fromkeys(change.level for change in result.changes)
        but = f" but {series(levels)}" if levels else ""
        yield f"no change{but}{', in what could be compared' if _count_errors(result) else ''}"
    if any(change.breaking for change in result.changes):
        yield "existing callers break"


def _on_results(result: DiffResult) -> Iterator[str]:
    if result.outputs is not None:
        yield outputs.counted(result.outputs.values())
    if result.task and result.task.failures:
        yield from result.task.failures
    elif result.task and result.task.limits:
        yield "the answers meet the gates"
    if result.has_idle_gates:
        yield "no gate applies to any output"


def tone(result: DiffResult, fail_on: Collection[str]) -> Tone:
    if not result.compared or _count_errors(result) or result.failures(fail_on):
        return Tone.ERROR
    differs = not result.outputs_agree if result.outputs is not None else changes.real(result)
    return Tone.WARNING if differs else Tone.GOOD


def grounds(result: DiffResult, fail_on: Collection[str]) -> Iterator[Sentence]:
    if result.compared and result.outputs is None and not result.task:
        yield essential("basis", "the stored graphs and weights; nothing was run")
        if fail_on:
            yield Sentence(f"no change of {series(fail_on, 'or')}", "gate")
    if (coverage := result.coverage) and coverage.samples:
        yield essential("inputs", str(coverage))
        if coverage.gaps:
            yield essential("left out", series(coverage.gaps, limit=MAX_GAPS))
    if result.task and result.task.limits:
        yield essential("gate", f"{series(result.task.limits)}, in the place of the tolerance")
        yield from (essential("doubt", doubt) for doubt in result.task.doubts())
    else:
        yield from outputs.standards((result.outputs or {}).values())
    yield from notes(result.notes)


def next_step(result: DiffResult) -> str:
    if not result.compared or _count_errors(result):
        return "mend the errors below, and compare again"
    if result.outputs is None:
        return "--run shows whether the results change" if changes.real(result) else ""
    is_generated = result.coverage is not None and result.coverage.is_generated
    if result.outputs_agree:
        return f"before you rely on this, {_GIVE_REAL}" if is_generated else ""
    if result.passes:
        return f"switch off {blame.passes(result)}, or choose a lower --optimization"
    if costs := result.sensitivity.costs:
        step = (
            f"look at {blame.blamed(costs[0])}, which causes {percent(costs[0].share)} of the error"
        )
        if result.ways or result.is_of_source or is_generated:
            return step
        return f"{step}; or try `onnxdoctor repair`, with the first model as --reference"
    if first := result.divergence.first:
        return f"look at {blame.node(first.a)}, where the results first part"
    if result.has_idle_gates:
        return "choose a gate that can measure these outputs, or give none"
    if result.task and result.task.changed and not result.task.limits:
        return "read the answers that changed; --at-least same_answers=SHARE allows some"
    return _GIVE_REAL if is_generated else ""
