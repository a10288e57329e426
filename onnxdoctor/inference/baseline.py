"""onnx's own inference for one node: a floor under ours, and a second opinion."""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from functools import lru_cache

from onnxdoctor.inference import protos
from onnxdoctor.inference.facts import ANY_SIZE, UNKNOWN, Fact, Tensor, bare, dims_in
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.rules.operators.operator_requirement import OPERATOR_REQUIREMENT
from onnxdoctor.model import dtypes, onnx_api, tensors
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import Schema
from onnxdoctor.symbolic import Dim


def infer(
    schema: Schema,
    outputs: Sequence[str],
    attributes: Sequence[pb.AttributeProto],
    facts: Sequence[Fact | None],
) -> list[Fact]:
    """Raises a Fault where onnx objects."""
    results = [f"o{index}" if name else "" for index, name in enumerate(outputs)]
    node = pb.NodeProto(
        op_type=schema.name, domain=schema.domain, output=results, attribute=attributes
    )
    types, data = {}, {}
    sizes: dict[str, Dim] = {}
    for index, fact in enumerate(facts):
        node.input.append(name := "" if fact is None else f"i{index}")
        if fact is not None:
            types[name] = _type(bare(fact))
            sizes |= {label: dim for dim in dims_in(fact) if (label := _label(dim))}
            if isinstance(fact, Tensor) and (constant := _constant(fact)):
                data[name] = constant
    try:
        found = onnx_api.infer_node(schema.native, node, types, data)
    except onnx_api.objections() as error:
        if all(fact is None or _type(bare(fact)).ByteSize() for fact in facts):
            raise _objection(schema, error) from None
        found = {}  # it may object to no more than the missing type
    except (ValueError, RuntimeError, IndexError, OverflowError):
        found = {}

    def resolve(_axis: int, declared: int | str | None) -> Dim:
        return declared if isinstance(declared, int) else sizes.get(declared or "", ANY_SIZE)

    return [protos.from_type(found[n], resolve) if n in found else UNKNOWN for n in results]


def _label(dim: Dim) -> str | None:
    return None if isinstance(dim, int) or dim == ANY_SIZE else dim.key


@lru_cache(maxsize=1 << 10)
def _type(fact: Fact) -> pb.TypeProto:
    return protos.to_type(fact, _label)


def _constant(fact: Tensor) -> pb.TensorProto | None:
    numbers = [e for e in fact.elements or () if isinstance(e, int | float)]
    if fact.elements is None or len(numbers) != len(fact.elements):
        return None
    if not fact.dtype or not dtypes.BY_NAME[fact.dtype].packing:
        return None
    try:
        return tensors.make_tensor(
            fact.dtype, [d for d in fact.dims if isinstance(d, int)], numbers
        )
    except (struct.error, OverflowError):
        return None


def _objection(schema: Schema, error: Exception) -> Fault:
    text = " ".join(re.sub(r"\[\w+Error\]", "", str(error)).split()).rstrip(".")
    return Fault(
        OPERATOR_REQUIREMENT,
        f"onnx rejects this {schema.name}: {text}",
        f"compare the node with the specification of {schema.name}, version {schema.since}",
    )
