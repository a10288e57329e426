"""Follows each NaN and Inf forward from the node that made it, and tells a mask from a fault."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import numpy as np

from onnxdoctor.core.diagnostics import Operand, Related
from onnxdoctor.examination.judgement.evidence import operands_of
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model.arrays import Array, dtype_of, is_float, widened
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.runtime.stepping.parts import StepValue
from onnxdoctor.runtime.stepping.stepper import Step
from onnxdoctor.runtime.summary import (
    NAN,
    NEGATIVE,
    NON_FINITE_TESTS,
    POSITIVE,
    kinds_in,
    pieces,
    show,
)
from onnxdoctor.runtime.values import Value

MASK_FILL = -1e4  # the highest value that exporters use for a masked position


class NonFinite(NamedTuple):
    at: Node | Graph  # a graph for an input or an initializer
    value: str
    kind: str
    source: str = ""  # "input", "initializer" or "constant"; empty where it was computed
    is_mask: bool = False
    dtype: str | None = None
    sample: tuple[Any, ...] = ()  # the operands' elements that gave one such element
    operands: tuple[Operand, ...] = ()
    notes: tuple[Related, ...] = ()
    amount: int = 0  # how many such elements the value has


class NonFiniteTracker:
    """Tracks where each NaN and Inf comes from. Pass it every step of a node-by-node run.

    A node's operands are examined only if one of its results is not finite.
    """

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[StepValue, dict[str, NonFinite]] = WeakKeyDictionary()
        self._fixed: WeakSet[StepValue] = WeakSet()  # values computed from weights alone

    def observe(self, step: Step) -> list[NonFinite]:
        """Records a step, and returns the NaN and Inf that start at its node."""
        made = []
        if all(item.stored or item in self._fixed for item in step.operands if item):
            self._fixed.update(filter(None, step.results))
        for name, item in zip(step.node.outputs, step.results, strict=False):
            if item and not item.stored and not step.has_body:
                found = {kind: self._blame(step, name, item, kind) for kind in kinds_in(item.value)}
                self._known[item] = found
                made += [origin for origin in found.values() if origin.at is step.node]
        return made

    def of(self, item: StepValue, name: str, graph: Graph) -> dict[str, NonFinite]:
        """Returns the origin of each kind of non-finite element (NaN, Inf, -Inf) in a value."""
        if item not in self._known:
            kinds, inherited = kinds_in(item.value), {}
            for source in reversed(item.sources) if kinds else ():
                inherited.update(self.of(source, name, graph))
            self._known[item] = {k: inherited.get(k) or _given(item, name, graph, k) for k in kinds}
        return self._known[item]

    def _blame(self, step: Step, name: str, item: StepValue, kind: str) -> NonFinite:
        node, result = step.node, item.value
        arrays = _aligned(step, result)
        bad = (
            NON_FINITE_TESTS[kind](widened(result))
            if arrays and isinstance(result, np.ndarray)
            else None
        )
        suspects = list(self._suspects(step, kind, arrays, bad))
        if bad is not None:
            fresh = bad & np.logical_and.reduce([np.isfinite(array) for array in arrays])
            suspects, bad = ([], fresh) if fresh.any() else (suspects, bad)
        # For a NaN, blame an operand that was NaN already before one that was Inf. Masks come last.
        suspects.sort(key=lambda pair: (pair[0] != kind and kind == NAN, pair[1].is_mask))
        notes = step.within
        if suspects:
            had, origin = suspects[0]
            if not origin.is_mask:
                turned = Related(f"{node.label} turns the Inf into NaN", node.location())
                return (
                    origin._replace(notes=(*origin.notes, turned)) if kind == NAN != had else origin
                )
            traits = traits_of(node)
            is_arithmetic = traits.adds or (traits.multiplies and traits.elementwise)
            if kind != NAN and (traits.rearranges or (kind == NEGATIVE and is_arithmetic)):
                return origin
            mask = f"the {had} in its operand comes from `{origin.value}`, which looks like a mask"
            notes += (Related(mask, origin.at.location(origin.value)),)
        return NonFinite(
            node,
            name,
            kind,
            is_mask=kind != NAN
            and not suspects
            and _makes_mask(step, result, is_fixed=item in self._fixed),
            dtype=dtype_of(result) if isinstance(result, np.ndarray) else None,
            sample=() if bad is None else tuple(a.item(int(bad.argmax())) for a in arrays),
            operands=operands_of(step),
            notes=notes,
            amount=sum(
                int(NON_FINITE_TESTS[kind](p).sum()) for p in pieces(result) if p.dtype.kind == "f"
            ),
        )

    def _suspects(
        self, step: Step, kind: str, arrays: list[Array], bad: Array | None
    ) -> Iterator[tuple[str, NonFinite]]:
        """Yields each NaN or Inf in the operands that could explain `kind`, with its origin."""
        node, traits = step.node, traits_of(step.node)
        keeps_signs = traits.rearranges or (traits.adds and node.op_type != "Sub")
        for index, (name, operand) in enumerate(zip(node.reads, step.operands, strict=True)):
            for had, origin in self.of(operand, name, node.graph).items() if operand else ():
                flips = had != NAN and not keeps_signs
                cancels = kind == NAN and not traits.rearranges
                meets = bad is None or (bad & NON_FINITE_TESTS[had](arrays[index])).any()
                if (had == kind or flips or cancels) and meets:
                    yield had, origin


def _aligned(step: Step, result: Value) -> list[Array]:
    """Returns an elementwise node's operands broadcast to its result's shape; otherwise []."""
    values = (
        [item.value for item in step.operands if item] if traits_of(step.node).elementwise else []
    )
    real = [widened(v) for v in values if isinstance(v, np.ndarray) and v.dtype.kind not in "Oc"]
    if not isinstance(result, np.ndarray) or not real or len(real) != len(step.operands):
        return []
    try:
        arrays = [np.broadcast_to(array, result.shape) for array in real]
    except ValueError:  # the earliest opsets have other rules for broadcasting
        return []
    if step.node.op_type == "Where":
        condition, chosen, other = arrays
        return [condition, np.where(condition, chosen, 0), np.where(condition, 0, other)]
    return arrays


def _given(item: StepValue, name: str, graph: Graph, kind: str) -> NonFinite:
    is_mask = kind != NAN and len(_levels(item.value)) <= 2
    if isinstance(item.maker, Node):
        return NonFinite(item.maker, item.maker.outputs[0], kind, "constant", is_mask)
    owner = graph.model.main if item.maker == "input" else graph.resolve(name) or graph
    is_mask &= item.maker != "input" or kind == NEGATIVE
    return NonFinite(owner, item.name or name, kind, item.maker, is_mask)


def _levels(value: Value) -> set[float]:
    """Returns a value's distinct elements, but stops once it has found more than two."""
    found: set[float] = set()
    for piece in pieces(value):
        found.update(np.unique(piece)[:3].tolist())
        if len(found) > 2:
            break
    return found


def _makes_mask(step: Step, result: Value, *, is_fixed: bool) -> bool:
    """Whether the Inf that a node made is a deliberate mask.

    It is if it fills a constant, is the logarithm of a 0/1 mask or of a fixed prior, or comes from
    a very low mask value that overflows.
    """
    op_type = step.node.op_type
    if op_type in ("Constant", "ConstantOfShape"):
        return len(_levels(result)) <= 2
    if op_type == "Log":
        return _levels(result) == {0, -np.inf} or (is_fixed and kinds_in(result) == [NEGATIVE])
    for item in filter(None, step.operands) if op_type in ("Add", "Sum", "Cast") else ():
        if isinstance(item.value, np.ndarray) and is_float(item.value):
            levels = _levels(item.value)
            is_fill = levels - {min(levels)} == {0} or (op_type == "Cast" and item.stored)
            if min(levels) <= MASK_FILL and is_fill and POSITIVE not in kinds_in(result):
                return True
    return False


def formula(origin: NonFinite) -> str | None:
    """Returns the computation of one bad element, as in `Log(-0.5)`, if it is known."""
    if not origin.sample or not isinstance(origin.at, Node):
        return None
    return f"{origin.at.op_type}({', '.join(map(show, origin.sample))})"
