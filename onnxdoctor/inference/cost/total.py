"""The whole cost of a model, as plain data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from math import inf

from onnxdoctor.core.cost import Amount, ModelCost, PartialFigure, Uncounted
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import shape_in
from onnxdoctor.inference.cost.amounts import written
from onnxdoctor.inference.cost.breakdown import with_breakdown
from onnxdoctor.inference.cost.examples import ExampleSizes
from onnxdoctor.inference.cost.macs import MacCounter
from onnxdoctor.inference.cost.measures import Measures
from onnxdoctor.inference.cost.memory import Liveness, bytes_of
from onnxdoctor.inference.cost.weights import stored_weights
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.inference.roles import Roles
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.support.wording import series
from onnxdoctor.symbolic import Dim, SizeKind, Symbol, exact_quotient, symbols_of


def cost_of(
    analysis: Analysis,
    roles: Roles | None = None,
    example_sizes: Mapping[str, int] | None = None,
    *,
    in_detail: bool = True,
) -> ModelCost:
    """`example_sizes` are used where the model allows. The detail is by module and by operator."""
    roles, measures = roles or Roles(analysis), Measures(analysis)
    example = ExampleSizes(analysis, roles, example_sizes or {})
    counter, liveness = MacCounter(measures), Liveness(measures, example, roles.past)
    work, peaks = counter.work(analysis.main), liveness.peaks(analysis.main)
    weights = list(stored_weights(measures))
    by_type: Counter[str] = Counter()
    for weight in weights:
        by_type[weight.dtype] += weight.bytes
    formulas: dict[str, list[Dim]] = {
        "parameters": [sum(weight.parameters for weight in weights)],
        "weight_bytes": [by_type.total()],
        "macs": [sum(work.values())],
        "peak_activation_bytes": list(peaks),
    }
    if (per_token := _cache_per_token(measures, roles)) is not None:
        formulas["cache_bytes_per_token"] = [per_token]
    uncounted = (
        *_uncounted("macs", counter.missed),
        *_uncounted("peak_activation_bytes", liveness.missed),
    )
    partial = {entry.figure for entry in uncounted}
    free = symbols_of(dim for dims in formulas.values() for dim in dims)
    peak_at = next(iter(peaks.values()))
    cost = ModelCost(
        figures={
            name: _amount(dims, example, is_whole=name not in partial)
            for name, dims in formulas.items()
        },
        weight_bytes_by_type=dict((+by_type).most_common()),
        example_sizes=example.sizes(free),
        peak_at=peak_at.location() if peak_at else None,
        uncounted=uncounted,
        notes=tuple(_notes(analysis, counter, symbols_of(formulas["macs"]))),
    )
    return with_breakdown(cost, work, weights, example) if in_detail else cost


def _amount(dims: list[Dim], example: ExampleSizes, *, is_whole: bool) -> Amount:
    """The largest of them."""
    spans = [(dim, dim) if isinstance(dim, int) else (dim.low, dim.high) for dim in dims]
    least, most = max(0, *(low for low, _ in spans)), max(high for _, high in spans)
    bounds = (int(least), int(most) if is_whole and most < inf else None)
    sizes = tuple(size.name for size in sorted(symbols_of(dims)))
    return Amount(written(*dims), max(map(example, dims)), is_whole, sizes, bounds)


def _cache_per_token(measures: Measures, roles: Roles) -> Dim | None:
    """For one sequence of the batch."""
    total: Dim = 0
    for cache in roles.caches:
        fact = measures.of(roles.inputs[cache.past]) if cache.past in roles.inputs else None
        if not isinstance(fact, Tensor):
            return None
        size = bytes_of(fact.with_shape(d for at, d in enumerate(fact.dims) if at != cache.axis))
        if isinstance(size, str):
            return None
        # A cache may have the heads in its batch, or keys and values stacked before it.
        tokens = (shape_in(v) for v in roles.inputs.values() if len(shape_in(v)) == 2)
        batch = measures.simplest(next(tokens, fact.dims[max(fact.rank - 4, 0) :])[0])
        quotients = (exact_quotient(size, rows) for rows in (batch, fact.dims[0]))
        total += next((quotient for quotient in quotients if quotient is not None), size)
    return None if total == 0 else total


def _uncounted(
    figure: PartialFigure, missed: Mapping[Node, str] | Mapping[Node | Graph, str]
) -> Iterator[Uncounted]:
    first = {reason: at for at, reason in reversed(list(missed.items()))}
    for reason, count in Counter(missed.values()).items():
        yield Uncounted(figure, reason, first[reason].location(), count)


def _notes(analysis: Analysis, counter: MacCounter, free: Iterable[Symbol]) -> Iterator[str]:
    for size in sorted(free):
        if size.kind is SizeKind.DATA and (origin := analysis.origin(size)):
            at = f", at {origin.at.label}" if isinstance(origin.at, Node) else ""
            yield f"`{size.name}` depends on data{at}: {origin.reason}"
    if counter.branches:
        branches = series((node.label for node in counter.branches), limit=2)
        yield f"data decides at {branches}, so the costlier branch is counted"
    if counter.other_work:
        yield f"the work of {series(counter.other_work)} is no matrix product, so it has no MACs"
