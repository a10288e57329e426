"""Which nodes make the results of two models differ."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from onnxdoctor.core.diagnostics import Location
from onnxdoctor.core.sections import (
    ErrorCurve,
    Section,
    Sentence,
    Table,
    Tone,
    code,
    essential,
    number,
    section,
)
from onnxdoctor.diff.results import Cost, DiffResult, Discrepancy, Divergence
from onnxdoctor.report.content.diff.changes import panes
from onnxdoctor.report.document import Card
from onnxdoctor.report.view import View
from onnxdoctor.support.wording import percent, plural, series

MAX_COSTS, MAX_SOURCES = 5, 4  # rows, with the one that counts the rest
# The curve marks this many places, if each adds this share of the error that the worst adds.
MAX_MARKED, MARKED_SHARE = 5, 0.25
MIN_POINTS = 4  # fewer values make no curve


def sections(result: DiffResult, view: View) -> Iterator[Section]:
    divergence, found = result.divergence, result.sensitivity
    yield section("Which nodes cause the outputs' error", *_costs(result, view))
    said = []
    if divergence.first:
        said.append(essential("diverges", f"first at {first_divergence(divergence.first)}"))
    if result.passes:
        said.append(essential("cause", f"the results agree with {passes(result)} switched off"))
    if found.costs and not view.is_full:  # the ranking is what to act on, so this stays short
        yield section("Where the results part", *said)
        return
    table = _sources(divergence) if len(divergence.sources) > 1 else None
    yield section("Where the results part", *said, table, _curve(divergence))


def _costs(result: DiffResult, view: View) -> Iterator[Table | Sentence]:
    found = result.sensitivity
    if not found.costs:
        return
    top = found.costs[0].share or 1
    shares = [(c, number(c.share, percent(c.share), c.share / top)) for c in found.costs]
    if view.is_page and any(cost.module for cost in found.costs):
        rows = [(node(cost.location), code(cost.module or ""), share) for cost, share in shares]
        yield Table(("node", "module", "share"), rows)
    else:
        named = [(blamed(cost), share) for cost, share in shares]
        yield Table(("node", "share"), named, MAX_COSTS, "blame: {1} at {0}", has_long_names=True)
    yield Sentence(f"Measured for {plural(found.nodes, 'node')}, in {plural(found.runs, 'run')}.")
    first, sources, _ = result.divergence
    rivals = {
        "where the results first part": first,
        "which adds the most error of its own": next(iter(sources), None),
    }
    costliest = found.costs[0].location.trail
    for role, rival in rivals.items():
        if rival and rival.a.trail != costliest:
            yield essential(
                "note",
                f"act on this ranking, and not on {node(rival.a)}, {role}: "
                "only the ranking measures how much of an error reaches the outputs",
            )
            break


def _sources(divergence: Divergence) -> Table:
    top = max(min(place.introduced or 0, 1) for place in divergence.sources) or 1
    rows = [
        (
            node(place.a),
            number(place.introduced, percent(place.introduced), (place.introduced or 0) / top),
            number(place.inherited, percent(place.inherited)),
        )
        for place in divergence.sources
    ]
    header = ("error enters at", "introduced", "inherited")
    return Table(header, rows, MAX_SOURCES, has_long_names=True)


def _curve(divergence: Divergence) -> ErrorCurve | None:
    errors, named = divergence.profile, {}
    gravest = divergence.sources[:MAX_MARKED]
    least = max((min(place.introduced or 0, 1) for place in gravest), default=0) * MARKED_SHARE
    for place in gravest:
        # The profile has no names, so a source is found in it by its very same number.
        if (place.introduced or 0) >= least and place.error in errors:
            named[errors.index(place.error)] = node(place.a).replace("`", "")
    has_shape = len(errors) >= MIN_POINTS and any(0 < error < inf for error in errors)
    return ErrorCurve(errors, named) if has_shape else None


def card(result: DiffResult, first: Discrepancy) -> Card:
    """The first divergence, with the graph round it on both sides."""
    message = f"the results first part at {first_divergence(first)}"
    tone = Tone.WARNING if result.outputs_agree else Tone.ERROR
    return Card("divergence", tone, message, panes=panes(result, first))


def node(at: Location) -> str:
    return " › ".join(at.trail)


def blamed(cost: Cost) -> str:
    """Names a node by its PyTorch module if that is known, since the user wrote that name."""
    at = cost.location
    file = at.trail[0] + " › " if at.trail and at.trail[0].endswith(".onnx") else ""
    return f"{file}{at.op_type} in `{cost.module}`" if cost.module else node(at)


def first_divergence(discrepancy: Discrepancy) -> str:
    ours, theirs = node(discrepancy.a), node(discrepancy.b)
    where = ours if ours == theirs else f"{ours}, against {theirs}"
    return f"{where}: {discrepancy.reason or percent(discrepancy.error) + ' error'}"


def passes(result: DiffResult) -> str:
    return f"the {'pass' if len(result.passes) == 1 else 'passes'} {series(result.passes)}"
