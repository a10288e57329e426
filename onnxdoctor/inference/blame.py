"""From a node that needs a size to be a certain number, back to the node that holds the number."""

from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto
from itertools import islice
from math import inf
from typing import NamedTuple

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import elements_in, names_in, plain_symbol, shape_in
from onnxdoctor.inference.describe import show_all
from onnxdoctor.inference.facts import Shape
from onnxdoctor.inference.values import Value
from onnxdoctor.model.constants import is_constant
from onnxdoctor.model.graph import Node
from onnxdoctor.symbolic import Expr, exact_quotient, substitute, symbols_of, upper

MAX_SEARCHED = 400  # values


class Held(Enum):
    """How a node holds a number."""

    NUMBER = auto()  # as an element of a shape or of a limit
    INDEX = auto()  # as the position that a Gather takes
    SHAPE = auto()  # as the size of a tensor
    TABLE = auto()  # as the size of a stored tensor that is cut to fit, so a limit on purpose


class Holder(NamedTuple):
    node: Node
    constant: Value  # the operand that has the number, in its elements or in its shape
    what: str  # as in "the target [1, -1]"
    held: Held = Held.NUMBER

    @property
    def is_table(self) -> bool:
        return self.held is Held.TABLE


class Baked(NamedTuple):
    sizes: frozenset[str]
    failing: Node  # at any other size; or else the holder's node
    holder: Holder | None


def holder_of(visit: Visit, sizes: Collection[str]) -> Holder | None:
    """`sizes` are those that the node cannot take freely."""
    own = _at(visit.node, visit.operands, shape_in(next(iter(visit.results), None)), sizes)
    operands = [value for value in visit.operands if value]
    if earlier := next(filter(None, (holder_before(value, sizes) for value in operands)), None):
        return earlier
    if own:
        return own
    # No node on the way changed the size, so this one meets it with an operand of fixed shape.
    fixed = [
        value for value in operands if shape_in(value) and not names_in(shape_in(value)) & {*sizes}
    ]
    for value in sorted(fixed, key=lambda value: value.from_data):
        return _first_of_its_shape(visit.node, value)
    return None


def holder_before(value: Value, sizes: Collection[str]) -> Holder | None:
    """The earliest node that put a number in the place of a size, on the way to this value."""
    found, waiting = None, [value]
    for current in islice(waiting, MAX_SEARCHED):
        shape = shape_in(current)
        is_intact = {*sizes} <= {symbol.name for symbol in map(plain_symbol, shape) if symbol}
        if isinstance(current.maker, Node) and shape and not is_intact:
            found = _at(current.maker, current.sources, shape, sizes) or found
            waiting += (
                s
                for s in current.sources
                if s
                and s not in waiting
                and len(shape_in(s)) > 0
                and (s.from_data or names_in(shape_in(s)))
            )
    return found


def swallowed(data: Value | None, target: Value | None, result: Shape) -> tuple[str, int] | None:
    """For a Reshape: a size that its target has as a number, so that its -1 takes up the rest."""
    old, wanted = shape_in(data), elements_in(target)
    if -1 not in wanted or len(wanted) != len(result) or len(wanted) < 2:
        return None
    for axis, (size, number) in enumerate(zip(old[:2], wanted, strict=False)):
        symbols = symbols_of([size])
        if (
            isinstance(number, int)
            and number > 0
            and len(symbols) == 1
            and wanted.index(-1) != axis
        ):
            (symbol,) = symbols
            unit = exact_quotient(size, symbol.dim)
            if (
                isinstance(unit, int)
                and number % unit == 0
                and names_in([result[wanted.index(-1)]]) >= {symbol.name}
            ):
                is_aligned = axis == 0 or substitute(result[0], {symbol: number // unit}) == old[0]
                return (symbol.name, number // unit) if is_aligned else None
    return None


def _shown(elements: Iterable[object]) -> str:
    return show_all(e if isinstance(e, int | Expr) else None for e in elements)


def _at(
    node: Node, operands: Sequence[Value | None], result: Shape, sizes: Collection[str]
) -> Holder | None:
    data, rest = next(iter(operands), None), [*operands[1:], None, None, None, None]
    had = names_in(shape_in(data)) & {*sizes}
    if node.op_type == "Slice" and data and (end := rest[1]):
        numbers = elements_in(end)
        if not had and names_in(e for e in numbers if isinstance(e, Expr)) & {*sizes}:
            return Holder(
                node, data, f"the table `{data.name}` {show_all(shape_in(data))}", Held.TABLE
            )
        cut = (
            new
            for old, new in zip(shape_in(data), result, strict=False)
            if old != new and names_in([old]) & had
        )
        if any(isinstance(e, int) and 1 < e < 2**31 - 1 for e in numbers) and any(
            upper(dim) < inf for dim in cut
        ):
            return Holder(node, end, f"the end {_shown(numbers)}")
    shaper = {"Reshape": rest[0], "Expand": rest[0], "Resize": rest[2]}.get(node.op_type)
    numbers = elements_in(shaper)
    if shaper and had and numbers:
        taken = swallowed(data, shaper, result) if node.op_type == "Reshape" else None
        if (taken and taken[0] in had) or had - names_in(result):
            return Holder(node, shaper, f"the target {_shown(numbers)}")
    return None


def _first_of_its_shape(reader: Node, value: Value) -> Holder:
    """Back through the nodes that keep its sizes, to the one that reads or makes it first."""
    sizes = set(shape_in(value)) - {1}
    while isinstance(value.maker, Node) and not is_constant(value.maker):
        alike = (
            s
            for s in value.sources
            if s and len(shape_in(s)) and sizes <= set(shape_in(s)) and sizes
        )
        if value.from_data or (source := next(alike, None)) is None:
            reader = reader if value.from_data else value.maker
            break
        reader, value = value.maker, source
    return Holder(reader, value, f"`{value.name}` {show_all(shape_in(value))}", Held.SHAPE)
