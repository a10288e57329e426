"""The page of `check`, `infer` and `run`, for one model or a batch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.inferred import InferResult
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.report.html import answers, batch, checked
from onnxdoctor.report.html.content import Chapter, Page, Panel, Tile
from onnxdoctor.report.html.cost import cost_in, cost_tiles
from onnxdoctor.report.html.findings import facts, finding_groups, standing
from onnxdoctor.report.html.page import write
from onnxdoctor.report.tally import Tally
from onnxdoctor.report.text import answers_of
from onnxdoctor.report.view import View


def render(results: Iterable[ModelResult], view: View) -> Iterator[str]:
    found, tally = list(results), Tally()
    for result in found:
        tally.add(result)
    tones = {standing(result).style for result in found}
    tone = next((tone for tone in ("error", "warning") if tone in tones), None)
    page = Page(
        "", tally.sentences(), tone or ("info" if tally.unchecked else "good"), _tiles(tally)
    )
    page = _single(page, found[0], view) if len(found) == 1 else _batch(page, found, tally, view)
    yield write(page, view)


def _single(page: Page, result: ModelResult, view: View) -> Page:
    panels = _panels(result, view)
    above, below = (panels, []) if isinstance(result, CheckResult) else ([], panels)
    if cost := cost_in(result):
        page = page._replace(tiles=[*(t for t in page.tiles if t.tone), *cost_tiles(cost)])
    if found := answers_of(result):
        above = [answers.panel(found)]
    chapter = Chapter(finding_groups(result), below)
    return page._replace(
        title=result.path, facts=facts(result.portrait), overview=above, chapters=[chapter]
    )


def _batch(page: Page, results: Sequence[ModelResult], tally: Tally, view: View) -> Page:
    """The table keeps the models' order, and below it the worst come first."""
    view = view._replace(brief=True)
    chapters = [
        Chapter(finding_groups(r), _panels(r, view), r.path, standing(r), f"model-{number}")
        for number, r in enumerate(results, 1)
    ]
    is_one = [*tally.folders.values()] == [len(results)]
    answered = [
        answers.panel(found, "" if is_one else r.folder or r.path)
        for r in results
        if (found := answers_of(r))
    ]
    ranks = [-(standing(result).order or 0) for result in results]
    return page._replace(
        title=next(iter(tally.folders)) if is_one else tally.subject,
        facts=[f"{count:,} {status}" for status, count in tally.statuses.most_common()],
        overview=[*answered, *batch.overview(results, chapters, tally)],
        chapters=[chapters[i] for i in sorted(range(len(ranks)), key=ranks.__getitem__)],
    )


def _tiles(tally: Tally) -> list[Tile]:
    names = {Severity.ERROR: "errors", Severity.WARNING: "warnings", Severity.INFO: "notices"}
    counts = [(tally.levels[level], name, level.value) for level, name in names.items()]
    if tally.models != 1:
        counts.insert(0, (tally.models, "files" if tally.folders else "models", ""))
    if fixable := tally.fixes["safe"] + tally.fixes["unsafe"]:
        counts.append((fixable, "fixable", "good"))
    return [
        Tile(f"{n:,}", name.removesuffix("s") if n == 1 else name, tone if n else "")
        for n, name, tone in counts
    ]


def _panels(result: ModelResult, view: View) -> list[Panel]:
    if isinstance(result, CheckResult):
        return checked.panels(result)
    if isinstance(result, InferResult):
        from onnxdoctor.report.html import inferred

        return inferred.panels(result, view)
    from onnxdoctor.examination.result import RunResult
    from onnxdoctor.report.html import run

    return run.panels(result, view) if isinstance(result, RunResult) else []
