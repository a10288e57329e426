"""What `run` says about a model, beside its findings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.sections import (
    MAX_ROWS,
    Cell,
    Section,
    Sentence,
    Table,
    Tone,
    badge,
    code,
    essential,
    notes,
    number,
    section,
)
from onnxdoctor.examination.outcomes import Match, ProbeState, Screening, SetResult
from onnxdoctor.examination.result import RunResult
from onnxdoctor.pipeline.rules.samples.unknown_task import UNKNOWN_TASK
from onnxdoctor.report.content import answers, outputs, probes, values
from onnxdoctor.report.content.batch import Part
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import duration, percent, plural, quoted

_FLOAT16_REMEDY = "`onnxdoctor repair --precision float16` keeps the nodes at fault in float32"
_MATCH_TONES = {Match.MATCHES: Tone.GOOD, Match.NOT_COMPARED: Tone.WARNING}


def describe(result: RunResult, view: View) -> Part:
    lead = []
    if result.answers:
        lead.append(answers.answers(result.answers, result.folder or result.path, view))
    # Among many models, each gets a row. If its task is unknown, its tensors are all there is.
    is_row = view.brief and view.form in ("rich", "markdown") and not result.has(UNKNOWN_TASK)
    has_run = bool(result.inputs) or result.seconds is not None
    return Part(
        grounds=[*_grounds(result, view)] if has_run else (),
        next_step=_next_step(result),
        remedy=_FLOAT16_REMEDY if result.keep_float32 else "",
        lead=lead,
        sections=[*_sections(result, view)] if has_run and not is_row else (),
        columns=_columns(result) if view.brief else {},
    )


def _grounds(result: RunResult, view: View) -> Iterator[Sentence]:
    """In a batch the texts leave out what differs from model to model, so that they merge."""
    yield Sentence(str(result.backend), "backend")
    yield essential("inputs", _inputs(result, in_detail=not view.brief))
    if result.seconds is None:
        return
    if compared := (result.comparisons or {}).values():
        if not view.brief:
            elements = plural(sum(output.compared for output in compared), "element")
            yield essential("expected", f"{outputs.counted(compared)} ({elements} compared)")
        yield from outputs.standards(compared, in_batch=view.brief)
    elif not result.answers and not result.folder:
        yield essential("expected", "no outputs were given to compare with")
    if result.probes and not view.brief:
        yield probes.in_a_sentence(result.probes)


def _inputs(result: RunResult, *, in_detail: bool) -> str:
    if result.data_sets:
        return _counted(result.data_sets) if in_detail else "stored test data"
    if result.samples:
        return _screened(result.samples) if in_detail else plural(result.samples.total, "sample")
    if not result.generated:
        return "given"
    if len(result.generated) < len(result.inputs):
        rest = quoted(result.generated) if in_detail else "the rest"
        return f"given in part, and generated for {rest}"
    return "generated"


def _screened(found: Screening) -> str:
    said = [plural(found.total, "sample")]
    if found.failed:
        said.append(f"{found.failed:,} failed")
    if found.non_finite:
        said.append(f"{found.non_finite:,} with NaN or Inf")
    if found.float16_error:
        mean, worst = map(percent, found.float16_error)
        said.append(f"float16 adds {mean} error in the mean, and {worst} at worst")
    if found.total == 1:
        return f"{'; '.join(said)}, `{found.worst}`"
    return f"{'; '.join(said)}; shown is the {'worst' if said[1:] else 'first'}, `{found.worst}`"


def _counted(sets: Sequence[SetResult]) -> str:
    if all(data.match is Match.NOT_COMPARED for data in sets):
        return f"{plural(len(sets), 'data set')}, not compared"
    matching = sum(data.match is Match.MATCHES for data in sets)
    return f"{matching:,} of {plural(len(sets), 'data set')} as expected"


def _next_step(result: RunResult) -> str:
    if result.seconds is None or result.comparisons:
        return ""
    if result.generated:
        return "give real inputs with --inputs, and the right outputs with --expect"
    if result.answers or result.folder:
        return "`onnxdoctor diff` compares these answers with those of the checkpoint"
    return "give the right outputs with --expect, or compare two models with `onnxdoctor diff`"


def _columns(result: RunResult) -> dict[str, Cell]:
    if result.seconds is None:
        return {"outputs": number(None), "time": number(None)}
    cells = {
        "outputs": number(len(result.outputs)),
        "time": number(result.seconds, duration(result.seconds)),
    }
    return cells | {"test data": Cell(_counted(result.data_sets))} if result.data_sets else cells


def _sections(result: RunResult, view: View) -> Iterator[Section]:
    yield _data_sets(result.data_sets or (), view)
    yield section("Inputs", *values.inputs(result, view), *notes(result.notes))
    if result.seconds is not None:
        said = f"Ran in {duration(result.seconds)}."
        if _is_all_finite(result):
            said += " No NaN or Inf."
        yield section("Outputs", values.outputs(result.outputs, view), Sentence(said))
    if result.comparisons and view.is_full:  # in a short report, the findings say what differs
        yield outputs.compared("Against the expected outputs", result.comparisons, view)
    yield probes.table(result.probes)
    for extra in result.sections:
        yield from extra.describe()


def _is_all_finite(result: RunResult) -> bool:
    """Whether no run met NaN or Inf. A finding may be about a run on other inputs."""
    if any(summary.has_non_finite for summary in result.outputs.values()):
        return False
    has_findings = any(found.severity is not Severity.INFO for found in result.diagnostics)
    has_failed_probes = any(probe.state is ProbeState.FAILED for probe in result.probes)
    return not (has_findings or has_failed_probes or (result.samples and result.samples.non_finite))


def _data_sets(sets: Sequence[SetResult], view: View) -> Section:
    if not view.is_full and len(sets) > MAX_ROWS:  # a set that fails must not be left out
        sets = sorted(sets, key=lambda data: data.match is Match.MATCHES)
    rows = [
        (
            code(name),
            badge(match, _MATCH_TONES.get(match, Tone.ERROR)),
            values.rounded(error),
        )
        for name, match, error in sets
    ]
    header = ("data set", "result", "largest error")
    return section("Test data", Table(header, rows, has_long_names=True))
