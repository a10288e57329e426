"""A model's cost by module and by operator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace

from onnxdoctor.core.cost import ModelCost, Portion
from onnxdoctor.inference.cost.amounts import written
from onnxdoctor.inference.cost.examples import ExampleSizes
from onnxdoctor.inference.cost.macs import Owner, Work
from onnxdoctor.inference.cost.modules import Module, outline
from onnxdoctor.inference.cost.weights import StoredWeight


def with_breakdown(
    cost: ModelCost, work: Work, weights: list[StoredWeight], example: ExampleSizes
) -> ModelCost:
    parameters: Counter[Owner] = Counter()
    stored: Counter[Owner] = Counter()
    for weight in weights:
        parameters[weight.owner] += weight.parameters
        stored[weight.owner] += weight.bytes
    macs = Counter({owner: example(count) for owner, count in work.items()})
    all_work, all_bytes = max(macs.total(), 1), max(stored.total(), 1)

    def portion(name: str, owners: Collection[Owner]) -> Portion:
        return Portion(
            name,
            sum(parameters[owner] for owner in owners),
            sum(stored[owner] for owner in owners),
            written(sum(work.get(owner, 0) for owner in owners)),
            sum(macs[owner] for owner in owners),
        )

    # A module that has only a few constants for its shapes is no part of the picture.
    owners = list(dict.fromkeys([*work, *(+parameters)]))
    by_module: dict[Module, list[Owner]] = {}
    by_operator: dict[str, list[Owner]] = {}
    for owner in owners:
        by_module.setdefault(owner.module, []).append(owner)
        by_operator.setdefault(owner.op_type or "(unused)", []).append(owner)
    shares = {
        module: sum(macs[o] / all_work + stored[o] / all_bytes for o in own) / 2
        for module, own in by_module.items()
    }
    names = outline(shares, {m: sum(macs[o] for o in own) for m, own in by_module.items()})
    modules = (portion(name, [o for m in names[name] for o in by_module[m]]) for name in names)
    operators = (portion(name, own) for name, own in by_operator.items())
    return replace(cost, modules=_ranked(modules), operators=_ranked(operators))


def _ranked(portions: Iterable[Portion]) -> tuple[Portion, ...]:
    return tuple(sorted(portions, key=lambda p: (-p.example_macs, -p.weight_bytes)))
