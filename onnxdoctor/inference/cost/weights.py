"""What a model stores: its bytes, and how many of its elements are parameters. No data is read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from math import prod
from typing import NamedTuple

from onnxdoctor.inference.cost.macs import NOT_COUNTABLE, Owner, sized
from onnxdoctor.inference.cost.measures import Measures
from onnxdoctor.inference.cost.modules import module_of
from onnxdoctor.inference.faults import role_of
from onnxdoctor.inference.lookup import look_up
from onnxdoctor.inference.quantised import is_quantised
from onnxdoctor.inference.registry import operator_of, traits_of
from onnxdoctor.model import constants, dtypes, tensors
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import ML

# The inputs of a quantised operator, by their names in its schema, that hold no weight.
_AUXILIARY = re.compile(r"scale|zero_point|zp|absmax|idx|ind(ex|ices)|ids|mask|lens", re.IGNORECASE)

Use = tuple[Node, int]


class StoredWeight(NamedTuple):
    owner: Owner  # of the first node that reads it
    dtype: str
    bytes: int
    parameters: int


def stored_weights(measures: Measures) -> Iterator[StoredWeight]:
    for graph in measures.analysis.model.graphs:
        for name, tensor in graph.initializers:
            yield from _of_tensor(measures, graph, name, tensor)
        for node in graph.nodes:
            if (held := constants.held_by(node)) is not None:
                yield from _of_tensor(measures, graph, node.outputs[0], held)
            elif node.domain == ML:
                yield from _of_attributes(node)


def _of_tensor(
    measures: Measures, graph: Graph, name: str, tensor: pb.TensorProto | pb.SparseTensorProto
) -> Iterator[StoredWeight]:
    is_dense = isinstance(tensor, pb.TensorProto)
    parts = [tensor] if isinstance(tensor, pb.TensorProto) else [tensor.values, tensor.indices]
    readers = graph.readers.get(name, [])
    uses = list(_uses(readers)) if tensor.dims else readers
    owner = Owner((), "")
    if uses:
        owner = Owner(module_of(readers[0][0]) or module_of(uses[0][0]), uses[0][0].op_type)
    for part in filter(_is_sound, parts):
        is_weight = part is parts[0] and bool(tensor.dims) and _is_weight(part, uses)
        packed = _packed(measures, uses) if is_weight and is_dense else None
        count = (packed or prod(part.dims)) if is_weight else 0
        yield StoredWeight(owner, dtypes.BY_CODE[part.data_type].name, _length(part), count)


def _of_attributes(node: Node) -> Iterator[StoredWeight]:
    """Classical models keep their coefficients and thresholds there."""
    owner = Owner(module_of(node), node.op_type)
    for attribute in node.attributes:
        if count := len(attribute.floats):
            yield StoredWeight(owner, "float32", 4 * count, count)
        elif count := len(attribute.ints):
            yield StoredWeight(owner, "int64", 8 * count, 0)
        elif attribute.strings:
            yield StoredWeight(owner, "string", sum(map(len, attribute.strings)), 0)
        elif _is_sound(tensor := attribute.t):
            dtype = dtypes.BY_CODE[tensor.data_type].name
            count = prod(tensor.dims) if dtype in dtypes.FLOATS else 0
            yield StoredWeight(owner, dtype, _length(tensor), count)


def _is_sound(tensor: pb.TensorProto) -> bool:
    return tensor.data_type in dtypes.BY_CODE and min(tensor.dims, default=0) >= 0


def _length(tensor: pb.TensorProto) -> int:
    return tensors.needed_entries(tensor) or sum(map(len, tensor.string_data))


def _uses(readers: list[Use]) -> Iterator[Use]:
    """Through Identity, and into functions."""
    seen = set(queue := list(readers))
    for node, position in queue:
        if body := node.callee:
            names, graph = body.inputs[position : position + 1], body
        else:
            names, graph = node.outputs[:1] if node.op_type == "Identity" else [], node.graph
        further = [use for name in names for use in graph.readers.get(name, ())]
        if not further:
            yield node, position
        queue += (use for use in further if use not in seen)
        seen.update(further)


def _is_weight(tensor: pb.TensorProto, uses: list[Use]) -> bool:
    """Floats and quantised integers are, unless they only serve to quantise, size or mask."""
    dtype = dtypes.BY_CODE[tensor.data_type]
    if uses and all(_is_auxiliary(*use) for use in uses):
        return False
    if dtype.name in dtypes.INTEGER_RANGE:
        return dtype.bits <= 8 or any(is_quantised(node) for node, _ in uses)
    return dtype.name not in ("bool", "string")


def _is_auxiliary(node: Node, position: int) -> bool:
    if is_quantised(node):
        schema = look_up(node.domain, node.op_type, node.graph.opsets.get(node.domain, 0)).schema
        return bool(_AUXILIARY.search(role_of(schema, position)))
    if node.op_type == "Mul":  # the dynamic quantiser multiplies the two scales
        makers = node.graph.makers(node.inputs)
        return any(
            maker.op_type == "DynamicQuantizeLinear"
            and not {*maker.outputs[1:]}.isdisjoint(node.inputs)
            for maker in makers
        )
    traits = traits_of(node)
    is_filler = traits.fills and traits.compares  # what Where or Pad puts in, as for a mask
    return position > 0 and (traits.sized_by_values or is_filler) and not node.subgraphs


def _packed(measures: Measures, uses: list[Use]) -> int | None:
    for node, position in uses:
        if (operator := operator_of(node)) and operator.packed:
            with suppress(*NOT_COUNTABLE):
                count = operator.packed(sized(measures, measures.analysis.visit(node))).get(
                    position
                )
                if isinstance(count, int):
                    return count
    return None
