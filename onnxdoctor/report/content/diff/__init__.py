"""The report of `diff`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from onnxdoctor.core.sections import Section, Sentence, Tone, section
from onnxdoctor.core.valuetypes import ValueType
from onnxdoctor.diff.results import DiffResult
from onnxdoctor.report.content import answers, cost, outputs, speed
from onnxdoctor.report.content.diff import blame, changes, verdict
from onnxdoctor.report.content.findings import finding_groups
from onnxdoctor.report.content.sides import side_by_side
from onnxdoctor.report.document import SIGNS, Chapter, Report, Tile
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import folded, percent, series

MAX_TYPES = 3  # of the inputs that are listed


def describe(result: DiffResult, view: View) -> Report:
    findings = [
        group
        for model in dict.fromkeys(result.models)
        for group in finding_groups(model, view, with_path=True)
    ]
    if view.is_page and result.divergence.first:
        findings.insert(0, [blame.card(result, result.divergence.first)])
    return Report(
        verdict.title(result),
        verdict.verdict(result, view.fail_on),
        verdict.tone(result, view.fail_on),
        [*verdict.grounds(result, view.fail_on)],
        verdict.next_step(result),
        overview=[*_results(result, view), *blame.sections(result, view)],
        chapters=[
            Chapter(findings, title="Findings"),
            Chapter(changes.groups(result, view), title="Changes"),
            Chapter(sections=[*_figures(result, view)]),
        ],
        tiles=_tiles(result),
        title_label="model" if result.ways else "models",
    )


def _results(result: DiffResult, view: View) -> Iterator[Section]:
    if result.task:
        yield from answers.measures(result.task)
    if result.outputs:
        # The measures of a task say more than those of its tensors.
        found = outputs.compared("Outputs", result.outputs, view, with_measures=not result.task)
        yield section(found.heading, *found.blocks, Sentence(_fed(result.inputs or {}), "fed"))


def _fed(inputs: Mapping[str, ValueType]) -> str:
    names: dict[ValueType, list[str]] = {}
    for name, kind in inputs.items():
        names.setdefault(kind, []).append(name)
    groups = [f"{series(folded(alike), limit=3)}: {kind}" for kind, alike in names.items()]
    return "; ".join(groups[:MAX_TYPES]) + ("; …" if groups[MAX_TYPES:] else "")


def _figures(result: DiffResult, view: View) -> Iterator[Section]:
    if result.speed:
        yield section("Speed", *speed.sentences(result.speed, view))
    if result.costs:
        yield cost.comparison(*result.costs, view)
    if view.is_page and not result.ways:
        yield from side_by_side(*result.models)


def _tiles(result: DiffResult) -> list[Tile]:
    kinds = Counter(Tone(change.kind) for change in changes.real(result))
    has_graphs = result.compared and not (result.ways or result.is_of_source)
    tiles = [Tile(f"{kinds[k]:,}", k, k if kinds[k] else None) for k in SIGNS if has_graphs]
    if errors := [found.error for found in (result.outputs or {}).values() if found.is_measured]:
        tone = Tone.GOOD if result.outputs_agree else Tone.ERROR
        tiles.append(Tile(percent(max(errors)), "largest error", tone))
    return tiles
