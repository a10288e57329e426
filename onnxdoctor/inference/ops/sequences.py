"""Sequences and optionals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show, show_all, type_name
from onnxdoctor.inference.facts import (
    ANY_SIZE,
    MAX_ITEMS,
    Fact,
    Maybe,
    Seq,
    Tensor,
    Unknown,
    bare,
    complete,
    join,
    shaped,
    types_clash,
    unshaped,
    vector,
)
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.ops.disputes import dispute
from onnxdoctor.inference.ops.slicing import split_sizes
from onnxdoctor.inference.protos import from_type
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.missing_attribute import MISSING_ATTRIBUTE
from onnxdoctor.inference.rules.operators.operand_value import OPERAND_VALUE
from onnxdoctor.inference.rules.shapes.concat import CONCAT
from onnxdoctor.inference.rules.shapes.sequence_position import SEQUENCE_POSITION
from onnxdoctor.inference.rules.shapes.split import SPLIT
from onnxdoctor.inference.rules.types.sequence_elem_type import SEQUENCE_ELEM_TYPE
from onnxdoctor.inference.traits import MERGES, MOVES, READS_SHAPE, Traits
from onnxdoctor.inference.values import Value
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.symbolic import Dim, at_least, ceildiv, floordiv, is_equal, lower, upper


def of_items(items: Sequence[Fact]) -> Seq:
    elem = reduce(join, map(bare, items))
    return Seq(elem, len(items), tuple(items) if len(items) <= MAX_ITEMS else None)


def blame_creator(node: Call, fault: Fault, sequence: Value | None, wanted: str | None) -> Fault:
    """Add the node that gave a sequence its element type, which is where the remedy lies."""
    while sequence is not None:
        maker = sequence.maker
        node.walk.stale.excuse_sequences(maker)
        earlier = next((s for s in sequence.sources if s and isinstance(s.fact, Seq)), None)
        if earlier is not None:
            sequence = earlier
            continue
        held = type_name(sequence.fact.elem) if isinstance(sequence.fact, Seq) else "?"
        if not isinstance(maker, Node):
            fault.notes += (Related(f"`{sequence.name}` is an input, declared to hold {held}"),)
            return fault
        name = f"`{maker.name}`" if maker.name else maker.label
        why = f"{maker.label} makes a sequence of {held}"
        if maker.op_type == "SequenceEmpty":
            dtype = maker.attribute("dtype")
            fault.help = f"set `dtype` to {wanted} on {name}, or Cast the tensor"
            if dtype is None:
                why = f"{name} has no `dtype` attribute, so its elements are {held}"
            elif dtype.ref_attr_name:
                link = dtype.ref_attr_name
                why = f"{name} takes its `dtype` from `@{link}`, which this call makes {held}"
                fault.help = f"set `{link}` to {wanted} on the call, or Cast the tensor"
            if wanted and not (dtype and dtype.ref_attr_name):
                fault.detail = (maker, wanted)
        fault.notes += (Related(why, maker.location(sequence.name)),)
        break
    return fault


@op("SequenceEmpty", thorough=True)
def sequence_empty(node: Call) -> Seq:
    return Seq(Tensor(node.dtype("dtype", "float32")), 0, ())


@op("SequenceConstruct", thorough=True, traits=MERGES)
def sequence_construct(_node: Call, *items: Tensor) -> Seq:
    return of_items(items)


def _position(node: Call, sequence: Seq, position: Tensor | None, *, spare: int = 0) -> int | None:
    """Check a position, the last if absent, and count it from the front where that is known."""
    node.single(position)
    length = sequence.length
    at = length - 1 + spare if position is None else position.scalar
    if at is None or length == ANY_SIZE:
        return None
    if not (node.require(at_least(length - 1 + spare, at)) and node.require(at_least(at, -length))):
        empty = length == 0 and not spare
        raise node.fault(
            SEQUENCE_POSITION,
            "the sequence is empty"
            if empty
            else f"position {show(at)} is outside a sequence of {show(length)}",
            "insert a tensor first"
            if empty
            else f"use a position from {show(-length)} to {show(length - 1 + spare)}",
        )
    if not (isinstance(at, int) and isinstance(length, int)):
        return None
    return at + length if at < 0 else at


def _resized(sequence: Seq, change: int) -> Dim:
    return ANY_SIZE if sequence.length == ANY_SIZE else sequence.length + change


@op("SequenceInsert", thorough=True, traits=Traits(moves=(0, 1)))
def sequence_insert(node: Call, sequence: Seq, tensor: Tensor, position: Tensor | None) -> Seq:
    if types_clash(sequence.elem, tensor):
        fault = node.fault(
            SEQUENCE_ELEM_TYPE,
            f"cannot insert {tensor.dtype} into a sequence of {type_name(sequence.elem)}",
            f"Cast the tensor to {type_name(sequence.elem)}",
            (sequence, ()),
            (tensor, ()),
        )
        raise blame_creator(node, fault, node.operands[0], tensor.dtype)
    at = _position(node, sequence, position, spare=1)
    typed = complete(tensor, unshaped(sequence.elem))
    if sequence.items is not None and at is not None:
        return of_items([*sequence.items[:at], typed, *sequence.items[at:]])
    elem = (
        bare(typed)
        if sequence.length == 0
        else join(complete(sequence.elem, unshaped(typed)), bare(typed))
    )
    return Seq(elem, _resized(sequence, 1))


@op("SequenceAt", thorough=True, traits=MOVES)
def sequence_at(node: Call, sequence: Seq, position: Tensor) -> Fact:
    at = _position(node, sequence, position)
    node.reason = "the items of the sequence differ, or are not known"
    return sequence.items[at] if sequence.items and at is not None else sequence.elem


@op("SequenceErase", thorough=True)
def sequence_erase(node: Call, sequence: Seq, position: Tensor | None) -> Seq:
    at = _position(node, sequence, position)
    if sequence.items and len(sequence.items) > 1 and at is not None:
        return of_items(sequence.items[:at] + sequence.items[at + 1 :])
    return Seq(sequence.elem, _resized(sequence, -1))


@op("SequenceLength", thorough=True, traits=READS_SHAPE)
def sequence_length(_node: Call, sequence: Seq) -> Tensor:
    return shaped() if sequence.length == ANY_SIZE else vector([sequence.length]).reshaped(())


def _of_unknown_rank(sequence: Seq) -> Seq:
    return Seq(unshaped(sequence.elem), sequence.length)


@op("SplitToSequence", thorough=True, traits=MOVES)
def split_to_sequence(
    node: Call, data: Tensor, split: Tensor | None, *, axis: int, keepdims: int
) -> Seq:
    if split:
        node.rank(split, 0, 1)
    if split and not split.shape and not keepdims:
        if split.shape == ():
            remedy = "remove `split` to drop the axis, or `keepdims` to keep it"
            dispute(node, "whether `keepdims` = 0 counts beside a scalar `split`", remedy)
        return _of_unknown_rank(split_to_sequence(node, data, split, axis=axis, keepdims=1))
    if data.shape is None:
        return Seq(Tensor(data.dtype))
    axis = node.axis(axis, data.rank, data)
    whole = data.shape[axis]

    def piece(*size: Dim) -> Tensor:
        return data.with_shape((*data.dims[:axis], *size, *data.dims[axis + 1 :]))

    if split is None:
        return Seq(piece(1) if keepdims else piece(), whole)
    if split.shape and split.elements:
        return of_items([piece(size) for size in split_sizes(node, data, axis, split)])
    size = split.scalar
    if size is not None and upper(size) < 1:
        raise node.fault(SPLIT, f"cannot split into pieces of {show(size)}", "use 1 or more")
    if size is None or lower(size) < 0:
        return Seq(piece(ANY_SIZE), split.shape[0] if split.shape else ANY_SIZE)
    count = ceildiv(whole, size)
    if isinstance(count, int) and 0 < count <= MAX_ITEMS:
        return of_items([piece(size)] * (count - 1) + [piece(whole - size * (count - 1))])
    return Seq(piece(size if is_equal(floordiv(whole, size) * size, whole) else ANY_SIZE), count)


@op("ConcatFromSequence", thorough=True, traits=MOVES)
def concat_from_sequence(node: Call, sequence: Seq, *, axis: int, new_axis: int) -> Tensor:
    _position(node, sequence, None)
    elem = sequence.elem if isinstance(sequence.elem, Tensor) else Tensor()
    shapes = [
        item.shape if isinstance(item, Tensor) else None for item in sequence.items or (elem,)
    ]
    known = [shape for shape in shapes if shape is not None]
    if not known:
        return Tensor(elem.dtype)
    axis = node.axis(axis, len(known[0]) + new_axis)
    dims: list[Dim | None] = list(known[0])
    for shape in known[1:]:
        joined = [
            a + b if index == axis and not new_axis else node.same(a, b)
            for index, (a, b) in enumerate(zip(dims, shape, strict=False))
            if a is not None
        ]
        if None in joined or len(shape) != len(dims):
            raise node.fault(
                CONCAT,
                f"cannot {'stack' if new_axis else 'join'} items of shapes {show_all(known[0])} "
                f"and {show_all(shape)}",
                "they must have one shape" + ("" if new_axis else f", but for axis {axis}"),
            )
        dims = joined
    result = [dim for dim in dims if dim is not None]
    if new_axis:
        result.insert(axis, sequence.length)
    elif len(known) < len(shapes) or (
        not sequence.items and ANY_SIZE in (result[axis], sequence.length)
    ):
        result[axis] = ANY_SIZE
    elif not sequence.items:
        result[axis] *= sequence.length
    node.reason = "the items of the sequence differ, or are not known"
    return elem.with_shape(result)


@op("Optional", thorough=True)
def optional(node: Call, content: Fact | None, *, type: pb.TypeProto | None = None) -> Maybe:  # noqa: A002
    if content is not None:
        return Maybe(content, present=True)
    if type is None:
        raise node.fault(
            MISSING_ATTRIBUTE, "an empty Optional needs the attribute `type`", "set `type`"
        )
    return Maybe(from_type(type), present=False)


@op("OptionalHasElement", thorough=True)
def optional_has_element(_node: Call, value: Fact | None) -> Tensor:
    present = value.present if isinstance(value, Maybe) else value is not None
    return Tensor(
        None, (), None if present is None or isinstance(value, Unknown) else (int(present),)
    )


@op("OptionalGetElement", thorough=True, traits=MOVES)
def optional_get_element(node: Call, value: Fact) -> Fact:
    if not isinstance(value, Maybe):
        return value
    if value.present is False:
        raise node.fault(
            OPERAND_VALUE,
            "the optional is always empty",
            "guard this with OptionalHasElement and If",
        )
    return value.elem
