"""Finds the numbers that set a new tensor's size and may be traced, although no shape conflicts."""

from __future__ import annotations

from collections.abc import Iterator

from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.axes import elements_in, names_in
from onnxdoctor.inference.blame import Baked
from onnxdoctor.inference.values import Value
from onnxdoctor.lint.cures.sizes import reshapes, tables
from onnxdoctor.lint.cures.sizes.cuts import numbers_at, site_at, sliced_lengths
from onnxdoctor.lint.cures.sizes.example import sizes_in
from onnxdoctor.lint.cures.sizes.formulas import Formulas
from onnxdoctor.lint.cures.sizes.numbers import SIZING, holds_elements
from onnxdoctor.lint.cures.sizes.sites import Site
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.constants import is_constant
from onnxdoctor.model.graph import Node
from onnxdoctor.symbolic import Dim, Expr, render


def sites(subject: Subject, visit: Visit, formulas: Formulas) -> Iterator[Site]:
    node = visit.node
    if node.domain or not visit.operands or not visit.results or _is_shape_arithmetic(visit):
        return
    if node.op_type == "Reshape":
        yield from _targets(subject, visit, formulas)
    elif node.op_type == "Slice":
        yield from _fixed_slices(visit, formulas)
    elif node.op_type in SIZING:
        yield from _sizes(visit, formulas)
    yield from _tables(visit, formulas)


def _is_shape_arithmetic(visit: Visit) -> bool:
    """Returns whether a node only computes with shapes, as its known elements show.

    A Range has known elements too, but its limit is one of the numbers that are looked for.
    """
    return bool(elements_in(visit.results[0])) and visit.node.op_type != "Range"


def _targets(subject: Subject, visit: Visit, formulas: Formulas) -> Iterator[Site]:
    """Yields a site for a Reshape whose target holds one of the example's sizes.

    The target [4, -1] fits `n * 4` elements for any `n`, although the 4 may have been `n`.
    """
    data = visit.operands[0]
    known = {*formulas.example.numbers.values()} & {*numbers_at(visit, 1).values()}
    if names_in(sizes_in(data)) and known - {1}:
        baked = Baked(frozenset(), visit.node, None)
        edits = reshapes.edits(subject, baked, formulas.example)
        plain = {
            edit.choice[1]: edit
            for edit in edits
            if edit.choice and all(formulas.example.numbers.get(d) in known for d in edit.traced)
        }
        yield Site(visit.node, "target", reshapes.target_of(visit), plain)


def _fixed_slices(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    """Yields sites for the bounds of a Slice on an axis of fixed length.

    A stored table is often cut to a formula of a length. Features hardly ever are, so for data only
    a length itself is offered.
    """
    lengths, data = sliced_lengths(visit), visit.operands[0]
    for position, role in ((1, "start"), (2, "end")):
        for at, number in numbers_at(visit, position).items():
            if isinstance(lengths.get(at), int):
                dims = formulas.amount(abs(number))
                dims = [d for d in dims if d in formulas.lengths or not (data and data.from_data)]
                yield site_at(visit, (position, at), role, dims)


def _sizes(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    op_type, position = visit.node.op_type, SIZING[visit.node.op_type]
    given = numbers_at(visit, position)
    old = sizes_in(visit.operands[0]) if op_type in ("Resize", "Expand") else []
    count = len(elements_in(visit.operands[position])) if given else 0
    for at, number in given.items():
        length = old[at - count] if count - at <= len(old) else 1
        if length != number or (op_type == "Resize" and at >= 2):
            own = formulas.position(number, length) if isinstance(length, Expr) else []
            yield site_at(visit, (position, at), "size", own or formulas.amount(number))


def folded_operands(visit: Visit) -> Iterator[tuple[int, Value]]:
    """Yields a node's inputs that come from Constant nodes, with their positions.

    Those are the tensors that tracing may have computed. Weights are initializers instead.
    """
    for position, value in enumerate(visit.operands):
        is_folded = value and isinstance(value.maker, Node) and is_constant(value.maker)
        if value and is_folded and holds_elements(visit.node, position):
            yield position, value


def _tables(visit: Visit, formulas: Formulas) -> Iterator[Site]:
    for position, value in folded_operands(visit):
        for size in {size for size in sizes_in(value) if isinstance(size, int)}:
            dims: list[Dim] = formulas.amount(size) if size >= tables.MIN_PATTERN else []
            edits = tables.edits(visit.node, position, dims, ()) if dims else ()
            found = {render(d): e for e in edits for d, was in e.traced.items() if was == size}
            yield Site(visit.node, (position, "table", size), f"the length {size}", found)
