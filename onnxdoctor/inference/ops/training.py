"""ai.onnx.preview.training."""

from __future__ import annotations

from collections.abc import Sequence

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.facts import Fact, Tensor, bare
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.operators.arity import ARITY
from onnxdoctor.inference.sized import no_products

TRAINING = "ai.onnx.preview.training"


@op("Adagrad", "Momentum", "Adam", domain=TRAINING, thorough=True)
def optimizer(node: Call, rate: Tensor, count: Tensor, *inputs: Tensor) -> list[Fact]:
    node.single(rate, count)
    groups = 4 if node.op_type == "Adam" else 3
    trained, odd = divmod(len(inputs), groups)
    if odd or node.outputs != trained * (groups - 1):
        raise node.fault(
            ARITY,
            f"{node.op_type} has {len(inputs)} tensors to read and {node.outputs} to write",
            f"for each trained tensor it reads {groups} and writes {groups - 1}",
        )
    return [bare(tensor) for tensor in (*inputs[:trained], *inputs[2 * trained :])]


@op("Gradient", domain=TRAINING, thorough=True, macs=no_products)
def gradient(node: Call, *inputs: Fact, xs: Sequence[str], zs: Sequence[str] = ()) -> list[Fact]:
    node.length(
        ARITY, "the list of inputs", len(inputs), len(xs) + len(zs), "one per name in `xs` and `zs`"
    )
    return [bare(fact) for fact in inputs[: len(xs)]]
