"""Convolutions are quantised dynamically, which is usually slower than float.

A dynamic quantiser turns a Conv into a ConvInteger, with nodes before and after it that convert
every tensor in every run. onnxruntime fuses none of these, and its kernel for ConvInteger is slower
than its float one. `check` reports a model in which such nodes are a quarter or more of the layers.
`run --profile` reports them by their share of the time.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,1,8,8] x) => (float[1,1,8,8] y) <uint8[1,1,1,1] w = {3}> {
  levels, scale, zero = DynamicQuantizeLinear (x)
  sums = ConvInteger (levels, w, zero)
  floats = Cast <to = 1> (sums)
  y = Mul (floats, scale)
}
```

## How to mend it

Quantise statically, so that the convolutions run as QLinearConv, or leave Conv out of the
quantisation. `repair --speed` tries both.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.profiled import Profiled
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.support.wording import plural

LEAST_OF_LAYERS = 0.25
_LAYERS = ("ConvInteger", "MatMulInteger", "Conv", "MatMul", "Gemm")
_CURE = (
    "quantise statically, which gives QLinearConv, or leave Conv out; `repair --speed` tries both"
)


def _convolutions(model: Model) -> list[Node]:
    return [
        node
        for node in model.nodes
        if node.op_type == "ConvInteger"
        and any(m.op_type == "DynamicQuantizeLinear" for m in node.graph.makers(node.inputs[:1]))
    ]


def _finding(nodes: Sequence[Node], cost: str = "") -> Finding:
    message = (
        f"dynamic quantisation of {plural(len(nodes), 'convolution')}{cost} is usually slower than "
        "float on onnxruntime's CPU provider"
    )
    return Finding(DYNAMIC_CONVOLUTION, message, _CURE, nodes[0])


def check(subject: Subject) -> Iterator[Finding]:
    if any(node.op_type == "ConvInteger" for node in subject.model.operators):
        layers = sum(node.op_type in _LAYERS for node in subject.model.nodes)
        if len(nodes := _convolutions(subject.model)) >= LEAST_OF_LAYERS * layers:
            yield _finding(nodes)


def _with_conversions(convolution: Node) -> Iterator[Node]:
    graph, last = convolution.graph, [convolution]
    yield from (convolution, *graph.makers(convolution.inputs[:1]))
    for op_type in ("Cast", "Mul"):
        readers = (r for node in last for r, _ in graph.readers.get(node.outputs[0], ()))
        yield from (last := [reader for reader in readers if reader.op_type == op_type])


def explain(run: Profiled) -> Iterator[Finding]:
    ran = run.as_written
    nodes = [node for node in _convolutions(run.subject.model) if node in ran]
    kernels = run.of(part for node in nodes for part in _with_conversions(node))
    if run.blames(kernels):
        yield _finding(nodes, f" takes {run.cost(kernels)}, and")


DYNAMIC_CONVOLUTION = Rule(__name__, WARNING, check=check, explain=explain, order=2)
