"""The report of a command that examines any number of models, each by itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.sections import Cell, Section, Sentence, Tone
from onnxdoctor.report.content import overview
from onnxdoctor.report.content.findings import file_facts, finding_groups, standing
from onnxdoctor.report.content.tally import Tally
from onnxdoctor.report.document import Card, Chapter, Report, Tile
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import series

MAX_GROUNDS = 3  # different texts under one label
MANY_FINDINGS = 10  # a single model with more gets a table of its rules too


class Part(NamedTuple):
    """What a command says about one model, beside its findings."""

    grounds: Sequence[Sentence] = ()  # those of all models are merged, label by label
    next_step: str = ""  # it is given only if no finding is more urgent
    remedy: str = ""  # the next step for its findings, if the command knows a better one
    lead: Sequence[Section] = ()  # these stand above the findings of all models
    cards: Sequence[Card] = ()
    sections: Sequence[Section] = ()  # these follow the model's findings
    columns: Mapping[str, Cell] = {}  # its cells in the table of all models, by their headers
    tiles: Sequence[Tile] = ()
    all_clear: str = ""  # one sentence for the grounds and the next step, if nothing was found


class Batch:
    """Takes the results one by one, and keeps only what the report shows of each."""

    def __init__(self, describe: Callable[[Any, View], Part], view: View) -> None:
        self.view, self.tally = view, Tally()
        self._describe = describe
        self._first, self._facts = Part(), list[str]()
        self._grounds: dict[str, Counter[Sentence]] = {}
        self._lead: list[Section] = []
        self._chapters: list[Chapter] = []
        self._rows: list[dict[str, Cell]] = []

    def add(self, result: ModelResult) -> Chapter:
        view, part = self.view, self._describe(result, self.view)
        self.tally.add(result)
        if self.tally.models == 1:
            self._first, self._facts = part, file_facts(result.portrait)
        for ground in part.grounds:
            self._grounds.setdefault(ground.label, Counter())[ground] += 1
        findings = finding_groups(result, view, with_path=view.form in ("rich", "concise"))
        chapter = Chapter(
            [*([card] for card in part.cards), *findings],
            part.sections,
            result.path,
            result.path,
            standing(result),
            f"model-{self.tally.models}",
        )
        if view.form == "concise":  # it is written at once, so nothing needs to be kept
            return chapter._replace(sections=[*part.lead, *part.sections])
        self._lead += part.lead
        self._chapters.append(chapter)
        if view.is_page or part.columns:
            self._rows.append(overview.row(result, chapter, part.columns, view))
        return chapter

    def report(self, *, is_interrupted: bool = False) -> Report:
        tally, chapters = self.tally, self._chapters
        verdict, grounds = tally.verdict(), [*self._merged_grounds()]
        next_step = (
            tally.next_step(self._first.remedy if tally.wholes == 1 else "")
            or self._first.next_step
        )
        is_clear = not tally.gravest and all(chapter.is_empty for chapter in chapters)
        if is_interrupted:
            verdict = [f"Interrupted after {tally.subject}, so there is no verdict."]
        elif is_clear and self._first.all_clear and not tally.target_names[1:]:
            grounds, next_step = [], ""  # a clean result is a single line
            verdict += [] if verdict[1:] else [self._first.all_clear]
        tone = Tone.WARNING if is_interrupted else self._tone()
        report = Report(tally.subject, " ".join(verdict), tone, grounds, next_step, gist=verdict[0])
        if tally.models == 1 and chapters:
            return self._of_one(report, chapters[0])
        return self._of_many(report)

    def _of_one(self, report: Report, chapter: Chapter) -> Report:
        has_many = len(chapter.groups) > MANY_FINDINGS and len(self.tally.findings) > 1
        by_rule = [overview.by_rule(self.tally, self.view)] if has_many else []
        tiles = self._tiles()
        if self._first.tiles:
            tiles = [*(tile for tile in tiles if tile.tone), *self._first.tiles]
        return report._replace(
            title=chapter.path,
            title_label="model" if any(section.blocks for section in chapter.sections) else "",
            overview=[*self._lead, overview.by_target(self.tally, self.view), *by_rule],
            chapters=[chapter._replace(title="", standing=None, anchor="")],
            tiles=tiles,
            facts=self._facts,
        )

    def _of_many(self, report: Report) -> Report:
        tally = self.tally
        statuses = [f"{count:,} {status}" for status, count in tally.statuses.most_common()]
        has_rules = tally.has_findings or self.view.is_page
        grounds = [*report.grounds]
        if tally.has_findings and not self.view.is_page:  # a page has them among its facts
            grounds.insert(0, Sentence(", ".join(statuses), "status"))
        is_one_folder = tally.wholes == 1 and bool(tally.folders)
        return report._replace(
            title=next(iter(tally.folders)) if is_one_folder else report.title,
            grounds=grounds,
            overview=[
                *self._lead,
                overview.models(self._rows, self.view),
                *([overview.by_rule(tally, self.view)] if has_rules else []),
                overview.by_target(tally, self.view),
            ],
            chapters=sorted(self._chapters, key=_gravity, reverse=True),
            tiles=self._tiles(),
            facts=statuses,
        )

    def _merged_grounds(self) -> Iterator[Sentence]:
        """One sentence for each label. A text that not all models share gets their count."""
        for counts in self._grounds.values():
            (commonest, count), *_ = ranked = counts.most_common()
            if count < self.tally.models:
                each = (f"{ground.text} ({n:,} of {self.tally.models:,})" for ground, n in ranked)
                commonest = commonest._replace(text=series(each, limit=MAX_GROUNDS))
            yield commonest

    def _tone(self) -> Tone:
        tally = self.tally
        if tally.failing or tally.levels[Severity.ERROR]:
            return Tone.ERROR
        if tally.levels[Severity.WARNING]:
            return Tone.WARNING
        return Tone.INFO if tally.unchecked else Tone.GOOD

    def _tiles(self) -> list[Tile]:
        tally = self.tally
        nouns = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}
        tiles = [_tile(tally.levels[level], noun, Tone(level)) for level, noun in nouns.items()]
        if tally.models != 1:
            tiles.insert(0, _tile(tally.models, "file" if tally.folders else "model"))
        if fixable := tally.fixable["safe"] + tally.fixable["unsafe"]:
            tiles.append(Tile(f"{fixable:,}", "fixable", Tone.GOOD))
        return tiles


def _tile(count: int, noun: str, tone: Tone | None = None) -> Tile:
    return Tile(f"{count:,}", noun if count == 1 else f"{noun}s", tone if count else None)


def _gravity(chapter: Chapter) -> float:
    return (chapter.standing and chapter.standing.order) or 0
