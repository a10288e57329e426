"""Finds and edits the input that gives a tensor the example's size: a shape, a limit or a table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby, islice

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import elements_in, names_in, plain_symbol
from onnxdoctor.inference.blame import Baked
from onnxdoctor.inference.facts import Fact, Tensor
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.values import Value
from onnxdoctor.lint.cures.sizes import tables
from onnxdoctor.lint.cures.sizes.example import Edit, TracedSizes, by_name, sizes_in
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants
from onnxdoctor.model.graph import Node
from onnxdoctor.rewrite.build import Axes
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.symbolic import Dim, Expr, total

MAX_SEARCHED = 48  # the most inputs that are examined upstream of the failing node
OPEN_END = 2**31 - 1  # a Slice's end of this or more means "to the end of the axis"
# For each operator, the position of the input that sets the size of its result.
SIZING = {
    "Expand": 1,
    "ConstantOfShape": 0,
    "Tile": 1,
    "Range": 1,
    "Slice": 2,
    "Resize": 3,
    "Reshape": 1,
}


def edits(subject: Subject, baked: Baked, example: TracedSizes) -> Iterator[Edit]:
    analysis = subject.analysis.proven
    visits = [analysis.visit(n) for n in (baked.failing, *(baked.holder or ())[:1])]
    met = (dim for visit in visits for value in visit.operands for dim in sizes_in(value))
    plain = (by_name(axis.symbol.dim) for axis in subject.roles.axes)
    # A node that sets a size most likely needs a plain size of the model's inputs. Any other node
    # most likely needs a size that its other inputs have.
    sets = baked.failing.op_type in SIZING
    formulas = [
        dim
        for dim in dict.fromkeys([*plain, *met] if sets else [*met, *plain])
        if names_in([dim]) & baked.sizes
    ]
    # The axis that a Gather reads has the batch only as a factor, so plain sizes are tried first.
    if baked.failing.op_type == "Gather":
        formulas.sort(key=lambda dim: plain_symbol(dim) is None)
    yield from _rest_of_split(visits[0])
    for node, at, value in _fixed_operands(visits, baked.sizes):
        if node.graph.root.is_function:  # a function cannot read the model's inputs
            continue
        is_sizing = _sets_size(node, at)
        elements = getattr(value.fact, "elements", None) or ()
        data = analysis.visit(node).operands[0]
        if is_sizing and not (node.op_type == "Reshape" and data and data.from_data):
            for places, number in _alike(elements):
                for dim in formulas:
                    changes = dict.fromkeys(places, dim)
                    put = partial(put_elements, at, elements, changes, fact=value.fact)
                    yield Edit(node, {dim: number}, put)
        elif not is_sizing and holds_elements(node, at):
            yield from tables.edits(node, at, formulas, subject.roles.batch)


def _fixed_operands(
    visits: Sequence[Visit], sizes: frozenset[str]
) -> list[tuple[Node, int, Value]]:
    """Returns the inputs that depend on no data, at these nodes and upstream of them.

    The search stops at data that has the dynamic sizes. Inputs that set a size come first.
    """
    waiting = [(v.node, at, value) for v in visits for at, value in enumerate(v.operands)]
    found = {}
    for node, at, value in islice(waiting, MAX_SEARCHED):
        if (
            value is None
            or (node, at) in found
            or (value.from_data and names_in(sizes_in(value)) & sizes)
        ):
            continue
        found[node, at] = node, at, value
        if (
            isinstance(maker := value.maker, Node)
            and maker.op_type != "Shape"
            and not _sets_size(node, at)
        ):
            waiting += ((maker, n, source) for n, source in enumerate(value.sources))
    fixed = (use for use in found.values() if not use[2].from_data)
    return sorted(fixed, key=lambda use: not _sets_size(*use[:2]))


def _sets_size(node: Node, position: int) -> bool:
    return SIZING.get(node.op_type) == position and not node.domain


def holds_elements(node: Node, position: int) -> bool:
    """Returns whether a node's input holds data, as opposed to settings such as axes or pads."""
    traits = traits_of(node)
    if node.op_type.startswith("Gather") or traits.elementwise:
        return True
    return position in traits.moves if traits.moves else not position or traits.multiplies


def _alike(elements: Sequence[object]) -> Iterator[tuple[list[int], int]]:
    """Yields each number with all the indices that hold it, and then with each index alone."""
    for number in dict.fromkeys(e for e in elements if isinstance(e, int) and 0 < e < OPEN_END):
        places = [at for at, element in enumerate(elements) if element == number]
        yield places, number
        yield from (([at], number) for at in places if len(places) > 1)


def _rest_of_split(visit: Visit) -> Iterator[Edit]:
    """Yields an edit that makes the last part of a Split whatever the others leave.

    There is none for equal parts with a last one that is no longer. Those come from `split(size)`,
    where the number of parts depends on the axis.
    """
    node, shape = visit.node, sizes_in(visit.operands[0])
    if node.op_type != "Split" or len(node.inputs) != 2 or not shape:
        return
    *others, last = parts = [*elements_in(visit.operands[1])] or [None]
    known = [by_name(part) for part in others if isinstance(part, int | Expr)]
    if not isinstance(last, int) or len(known) != len(others):
        return
    size = known[0] if len(known) > 1 and len({*known}) == 1 else 0
    if not isinstance(size, int) or size < last:
        rest = shape[node.setting("axis", 0)] - total(known)
        yield Edit(node, {rest: last}, partial(put_elements, 1, parts, {len(others): rest}))


def put_elements(
    position: int,
    elements: Sequence[object],
    changes: Mapping[int, Dim],
    node: Node,
    draft: Draft,
    axes: Axes,
    fact: Fact | None = None,
) -> None:
    """Replaces some elements of a node's input by formulas, which `changes` gives by index.

    `fact` describes the old input, in case it is not a vector of int64.
    """
    new, pieces = draft.before(node), []
    # A computed element stays computed: inference may see a number there only because another size
    # is still traced.
    is_stored = constants.named(node.graph, node.inputs[position]) is not None
    wanted = [changes.get(at, e if is_stored else None) for at, e in enumerate(elements)]
    for is_number, run in groupby(enumerate(wanted), key=lambda pair: isinstance(pair[1], int)):
        places, items = zip(*run, strict=True)
        if is_number:
            pieces.append(new.ints(*items))
        else:
            old = node.inputs[position]
            pieces += (
                new.size(changes[at], axes) if at in changes else new.take(old, at) for at in places
            )
    vector = new.join(pieces)
    if isinstance(fact, Tensor):
        vector = new.reshape(vector) if fact.shape == () else vector
        vector = vector if fact.dtype == "int64" else new.cast(vector, str(fact.dtype))
    draft.node(node).input[position] = vector
