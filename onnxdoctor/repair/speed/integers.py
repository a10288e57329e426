"""Rewrites of a quantised model that need neither its float source nor samples."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants
from onnxdoctor.model.arrays import Array, from_array, to_array
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.rewrite.build import Builder
from onnxdoctor.rewrite.draft import Draft
from onnxdoctor.rewrite.insert import set_attribute

INT8_ARITHMETIC = 4  # the `accuracy_level` that lets MatMulNBits compute in int8


def _stored(node: Node, at: int) -> Array | None:
    tensor = constants.named(node.graph, node.inputs[at]) if node.inputs[at:] else None
    return None if tensor is None else to_array(tensor, node.graph.model)


def _readers(node: Node) -> list[Node]:
    """Returns the nodes that read a node's result, or none if it is also a graph output."""
    return [] if node.outputs[0] in node.graph.outputs else node.readers


def _of_type(model: Model, op_type: str) -> Iterator[Node]:
    return (node for graph in model.main.walk() for node in graph.nodes if node.op_type == op_type)


def unsigned_activations(subject: Subject) -> Model | None:
    """Changes the activations between QuantizeLinear and DequantizeLinear from int8 to uint8.

    Adding 128 to both the levels and their zero point changes no dequantised value.
    """
    draft, moved = Draft(subject.model), False
    for quantiser in _of_type(subject.model, "QuantizeLinear"):
        ends = _readers(quantiser)
        zeros = {
            node: zero for node in (quantiser, *ends) if (zero := _stored(node, 2)) is not None
        }
        is_pair = {end.op_type for end in ends} == {"DequantizeLinear"} and len(zeros) > len(ends)
        is_weight = constants.named(quantiser.graph, quantiser.inputs[0]) is not None
        if not is_pair or is_weight or zeros[quantiser].dtype != np.int8:
            continue
        for node, zero in zeros.items():
            unsigned = np.asarray(zero.astype(np.int16) + 128, np.uint8)
            draft.node(node).input[2] = draft.before(node).op(
                "Constant", value=from_array(unsigned)
            )
        if quantiser.attribute("output_dtype"):
            set_attribute(draft.node(quantiser), "output_dtype", 0)
        for declared in draft.graph(quantiser.graph).declarations.get(quantiser.outputs[0], ()):
            declared.ClearField("type")
        moved = True
    return draft.done() if moved else None


def _as_floats(build: Builder, levels: str, zero: str, shape: list[int]) -> str:
    """Casts levels to float32 and subtracts their zero point, which is reshaped to `shape`."""
    floats = build.cast(levels, "float32")
    return (
        build.op("Sub", floats, build.reshape(build.cast(zero, "float32"), *shape))
        if zero
        else floats
    )


def folded_weights(subject: Subject) -> Model | None:
    """Replaces the DequantizeLinear of a float node's weight by Cast and Mul.

    A runtime folds those two as it loads the model. It keeps a DequantizeLinear in case an integer
    kernel can use it, and then dequantises the weight in every run.
    """
    draft, folded = Draft(subject.model), False
    for node in _of_type(subject.model, "DequantizeLinear"):
        tensor, readers = constants.named(node.graph, node.inputs[0]), _readers(node)
        firsts = (
            maker for r in readers for maker in r.graph.makers(r.inputs[:1]) if maker is not node
        )
        types = [*map(dtype_in, subject.analysis.visit(node).operands[:2])]
        if (
            tensor is None
            or types not in (["int8", "float32"], ["uint8", "float32"])
            or node.setting("block_size", 0)
            or any(maker.op_type == "DequantizeLinear" for maker in firsts)
        ):
            continue
        rank, build = len(tensor.dims), draft.instead_of(node)
        shape = [-1 if axis == node.setting("axis", 1) % rank else 1 for axis in range(rank)]
        floats = _as_floats(build, node.inputs[0], "".join(node.inputs[2:]), shape)
        build.op("Mul", floats, build.reshape(node.inputs[1], *shape), into=node.outputs[0])
        folded = True
    return draft.done() if folded else None


def float_convolutions(subject: Subject) -> Model | None:
    """Replaces each dynamically quantised ConvInteger by a float Conv.

    The weights stay 8-bit in the file, and a runtime converts them as it loads the model.
    """
    draft, changed = Draft(subject.model), False
    for node in _of_type(subject.model, "ConvInteger"):
        graph, weights = node.graph, constants.named(node.graph, node.inputs[1])
        quantisers, casts = graph.makers(node.inputs[:1]), _readers(node)
        products = [reader for cast in casts for reader in _readers(cast)]
        factors = [
            maker for p in products for maker in graph.makers(p.inputs) if maker not in casts
        ]
        chain = [part.op_type for part in (*quantisers, *casts, *products, *factors)]
        if weights is None or chain != ["DynamicQuantizeLinear", "Cast", "Mul", "Mul"]:
            continue
        scales = [name for name in factors[0].inputs if name != quantisers[0].outputs[1]]
        if len(scales) != 1 or constants.named(graph, scales[0]) is None:
            continue
        build, shape = draft.instead_of(products[0]), [-1, *[1] * (len(weights.dims) - 1)]
        floats = _as_floats(build, node.inputs[1], "".join(node.inputs[3:]), shape)
        kernel = build.op("Mul", floats, build.reshape(scales[0], *shape))
        settings = {attribute.name: node.setting(attribute.name) for attribute in node.attributes}
        build.op("Conv", quantisers[0].inputs[0], kernel, into=products[0].outputs[0], **settings)
        changed = True
    return draft.done() if changed else None


def integer_arithmetic(subject: Subject) -> Model | None:
    """Lets MatMulNBits quantise its activations to int8. Otherwise it computes in float."""
    nodes = _of_type(subject.model, "MatMulNBits")
    slow = [node for node in nodes if node.setting("accuracy_level", 0) != INT8_ARITHMETIC]
    draft = Draft(subject.model)
    for node in slow:
        set_attribute(draft.node(node), "accuracy_level", INT8_ARITHMETIC)
    return draft.done() if slow else None
