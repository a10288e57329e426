"""Finds the operand that gives a tensor the example's size: a shape, a limit, or the tensor."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby, islice

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import names_in, plain_symbol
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
from onnxdoctor.symbolic import Dim

MAX_SEARCHED = 48  # operands
# For each operator, the operand that sizes its result.
_SIZING = {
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
    # A node that meets the number needs the size that it meets. One that sets it, a plain one.
    sets = baked.failing.op_type in _SIZING
    formulas = [
        dim
        for dim in dict.fromkeys([*plain, *met] if sets else [*met, *plain])
        if names_in([dim]) & baked.sizes
    ]
    if baked.failing.op_type == "Gather":  # it meets the batch as a factor of its axis
        formulas.sort(key=lambda dim: plain_symbol(dim) is None)
    yield from _last_position(visits[-1], example)
    for node, at, value in _fixed_operands(visits, baked.sizes):
        if node.graph.root.is_function:  # it cannot see the model's inputs
            continue
        is_sizing = _sizes(node, at)
        elements = getattr(value.fact, "elements", None) or ()
        data = analysis.visit(node).operands[0]
        if is_sizing and not (node.op_type == "Reshape" and data and data.from_data):
            for places, number in _alike(elements):
                for dim in formulas:
                    changes = dict.fromkeys(places, dim)
                    put = partial(put_elements, at, elements, changes, fact=value.fact)
                    yield Edit(node, {dim: number}, put)
        elif not is_sizing and _holds_elements(node, at):
            yield from tables.edits(node, at, formulas, subject.roles.batch)


def _fixed_operands(
    visits: Sequence[Visit], sizes: frozenset[str]
) -> list[tuple[Node, int, Value]]:
    """Those that depend on no data, back through what lacks the sizes. Shapes come first."""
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
            and not _sizes(node, at)
        ):
            waiting += ((maker, n, source) for n, source in enumerate(value.sources))
    fixed = (use for use in found.values() if not use[2].from_data)
    return sorted(fixed, key=lambda use: not _sizes(*use[:2]))


def _sizes(node: Node, position: int) -> bool:
    return _SIZING.get(node.op_type) == position and not node.domain


def _holds_elements(node: Node, position: int) -> bool:
    """As against axes, pads and the like."""
    traits = traits_of(node)
    is_gather = node.op_type.startswith("Gather")
    return is_gather or not traits.moves or traits.elementwise or position in traits.moves


def _alike(elements: Sequence[object]) -> Iterator[tuple[list[int], int]]:
    """Each number at all its places, and then at each alone."""
    for number in dict.fromkeys(e for e in elements if isinstance(e, int) and 0 < e < 2**31 - 1):
        places = [at for at, element in enumerate(elements) if element == number]
        yield places, number
        yield from (([at], number) for at in places if len(places) > 1)


def _last_position(visit: Visit, example: TracedSizes) -> Iterator[Edit]:
    """Only where another number has shown the example's length, and no loop was unrolled."""
    node = visit.node
    if node.op_type != "Gather" or len(node.inputs) != 2 or not (index := visit.operands[1]):
        return
    length = example.numbers.get(sizes_in(visit.operands[0])[node.setting("axis", 0)], 0)
    others = [n for n, _ in node.graph.readers.get(node.inputs[0], ()) if n.op_type == "Gather"]
    if getattr(index.fact, "elements", None) == (length - 1,) and len(others) < length - 1:
        yield Edit(node, {}, partial(put_elements, 1, [length - 1], {0: -1}, fact=index.fact))


def put_elements(
    position: int,
    elements: Sequence[object],
    changes: Mapping[int, Dim],
    node: Node,
    draft: Draft,
    axes: Axes,
    fact: Fact | None = None,
) -> None:
    """Give a node other sizes. `fact` is that of the old ones, which may be no int64 vector."""
    new, pieces = draft.before(node), []
    # What is computed stays so, though inference may know it for a number while another is traced.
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
