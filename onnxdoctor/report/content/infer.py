"""What `infer` says about a model, beside its findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from onnxdoctor.core.diagnostics import node_label, place
from onnxdoctor.core.inferred import Explanation, InferResult, SizeOrigin
from onnxdoctor.core.sections import (
    Cell,
    Row,
    Section,
    Sentence,
    Table,
    Tone,
    badge,
    code,
    essential,
    folded_rows,
    number,
    section,
)
from onnxdoctor.core.valuetypes import MapType, TensorType, ValueType
from onnxdoctor.report.content import cost
from onnxdoctor.report.content.batch import Part
from onnxdoctor.report.view import View
from onnxdoctor.support.text import fits_filter
from onnxdoctor.support.wording import MAX_UNFOLDED, plural, quoted, series

MAX_LISTED = 30  # a short report lists the computed values only if there are no more than this
MAX_ROWS = 8  # of each other table

EXACT, BY_DATA, UNKNOWN = "exact", "sized by data", "not fully known"
_TONES = {BY_DATA: Tone.INFO, UNKNOWN: Tone.WARNING}


class Value(NamedTuple):
    name: str
    type: ValueType | None
    maker: str  # empty for an input or a weight
    grade: str  # how well its shape is known


def describe(result: InferResult, view: View) -> Part:
    if result.pinnable is None:
        return Part()
    values = [*_values_of(result)]
    is_filtered = bool(view.patterns or view.unknown_only)
    sections = [*map(_explained, result.explanations)]
    if result.cost:
        sections += cost.sections(result.cost, view)
    if is_filtered:
        sections.append(_filtered(result, values, view))
    elif not sections or view.is_page:  # a question that was asked is answered alone
        sections += _summary(result, values, view)
    is_unsure = any(value.grade == UNKNOWN for value in values if value.maker)
    return Part(
        grounds=[Sentence("the stored graph; nothing was run", "basis")],
        next_step="--why VALUE shows where a shape was lost"
        if is_unsure and not result.explanations
        else "",
        sections=sections,
        columns=cost.columns(result.cost) if result.cost else {},
        tiles=cost.tiles(result.cost) if result.cost else (),
    )


def _values_of(result: InferResult) -> Iterator[Value]:
    for name, kind in result.values.items():
        at = result.makers.get(name)
        maker = node_label(at.op_type or "", at.node, at.node_index or 0) if at else ""
        yield Value(name, kind, maker, _grade(kind, result))
    for path, values in result.subgraphs.items():
        for name, kind in values.items():
            yield Value(name, kind, f"in {path}", _grade(kind, result))


def _grade(kind: ValueType | None, result: InferResult) -> str:
    if kind is not None and not isinstance(kind, TensorType):
        return EXACT if isinstance(kind, MapType) else _grade(kind.elem, result)
    if kind is None or kind.dtype is None or kind.shape is None or None in kind.shape:
        return UNKNOWN
    return EXACT if result.sized_by_data.isdisjoint(kind.shape) else BY_DATA


def _summary(result: InferResult, values: Sequence[Value], view: View) -> Iterator[Section]:
    ends = [
        _ends(result, "input", result.inputs, view),
        _ends(result, "output", result.outputs, view),
    ]
    assumed = ((result.defaults, "default"), (result.declared, "declared type"))
    yield section(
        "Inputs and outputs",
        *ends,
        *(
            essential("note", f"inferred with the {what} of {quoted(n)}")
            for n, what in assumed
            if n
        ),
    )
    needs = [(code(expr), place("", at)) for expr, at in result.constraints]
    limit = None if view.form == "concise" else MAX_ROWS
    yield section(
        "Conditions on the sizes",
        Table(("the model needs", "because of"), needs, limit, "needs {0}, for {1}", stack=(0, 1)),
    )
    origins = [
        (code(_size(origin)), number(origin.values), place("", origin.location), origin.reason)
        for origin in result.origins
    ]
    header = ("size", "values", "from", "why")
    yield section("Sizes that are not known", Table(header, origins, MAX_ROWS, stack=(2, 3)))
    yield _all_values(values, view)


def _ends(result: InferResult, role: str, names: Sequence[str], view: View) -> Table:
    rows: list[Row] = [(code(name), code(result.values.get(name) or "?")) for name in names]
    if not view.is_full and len(rows) > MAX_UNFOLDED:
        rows = folded_rows(rows)
    return Table((role, "type"), rows, MAX_ROWS, stack=(0, 1))


def _all_values(values: Sequence[Value], view: View) -> Section:
    computed = [value for value in values if value.maker]
    grades = Counter(value.grade for value in computed)
    counts = series(f"{grades[g]:,} {g}" for g in (EXACT, BY_DATA, UNKNOWN) if grades[g])
    said = Sentence(f"{plural(len(computed), 'computed value')}: {counts or 'none'}.")
    if view.everything or view.form == "concise":
        return section("Values", _listing(values, view), said)
    if view.is_page and not view.brief:
        return section("Values", _listing(sorted(values, key=lambda v: not v.maker), view), said)
    if len(computed) <= MAX_LISTED:
        return section("Values", _listing(computed, view), said)
    more = Sentence("See them with --all, --filter TEXT, --unknown or --why VALUE.")
    return section("Values", said, more)


def _filtered(result: InferResult, values: Sequence[Value], view: View) -> Section:
    def is_wanted(value: Value) -> bool:
        at = result.makers.get(value.name)
        words = (value.name, at.op_type or "", at.node or "") if at else (value.name,)
        is_known = view.unknown_only and value.grade == EXACT
        return fits_filter(words, view.patterns) and not is_known

    wanted = [*filter(is_wanted, values)]
    said = Sentence(f"{plural(len(wanted), 'value')} of {len(values):,}.")
    return section("Values", _listing(wanted, view), said)


def _listing(values: Sequence[Value], view: View) -> Table:
    header, rows = ["value", "type", "made by"], list[list[Cell | str]]()
    for name, kind, maker, grade in values:
        rows.append([code(name), code(kind or "?"), maker])
        if view.is_page:
            rows[-1].append(badge(grade, _TONES[grade]) if grade in _TONES else grade)
    if view.is_page:
        header.append("shape")
    return Table(header, rows, limit=None, line="{0}: {1}", stack=(0, 1, 2))


def _size(origin: SizeOrigin) -> str:
    high = origin.bounds[1]
    return (origin.size or "?") + ("" if high is None else f" <= {high}")


def _explained(why: Explanation) -> Section:
    rows: list[Row] = []
    for step in why.steps:
        rows.append((code(step.value), code(step.type), step.made_by))
        if step.repeats:
            rows.append((f"… {plural(step.repeats, 'node keeps', 'nodes keep')} it", "", ""))
    said = []
    for origin in why.origins:
        what = f"`{_size(origin)}` comes from" if origin.size else "knowledge is lost at"
        said.append(essential("note", f"{what} {place('', origin.location)}: {origin.reason}"))
    table = Table(("value", "type", "made by"), rows, None, "{0}: {1}, from {2}", stack=(0, 1, 2))
    return section(f"How `{why.value}` came by its type", table, *said)
