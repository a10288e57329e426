"""Follows each NaN and Inf forward from where it was made, and tells a mask from a fault."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from onnxdoctor.diagnostics import Operand, Related
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.runtime.parts import Held
from onnxdoctor.runtime.stepping import Step
from onnxdoctor.runtime.summary import pieces, show
from onnxdoctor.runtime.values import Array, Value, dtype_of, is_float, widened
from onnxdoctor.runtime.watch.evidence import operands_of

NAN, POSITIVE, NEGATIVE = "NaN", "Inf", "-Inf"
_TESTS: dict[str, Callable[[Array], Array]] = {
    NAN: np.isnan,
    POSITIVE: np.isposinf,
    NEGATIVE: np.isneginf,
}
MASK_FILL = -1e4  # the mildest that exporters use

_ARITHMETIC = {"Add", "Sub", "Mul", "Div", "Sum", "Mean", "LogSoftmax"}
_ELEMENTWISE = (_ARITHMETIC - {"LogSoftmax"}) | {
    *("Where", "Max", "Min", "Pow", "Mod", "Exp", "Log", "Sqrt", "Reciprocal", "Cast", "Neg"),
    *("Acos", "Asin", "Acosh", "Atanh", "Sinh", "Cosh"),
}
_MOVING = {
    *("Where", "Max", "Min", "Clip", "Cast", "CastLike", "Identity", "ConstantOfShape", "Trilu"),
    *("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Expand", "Tile", "Concat", "Pad"),
    *("Slice", "Split", "Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"),
    *("TopK", "ReduceMax", "ReduceMin", "SequenceConstruct", "SequenceInsert", "SequenceAt"),
}
_KEEPING_SIGNS = _MOVING | {"Add", "Sum", "Mean"}


class Origin(NamedTuple):
    at: Node | Graph  # a graph for an input or an initializer
    value: str
    kind: str
    source: str = ""  # "input", "initializer" or "constant"; empty where it was computed
    is_mask: bool = False
    dtype: str | None = None
    sample: tuple[Any, ...] = ()  # the operands of one bad element
    operands: tuple[Operand, ...] = ()
    notes: tuple[Related, ...] = ()


def kinds_in(value: Value) -> list[str]:
    found: set[str] = set()
    for piece in pieces(value):
        if piece.dtype.kind == "f" and not np.isfinite(piece).all():
            found.update(kind for kind, test in _TESTS.items() if test(piece).any())
    return [kind for kind in _TESTS if kind in found]


class Origins:
    """Feed it every step of a walk. An operand is looked at only when a result is not finite."""

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[Held, dict[str, Origin]] = WeakKeyDictionary()

    def observe(self, step: Step) -> list[Origin]:
        """Gives the origins that are at this step."""
        made = []
        for name, held in zip(step.node.outputs, step.results, strict=False):
            if held and not held.stored and not step.has_body:
                found = {kind: self._blame(step, name, held, kind) for kind in kinds_in(held.value)}
                self._known[held] = found
                made += [origin for origin in found.values() if origin.at is step.node]
        return made

    def of(self, held: Held, name: str, graph: Graph) -> dict[str, Origin]:
        """For each kind of non-finite element in a value, where it comes from."""
        if held not in self._known:
            kinds, inherited = kinds_in(held.value), {}
            for source in reversed(held.sources) if kinds else ():
                inherited.update(self.of(source, name, graph))
            self._known[held] = {k: inherited.get(k) or _given(held, name, graph, k) for k in kinds}
        return self._known[held]

    def _blame(self, step: Step, name: str, held: Held, kind: str) -> Origin:
        node, result = step.node, held.value
        arrays = _aligned(step, result)
        bad = _TESTS[kind](widened(result)) if arrays and isinstance(result, np.ndarray) else None
        suspects = list(self._suspects(step, kind, arrays, bad))
        if bad is not None:
            fresh = bad & np.logical_and.reduce([np.isfinite(array) for array in arrays])
            suspects, bad = ([], fresh) if fresh.any() else (suspects, bad)
        # An Inf is not to blame for a NaN that another operand had already.
        suspects.sort(key=lambda pair: (pair[0] != kind and kind == NAN, pair[1].is_mask))
        notes = step.within
        if suspects:
            had, origin = suspects[0]
            if not origin.is_mask:
                turned = Related(f"{node.label} turns the Inf into NaN", node.location())
                return (
                    origin._replace(notes=(*origin.notes, turned)) if kind == NAN != had else origin
                )
            keeps = _MOVING | _ARITHMETIC if kind == NEGATIVE else _MOVING
            if kind != NAN and node.op_type in keeps:
                return origin
            mask = f"the {had} in its operand comes from `{origin.value}`, which looks like a mask"
            notes += (Related(mask, origin.at.location(origin.value)),)
        return Origin(
            node,
            name,
            kind,
            is_mask=kind != NAN and not suspects and _makes_mask(step, result),
            dtype=dtype_of(result) if isinstance(result, np.ndarray) else None,
            sample=() if bad is None else tuple(a.item(int(bad.argmax())) for a in arrays),
            operands=operands_of(step),
            notes=notes,
        )

    def _suspects(
        self, step: Step, kind: str, arrays: list[Array], bad: Array | None
    ) -> Iterator[tuple[str, Origin]]:
        """What the operands hold that can explain a result of this kind."""
        node = step.node
        for index, (name, operand) in enumerate(zip(node.reads, step.operands, strict=True)):
            for had, origin in self.of(operand, name, node.graph).items() if operand else ():
                flips = had != NAN and node.op_type not in _KEEPING_SIGNS
                cancels = kind == NAN and node.op_type not in _MOVING
                meets = bad is None or (bad & _TESTS[had](arrays[index])).any()
                if (had == kind or flips or cancels) and meets:
                    yield had, origin


def _aligned(step: Step, result: Value) -> list[Array]:
    """The operands in the result's shape, where each element comes from those in its place."""
    values = (
        [held.value for held in step.operands if held] if step.node.op_type in _ELEMENTWISE else []
    )
    real = [widened(v) for v in values if isinstance(v, np.ndarray) and v.dtype.kind not in "Oc"]
    if not isinstance(result, np.ndarray) or not real or len(real) != len(step.operands):
        return []
    try:
        arrays = [np.broadcast_to(array, result.shape) for array in real]
    except ValueError:  # the first opsets broadcast otherwise
        return []
    if step.node.op_type == "Where":
        condition, chosen, other = arrays
        return [condition, np.where(condition, chosen, 0), np.where(condition, 0, other)]
    return arrays


def _given(held: Held, name: str, graph: Graph, kind: str) -> Origin:
    is_mask = kind != NAN and len(_levels(held.value)) <= 2
    if isinstance(held.maker, Node):
        return Origin(held.maker, held.maker.outputs[0], kind, "constant", is_mask)
    owner = graph.model.main if held.maker == "input" else graph.resolve(name) or graph
    is_mask &= held.maker != "input" or kind == NEGATIVE
    return Origin(owner, held.name or name, kind, held.maker, is_mask)


def _levels(value: Value) -> set[float]:
    """The distinct elements, as far as it takes to see that they are more than two."""
    found: set[float] = set()
    for piece in pieces(value):
        found.update(np.unique(piece)[:3].tolist())
        if len(found) > 2:
            break
    return found


def _makes_mask(step: Step, result: Value) -> bool:
    """Whether an Inf is a fill, the logarithm of a 0/1 mask, or a finite mask that overflows."""
    op_type = step.node.op_type
    if op_type in ("Constant", "ConstantOfShape"):
        return len(_levels(result)) <= 2
    if op_type == "Log":
        return _levels(result) == {0, -np.inf}
    for held in filter(None, step.operands) if op_type in ("Add", "Sum", "Cast") else ():
        if isinstance(held.value, np.ndarray) and is_float(held.value):
            levels = _levels(held.value)
            is_fill = levels - {min(levels)} == {0} or (op_type == "Cast" and held.stored)
            if min(levels) <= MASK_FILL and is_fill and POSITIVE not in kinds_in(result):
                return True
    return False


def formula(origin: Origin) -> str | None:
    """As in `Log(-0.5)`."""
    if not origin.sample or not isinstance(origin.at, Node):
        return None
    return f"{origin.at.op_type}({', '.join(map(show, origin.sample))})"
