"""What `infer` shows of a model at a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from rich.text import Text

from onnxdoctor.core.diagnostics import Location, node_label
from onnxdoctor.core.inferred import Explanation, InferResult, SizeOrigin
from onnxdoctor.core.valuetypes import MapType, TensorType, ValueType
from onnxdoctor.report import terminal
from onnxdoctor.report.cost import show_cost
from onnxdoctor.report.screen import Screen, abridged, styled
from onnxdoctor.report.text import folded_rows, place
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import MAX_UNFOLDED, plural, quoted, series

MAX_LISTED = 30  # values, before a summary takes their place
MAX_ROWS = 8  # of any other table in the summary
_GRADES = ("exact", "sized by data", "not fully known")


def render(results: Iterable[InferResult], view: View) -> Iterator[str]:
    return terminal.render(results, view, ValueListing(view).show)


class ValueListing(NamedTuple):
    view: View

    def show(self, screen: Screen, result: InferResult) -> None:
        if result.pinnable is None:
            return
        screen.paragraph(styled(result.path, "bold"))
        screen.line()
        if result.explanations:
            for explanation in result.explanations:
                _show_explanation(screen, explanation)
        elif self.view.patterns or self.view.unknown_only:
            rows = [row for row in every_value(result) if self.wants(result, *row[:2])]
            self._table(
                screen, ("value", "type", "made by"), _spelled(rows), (0, 1, 2), limited=False
            )
            screen.paragraph(f"{plural(len(rows), 'value')} of {len(list(every_value(result))):,}.")
            screen.line()
        elif result.cost is None:
            self._show_summary(screen, result)
        if result.cost is not None:
            show_cost(screen, result.cost, every=self.view.everything)

    def wants(self, result: InferResult, name: str, kind: ValueType | None) -> bool:
        words = (
            (name, maker.op_type or "", maker.node or "")
            if (maker := result.makers.get(name))
            else (name,)
        )
        named = any(p in word or fnmatchcase(word, p) for p in self.view.patterns for word in words)
        return (named or not self.view.patterns) and not (
            self.view.unknown_only and grade_of(kind, result) == "exact"
        )

    def _table(
        self,
        screen: Screen,
        header: Sequence[str],
        rows: Sequence[Sequence[str]],
        stack: Sequence[int],
        *,
        limited: bool = True,
    ) -> None:
        is_whole = self.view.everything or not limited
        if rows:
            screen.records(header, rows if is_whole else abridged(rows, MAX_ROWS), stack)
            screen.line()

    def _show_summary(self, screen: Screen, result: InferResult) -> None:
        for title, names in (("input", result.inputs), ("output", result.outputs)):
            rows = [(name, str(result.values.get(name) or "?")) for name in names]
            is_whole = self.view.everything or len(rows) <= MAX_UNFOLDED
            self._table(screen, (title, "type"), rows if is_whole else folded_rows(rows), (0, 1))
        computed = [row for row in every_value(result) if row[2]]
        listed = self.view.everything or len(computed) <= MAX_LISTED
        if listed:
            listing = _spelled(list(every_value(result)) if self.view.everything else computed)
            self._table(screen, ("value", "type", "made by"), listing, (0, 1, 2), limited=False)
        needs = [(expr, place("", at)) for expr, at in result.constraints]
        self._table(screen, ("the model needs", "because of"), needs, (0, 1))
        self._table(
            screen, ("size", "values", "from", "why"), [_origin(o) for o in result.origins], (2, 3)
        )
        for names, what in ((result.defaults, "default"), (result.declared, "declared type")):
            if names:
                screen.paragraph(
                    f"inferred with the {what} of {quoted(names)}", Text("note: ", "bold")
                )
        screen.paragraph(count_by_grade(result))
        if not listed:
            screen.paragraph("See them with --all, --filter TEXT, --unknown or --why VALUE.")
        screen.line()


def every_value(result: InferResult) -> Iterator[tuple[str, ValueType | None, str]]:
    for name, kind in result.values.items():
        yield name, kind, _made_by(result.makers.get(name))
    for path, values in result.subgraphs.items():
        yield from ((name, kind, f"in {path}") for name, kind in values.items())


def _spelled(rows: Sequence[tuple[str, ValueType | None, str]]) -> list[tuple[str, ...]]:
    return [(name, str(kind or "?"), maker) for name, kind, maker in rows]


def grade_of(kind: ValueType | None, result: InferResult) -> str:
    if kind is not None and not isinstance(kind, TensorType):
        return "exact" if isinstance(kind, MapType) else grade_of(kind.elem, result)
    if kind is None or kind.dtype is None or kind.shape is None or None in kind.shape:
        return "not fully known"
    return "exact" if result.sized_by_data.isdisjoint(kind.shape) else "sized by data"


def count_by_grade(result: InferResult) -> str:
    grades = Counter(grade_of(kind, result) for _, kind, maker in every_value(result) if maker)
    parts = series(f"{grades[grade]:,} {grade}" for grade in _GRADES if grades[grade])
    return f"{plural(grades.total(), 'computed value')}: {parts or 'none'}."


def _made_by(at: Location | None) -> str:
    return node_label(at.op_type or "", at.node, at.node_index or 0) if at else ""


def size_text(origin: SizeOrigin) -> str:
    high = origin.bounds[1]
    return (origin.size or "?") + ("" if high is None else f" <= {high}")


def _origin(origin: SizeOrigin) -> tuple[str, ...]:
    return size_text(origin), f"{origin.values:,}", place("", origin.location), origin.reason


def _show_explanation(screen: Screen, explanation: Explanation) -> None:
    rows = []
    for step in explanation.steps:
        rows.append((step.value, step.type, step.made_by))
        if step.repeats:
            rows.append((f"… {plural(step.repeats, 'node keeps', 'nodes keep')} it", "", ""))
    screen.records(("value", "type", "made by"), rows, (0, 1, 2))
    screen.line()
    for origin in explanation.origins:
        what = f"`{size_text(origin)}` comes from" if origin.size else "knowledge is lost at"
        screen.paragraph(
            f"{what} {place('', origin.location)}: {origin.reason}", Text("  note: ", "bold")
        )
    if explanation.origins:
        screen.line()
