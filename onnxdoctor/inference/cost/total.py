"""The whole cost of a model, as plain data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from math import inf

from onnxdoctor.core.cost import Amount, ModelCost, Portion, Uncounted
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.axes import shape_in
from onnxdoctor.inference.cost.amounts import written
from onnxdoctor.inference.cost.bodies import Measures
from onnxdoctor.inference.cost.examples import ExampleSizes
from onnxdoctor.inference.cost.macs import Account, Counting, Work
from onnxdoctor.inference.cost.memory import Liveness, bytes_of
from onnxdoctor.inference.cost.modules import Module, outline
from onnxdoctor.inference.cost.weights import Holding, holdings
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
    roles, sizes = roles or Roles(analysis), Measures(analysis)
    example = ExampleSizes(analysis, roles, example_sizes or {})
    counting, liveness = Counting(sizes), Liveness(sizes, example, roles.past)
    work, peaks = counting.work(analysis.main), liveness.peaks(analysis.main)
    held = list(holdings(sizes))
    by_type: Counter[str] = Counter()
    for holding in held:
        by_type[holding.dtype] += holding.bytes
    formulas: dict[str, list[Dim]] = {
        "parameters": [sum(holding.parameters for holding in held)],
        "weight_bytes": [by_type.total()],
        "macs": [sum(work.values())],
        "peak_activation_bytes": list(peaks),
    }
    if (per_token := _cache_per_token(sizes, roles)) is not None:
        formulas["cache_bytes_per_token"] = [per_token]
    uncounted = (
        *_uncounted("macs", counting.missed),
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
        notes=tuple(_notes(analysis, counting, symbols_of(formulas["macs"]))),
    )
    return _detailed(cost, work, held, example) if in_detail else cost


def _amount(dims: list[Dim], example: ExampleSizes, *, is_whole: bool) -> Amount:
    """The largest of them."""
    spans = [(dim, dim) if isinstance(dim, int) else (dim.low, dim.high) for dim in dims]
    least, most = max(0, *(low for low, _ in spans)), max(high for _, high in spans)
    bounds = (int(least), int(most) if is_whole and most < inf else None)
    sizes = tuple(size.name for size in sorted(symbols_of(dims)))
    return Amount(written(*dims), max(map(example, dims)), is_whole, sizes, bounds)


def _cache_per_token(sizes: Measures, roles: Roles) -> Dim | None:
    """For one sequence of the batch."""
    total: Dim = 0
    for cache in roles.caches:
        fact = sizes.of(roles.inputs[cache.past]) if cache.past in roles.inputs else None
        if not isinstance(fact, Tensor):
            return None
        size = bytes_of(fact.with_shape(d for at, d in enumerate(fact.dims) if at != cache.axis))
        if isinstance(size, str):
            return None
        # A cache may have the heads in its batch, or keys and values stacked before it.
        tokens = (shape_in(v) for v in roles.inputs.values() if len(shape_in(v)) == 2)
        batch = sizes.simplest(next(tokens, fact.dims[max(fact.rank - 4, 0) :])[0])
        quotients = (exact_quotient(size, rows) for rows in (batch, fact.dims[0]))
        total += next((quotient for quotient in quotients if quotient is not None), size)
    return None if total == 0 else total


def _uncounted(
    figure: str, missed: Mapping[Node, str] | Mapping[Node | Graph, str]
) -> Iterator[Uncounted]:
    first = {reason: at for at, reason in reversed(list(missed.items()))}
    for reason, count in Counter(missed.values()).items():
        yield Uncounted(figure, reason, first[reason].location(), count)


def _notes(analysis: Analysis, counting: Counting, free: Iterable[Symbol]) -> Iterator[str]:
    for size in sorted(free):
        if size.kind is SizeKind.DATA and (origin := analysis.origin(size)):
            at = f", at {origin.at.label}" if isinstance(origin.at, Node) else ""
            yield f"`{size.name}` depends on data{at}: {origin.reason}"
    if counting.branches:
        branches = series((node.label for node in counting.branches), limit=2)
        yield f"data decides at {branches}, so the costlier branch is counted"
    if counting.other_work:
        yield f"the work of {series(counting.other_work)} is no matrix product, so it has no MACs"


def _detailed(cost: ModelCost, work: Work, held: list[Holding], example: ExampleSizes) -> ModelCost:
    parameters: Counter[Account] = Counter()
    stored: Counter[Account] = Counter()
    for holding in held:
        parameters[holding.account] += holding.parameters
        stored[holding.account] += holding.bytes
    weighed = Counter({account: example(count) for account, count in work.items()})
    all_work, all_bytes = max(weighed.total(), 1), max(stored.total(), 1)

    def portion(name: str, accounts: Collection[Account]) -> Portion:
        return Portion(
            name,
            sum(parameters[account] for account in accounts),
            sum(stored[account] for account in accounts),
            written(sum(work.get(account, 0) for account in accounts)),
            sum(weighed[account] for account in accounts),
        )

    # A module that has only a few constants for its shapes is no part of the picture.
    accounts = list(dict.fromkeys([*work, *(+parameters)]))
    by_module: dict[Module, list[Account]] = {}
    by_operator: dict[str, list[Account]] = {}
    for account in accounts:
        by_module.setdefault(account.module, []).append(account)
        by_operator.setdefault(account.op_type or "(unused)", []).append(account)
    weights = {
        module: sum(weighed[a] / all_work + stored[a] / all_bytes for a in own) / 2
        for module, own in by_module.items()
    }
    names = outline(weights, {m: sum(weighed[a] for a in own) for m, own in by_module.items()})
    modules = (portion(name, [a for m in names[name] for a in by_module[m]]) for name in names)
    operators = (portion(name, own) for name, own in by_operator.items())
    return replace(cost, modules=_ranked(modules), operators=_ranked(operators))


def _ranked(portions: Iterable[Portion]) -> tuple[Portion, ...]:
    return tuple(sorted(portions, key=lambda p: (-p.example_macs, -p.weight_bytes)))
