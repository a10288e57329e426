"""Finds the numbers that a node computes with, such as a divisor, and their possible formulas.

These numbers change values but no shapes, so inference cannot tell whether they were traced.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, islice
from math import isclose, isfinite, sqrt

from onnxdoctor.inference import facts
from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import dtype_in, elements_in, names_in, shape_in
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.values import Value
from onnxdoctor.lint.cures.sizes.example import Edit, sizes_in
from onnxdoctor.lint.cures.sizes.formulas import MAX_FACTOR, Formulas, Real, reals
from onnxdoctor.lint.cures.sizes.numbers import OPEN_END
from onnxdoctor.lint.cures.sizes.sites import Site
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.build import Axes, Builder
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim, Expr, exact_quotient, floordiv, symbol

MAX_ELEMENTS = 8  # the longest input that is examined, such as [width, height, width, height]
NEARBY = 16  # how many values upstream of a node are searched for sizes that its numbers came from
# For operators that are not elementwise, the positions of the inputs that hold such numbers.
_OTHER_OPERANDS = {
    "Expand": (0,),
    "Range": (0, 2),
    "Trilu": (1,),
    "Pad": (2,),
    "Loop": (0,),
    "Clip": (1, 2),
    "Concat": range(64),
}
_ROLES = {"Mul": "factor", "Div": "divisor", "Add": "term", "Sub": "term"}
_GELU = (0.5, 1.0, sqrt(2), sqrt(0.5), 3.0)


def operands(visit: Visit) -> Iterator[tuple[int, Value, float]]:
    """Yields each number that a node computes with, after its input's position and value.

    Numbers that a well-known formula explains, such as those of GELU, are left out.
    """
    node, results = visit.node, visit.results
    places = _OTHER_OPERANDS.get(node.op_type, ())
    if not (places or traits_of(node).elementwise) or is_quantised(node) or visit.is_random:
        return
    if not results or elements_in(results[0]):  # a constant result is examined where it is used
        return
    for position, value in enumerate(visit.operands):
        elements = elements_in(value) if position in places or not places else ()
        if value and dtype_in(value) != "bool" and len(elements) <= MAX_ELEMENTS:
            for number in dict.fromkeys(e for e in elements if isinstance(e, int | float)):
                is_plain = number and isfinite(number) and abs(number) < OPEN_END
                if is_plain and not _is_idiom(visit, position, number):
                    yield position, value, number


def sites(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    node = visit.node
    for position, value, number in operands(visit):
        is_whole = dtype_in(value) not in dtypes.FLOATS
        found = {
            str(real): Edit(
                node, {real.dim: real.size}, partial(_put, position, value, number, real)
            )
            for real in readings(visit, number, formulas)
            if not is_whole or (real.power == 1 and real.factor == int(real.factor))
        }
        role = _ROLES.get(node.op_type, "number")
        yield Site(node, (position, number), f"the {role} {number:.6g}", found)


def readings(visit: Visit, number: float, formulas: Formulas) -> Iterator[Real]:
    """Yields the formulas of the example's sizes that give this number."""
    example, lengths = formulas.example, formulas.lengths
    before = [value for value in _nearby(visit) if value.from_data or names_in(shape_in(value))]
    met = {dim: None for value in before for dim in sizes_in(value)}
    factors = {2, *(dim for dim in met if isinstance(dim, int) and dim > 1)}
    factors |= {*range(3, MAX_FACTOR)} if abs(number) > MAX_FACTOR else set()
    is_scaling, has = visit.node.op_type in ("Mul", "Div"), names_in(sizes_in(visit.results[0]))
    batches = [symbol(name) for name in example.sizes if name in formulas.batch]
    bases: dict[Dim, set[int] | None] = dict.fromkeys(lengths, factors)
    derived = [*(a * b for a, b in combinations(lengths, 2)), *_reduced(before)]
    for length in lengths:
        derived += (length - 1, length + 1, length * length, length * (length - 1))
        bases |= {} if abs(number) in (2, 0.5) else {floordiv(length, 2): None}
        derived += (length * batch for batch in batches if not names_in([batch]) & has)
    own = (dim for dim in met if isinstance(dim, Expr) and not names_in([dim]) & {*formulas.batch})
    bases |= {dim: set() for dim in (*derived, *own) if dim not in lengths}
    bases |= {batch: None for batch in batches if is_scaling and batch not in bases}
    for dim, allowed in bases.items():
        is_plain = dim in lengths or dim in batches
        # Healthy models multiply by 1 too, so a 1 is read as the batch size only if the result has
        # no batch axis left, as after a sum over the rows.
        may_be_one = is_plain and is_scaling and (dim in lengths or not names_in([dim]) & has)
        for size in example.values_of(dim):
            if size > 1:
                yield from reals(number, dim, size, allowed)
            elif (
                size == abs(number) == 1
                and (may_be_one or visit.node.op_type == "Div")
                and is_plain
            ):
                yield from reals(number, dim, size, None)


def _nearby(visit: Visit) -> list[Value]:
    return [*islice(visit.results[0].ancestry(), NEARBY)] if visit.results[0] else []


def _reduced(values: Sequence[Value]) -> Iterator[Dim]:
    """Yields, for each reduction among these values, the number of elements behind one result."""
    for value in values:
        if getattr(value.maker, "op_type", "").startswith("Reduce") and value.sources:
            old, new = (facts.product(sizes_in(v)) for v in (value.sources[0], value))
            if isinstance(count := exact_quotient(old, new), Expr):
                yield count


def _is_idiom(visit: Visit, position: int, number: float) -> bool:
    """Returns whether a number belongs to GELU, a small power, or attention's scale.

    Attention's scale follows from the size of a head, which does not depend on the inputs.
    """
    node = visit.node
    if node.op_type == "Pow" and position == 1 and abs(number) <= 3:
        return True
    readers = [n for name in node.outputs for n, _ in node.graph.readers.get(name, ())]
    after = [v for n in readers if n.outputs and (v := visit.scope.lookup(n.outputs[0]))]
    makers = (
        v.maker for value in (*after, *_nearby(visit)[:1]) for v in islice(value.ancestry(), 8)
    )
    near = {maker.op_type: maker for maker in reversed([*makers]) if isinstance(maker, Node)}
    if {"Erf", "Tanh"} & near.keys() and any(isclose(number, n, rel_tol=1e-3) for n in _GELU):
        return True
    if node.op_type not in ("Mul", "Div") or not {"MatMul", "Einsum"} & near.keys():
        return False
    heads = {d for value in _nearby(visit)[:6] for d in shape_in(value)[-2:] if isinstance(d, int)}
    powers = (0.5,) if node.op_type == "Div" else (-0.5, -0.25)
    return any(isclose(number, d**p, rel_tol=1e-3) for d in heads if d > 1 for p in powers)


def _put(
    position: int, value: Value, number: float, real: Real, node: Node, draft: Draft, axes: Axes
) -> None:
    new, proto, shape = (
        draft.before(node),
        draft.node(node),
        [d for d in shape_in(value) if isinstance(d, int)],
    )
    made, elements = _computed(new, real, dtype_in(value), axes), elements_in(value)
    if len(elements) == 1:
        proto.input[position] = new.reshape(made, *shape)
    else:
        places = new.cast(new.constant("int64", shape, [e == number for e in elements]), "bool")
        proto.input[position] = new.op("Where", places, made, proto.input[position])


def _computed(new: Builder, real: Real, dtype: str, axes: Axes) -> str:
    if dtype not in dtypes.FLOATS:
        return new.cast(new.size(real.dim * int(real.factor), axes), dtype)
    wide = "float64" if dtype == "float64" else "float32"
    made = new.cast(new.size(real.dim, axes), wide)
    made = made if abs(real.power) == 1 else new.op("Sqrt" if real.power else "Log", made)
    if real.is_exponent:
        made = new.op("Pow", new.scalar(wide, real.factor), made)
    elif real.power < 0 or real.factor != 1:
        made = new.op("Div" if real.power < 0 else "Mul", new.scalar(wide, real.factor), made)
    return made if dtype == wide else new.cast(made, dtype)
