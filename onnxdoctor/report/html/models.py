"""The page of `check`, `infer` and `run`, for one model or a batch."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.inferred import InferResult
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.report.html.content import Chapter, Datum, Page, Panel, Row, Tile, figure, literal
from onnxdoctor.report.html.findings import facts, finding_groups, standing
from onnxdoctor.report.html.page import write
from onnxdoctor.report.text import Tally, grouped, place
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import byte_size, plural, series

_VERDICT_TONES = {"yes": "good", "no": "error"}


def render(results: Iterable[ModelResult], view: View) -> Iterator[str]:
    found, tally = list(results), Tally()
    for result in found:
        tally.add(result)
    tones = {standing(result).style for result in found}
    tone = next((tone for tone in ("error", "warning") if tone in tones), None)
    page = Page(
        "", tally.sentences(), tone or ("info" if tally.unchecked else "good"), _tiles(tally)
    )
    if len(found) == 1:
        chapter = Chapter(finding_groups(found[0]), _panels(found[0], view))
        page = page._replace(title=found[0].path, facts=facts(found[0]), chapters=[chapter])
    else:
        page = _batch(page, found, tally, view)
    yield write(page, view)


def _tiles(tally: Tally) -> list[Tile]:
    names = {Severity.ERROR: "errors", Severity.WARNING: "warnings", Severity.INFO: "notices"}
    counts = [(tally.levels[level], name, level.value) for level, name in names.items()]
    if tally.models != 1:
        counts.insert(0, (tally.models, "models", ""))
    if fixable := tally.fixes["safe"] + tally.fixes["unsafe"]:
        counts.append((fixable, "fixable", "good"))
    return [
        Tile(f"{n:,}", name.removesuffix("s") if n == 1 else name, tone if n else "")
        for n, name, tone in counts
    ]


def _batch(page: Page, results: Sequence[ModelResult], tally: Tally, view: View) -> Page:
    view = view._replace(brief=True)
    chapters = [
        Chapter(finding_groups(r), _panels(r, view), r.path, standing(r), f"model-{number}")
        for number, r in enumerate(results, 1)
    ]
    header = ("model", "status", "errors", "warnings", "nodes", "size", "rules")
    rows = [_row(*pair) for pair in zip(results, chapters, strict=True)]
    overview = [Panel("Models", header, rows, is_wide=True, is_whole=True), _by_rule(tally)]
    if targets := [*dict.fromkeys(target for row in tally.verdicts.values() for target in row)]:
        verdicts = [
            (literal(path), *(_verdict(row.get(target, "")) for target in targets))
            for path, row in tally.verdicts.items()
        ]
        overview.append(Panel("Will it run?", ("model", *targets), verdicts))
    return page._replace(
        title=plural(len(results), "model"),
        facts=[f"{count:,} {status}" for status, count in tally.statuses.most_common()],
        overview=overview,
        chapters=chapters,
    )


def _row(result: ModelResult, chapter: Chapter) -> Row:
    levels, portrait = Counter(d.severity for d in result.diagnostics), result.portrait
    has_chapter = chapter.groups or not all(panel.is_empty for panel in chapter.panels)
    return (
        Datum(result.path, "code", link=chapter.anchor if has_chapter else None),
        standing(result),
        figure(levels[Severity.ERROR]),
        figure(levels[Severity.WARNING]),
        figure(portrait and portrait.nodes),
        figure(portrait and portrait.size, byte_size(portrait.size) if portrait else ""),
        series(dict.fromkeys(d.rule for d in result.diagnostics), limit=3),
    )


def _by_rule(tally: Tally) -> Panel:
    levels, most = list(Severity), max(tally.affected.values(), default=1)
    ranked = sorted(tally.affected.most_common(), key=lambda entry: levels.index(entry[0][0]))
    rows = [
        (
            Datum(rule, "code", link=f"rule-{rule}"),
            Datum(level, level, -levels.index(level)),
            figure(models, share=models / most),
            figure(tally.findings[level, rule]),
        )
        for (level, rule), models in ranked
    ]
    return Panel("By rule", ("rule", "severity", "models", "findings"), rows, is_whole=True)


def _verdict(verdict: str) -> Datum:
    return Datum(verdict, _VERDICT_TONES.get(verdict, "warning" if verdict else ""))


def _panels(result: ModelResult, view: View) -> list[Panel]:
    if isinstance(result, CheckResult):
        return _checked(result)
    if isinstance(result, InferResult):
        from onnxdoctor.report.html import inferred

        return inferred.panels(result, view)
    from onnxdoctor.report.html import run
    from onnxdoctor.runtime.result import RunResult

    return run.panels(result, view) if isinstance(result, RunResult) else []


def _checked(result: CheckResult) -> list[Panel]:
    verdicts = [(literal(target), _verdict(result.verdict(target))) for target in result.targets]
    repairs = [
        (literal(first.rule), first.message, place("", first.location), figure(1 + len(others)))
        for first, *others in grouped(result.fixed)
    ]
    title = "Fixed" if result.diff is None else "Would fix"
    return [
        Panel("Will it run?", ("target", "verdict"), verdicts),
        Panel(title, ("rule", "finding", "where", "count"), repairs, is_wide=True),
        Panel("The changes", patch=result.diff or "", is_wide=True),
    ]
