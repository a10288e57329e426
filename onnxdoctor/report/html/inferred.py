"""What `infer` adds to a model's part of the page."""

from __future__ import annotations

from onnxdoctor.core.inferred import Explanation, InferResult
from onnxdoctor.report import inferred as listing
from onnxdoctor.report.html.content import Datum, Panel, Row, figure, literal
from onnxdoctor.report.html.cost import cost_panels
from onnxdoctor.report.text import interface, place
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import plural, quoted

_GRADE_TONES = {"exact": "", "sized by data": "info", "not fully known": "warning"}


def panels(result: InferResult, view: View) -> list[Panel]:
    if result.pinnable is None:
        return []
    ends = [(role, literal(name), literal(kind)) for role, name, kind in interface(result)]
    assumed = [
        f"Inferred with the {what} of {quoted(names)}."
        for names, what in ((result.defaults, "default"), (result.declared, "declared type"))
        if names
    ]
    needs = [(literal(expr), place("", at)) for expr, at in result.constraints]
    origins = [
        (literal(listing.size_text(o)), figure(o.values), place("", o.location), o.reason)
        for o in result.origins
    ]
    return [
        *map(_explained, result.explanations),
        *(cost_panels(result.cost) if result.cost else ()),
        Panel("Inputs and outputs", ("role", "name", "type"), ends, assumed),
        Panel("The model needs", ("condition", "because of"), needs),
        Panel("Sizes that are not known", ("size", "values", "from", "why"), origins, is_wide=True),
        _values(result, view),
    ]


def _values(result: InferResult, view: View) -> Panel:
    every, wants = list(listing.every_value(result)), listing.ValueListing(view).wants
    is_listed = not view.brief or view.everything or view.patterns or view.unknown_only
    rows: list[Row] = []
    for name, kind, maker in sorted(every, key=lambda value: not value[2]):  # weights last
        if is_listed and wants(result, name, kind):
            grade = listing.grade_of(kind, result)
            known = Datum(grade, _GRADE_TONES[grade])
            rows.append((literal(name), literal(kind or "?"), maker, known))
    said = [listing.count_by_grade(result)]
    if is_listed and len(rows) < len(every):
        said.append(f"The filter leaves {plural(len(rows), 'value')} of {len(every):,}.")
    return Panel("Values", ("value", "type", "made by", "shape"), rows, said, is_wide=True)


def _explained(why: Explanation) -> Panel:
    rows = [
        (
            literal(step.value),
            literal(step.type),
            step.made_by,
            f"{plural(step.repeats, 'node keeps', 'nodes keep')} it" if step.repeats else "",
        )
        for step in why.steps
    ]
    said = [f"{place('', origin.location)}: {origin.reason}" for origin in why.origins]
    header = ("value", "type", "made by", "then")
    return Panel(f"How `{why.value}` came by its type", header, rows, said, is_wide=True)
