"""Aligns two whole models: their interfaces, graphs, subgraphs and functions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from onnxdoctor.core.valuetypes import TensorType, unshaped
from onnxdoctor.diff.flow import Flow, Op
from onnxdoctor.diff.matching import match
from onnxdoctor.diff.pairing import link, pair_up
from onnxdoctor.model.graph import FunctionKey, Graph, Model
from onnxdoctor.model.types import declared_types

Item = TypeVar("Item", bound=Hashable)


@dataclass
class Alignment:
    """The result of aligning two models. Each matched operation has its `partner` set."""

    a: Flow
    b: Flow
    functions: list[tuple[Flow | None, Flow | None]]
    graphs: list[tuple[Flow, Flow]]  # every pair of matched graphs, the main graphs first

    @property
    def models(self) -> tuple[Model, Model]:
        return self.a.graph.model, self.b.graph.model

    @cached_property
    def pairs(self) -> list[tuple[Op, Op]]:
        """The matched pairs of nodes and of graph outputs, in all graphs."""
        ops = (op for flow, _ in self.graphs for op in (*flow.ops, *flow.outputs))
        return [(op, op.partner) for op in ops if op.partner]

    def flows(self, side: int) -> Iterator[Flow]:
        for roots in ((self.a, self.b), *self.functions):
            if root := roots[side]:
                yield from root.walk()


def align(a: Model, b: Model) -> Alignment:
    fed = {*a.main.required_inputs, *b.main.required_inputs}
    same = dict(_pair_functions(a, b))
    aliases = {theirs: ours for ours, theirs in same.items()}
    ours, theirs = Flow(a.main, {}, fed=fed), Flow(b.main, aliases, fed=fed)
    _link_interface(ours.inputs, theirs.inputs, "input")
    _link_interface(ours.outputs, theirs.outputs, "output")
    found = Alignment(ours, theirs, [], [*_match(ours, theirs)])
    for key, body in a.functions.items():
        old, new = Flow(body, {}), Flow(b.functions[same[key]], aliases) if key in same else None
        found.functions.append((old, new))
        if new:
            found.graphs += _match_by_position(old, new)
    found.functions += [
        (None, Flow(g, aliases)) for k, g in b.functions.items() if k not in aliases
    ]
    return found


def pair_by(
    ours: Sequence[Item], theirs: Sequence[Item], *keys: Callable[[Item], Hashable]
) -> Iterator[tuple[Item, Item]]:
    """Pairs items by the first key, then those that are left by the second key, and so on.

    Items that share a key are paired in order.
    """
    for key in keys:
        keyed = ([(key(item), item) for item in items] for items in (ours, theirs))
        found = dict(pair_up(*keyed, in_order=True))
        yield from found.items()
        taken = set(found.values())
        ours, theirs = [x for x in ours if x not in found], [y for y in theirs if y not in taken]


def _link_interface(ours: list[Op], theirs: list[Op], role: str) -> None:
    """Links the inputs, or the outputs, of two models.

    They are linked by name first. One that is left counts as renamed if the other model has one
    with the same type and like neighbours, or else with the same type and shape.
    """
    if not ours or not theirs:
        return
    types = {op.flow: declared_types(op.flow.graph, role) for op in (ours[0], theirs[0])}

    def typed(op: Op) -> Hashable:
        kind = types[op.flow][op.name]
        sizes = kind.shape if isinstance(kind, TensorType) else None
        return unshaped(kind), sizes and tuple(s if isinstance(s, int) else None for s in sizes)

    def surroundings(op: Op) -> Hashable:
        after = {(use.reader.label, use.slot) for use in op.flow.readers.get(op, ())}
        before = {(ref.op.label, ref.slot) for _, ref in op.sources()}
        return unshaped(types[op.flow][op.name]), frozenset(after | before)

    for pair in pair_by(ours, theirs, lambda op: op.name, surroundings, typed):
        link(*pair)


def _pair_functions(a: Model, b: Model) -> Iterator[tuple[FunctionKey, FunctionKey]]:
    """Pairs the functions of two models by name, and the renamed ones by their bodies."""
    keys = {body: key for model in (a, b) for key, body in model.functions.items()}
    anonymous = dict.fromkeys(keys.values(), ("", "", ""))

    def operators(body: Graph) -> Hashable:
        called = sorted(anonymous.get(node.key, node.key) for node in body.nodes)
        return len(body.inputs), len(body.outputs), *called

    bodies = [*a.functions.values()], [*b.functions.values()]
    for ours, theirs in pair_by(*bodies, keys.get, lambda g: Flow(g, anonymous).digest, operators):
        yield keys[ours], keys[theirs]


def _match_by_position(a: Flow, b: Flow) -> Iterator[tuple[Flow, Flow]]:
    for ours, theirs in ((a.inputs, b.inputs), (a.outputs, b.outputs)):
        keys = [] if len(ours) == len(theirs) else [lambda op: op.name]
        for pair in pair_by(ours, theirs, *keys, lambda _: None):
            link(*pair)
    return _match(a, b)


def _match(a: Flow, b: Flow) -> Iterator[tuple[Flow, Flow]]:
    for name in () if a.outer else a.undefined.keys() & b.undefined.keys():
        link(a.undefined[name], b.undefined[name])
    match(a, b)
    yield a, b
    for op in a.ops:
        for role, body in op.bodies.items():
            if op.partner and role in op.partner.bodies:
                yield from _match_by_position(body, op.partner.bodies[role])
