"""One scale quantises the parts of a Concat, and one part is smaller than a few of its steps.

A detector joins boxes in pixels with scores from 0 to 1. Under the boxes' scale, every score rounds
to 0, while the output as a whole stays close to the float model's. The part's range is known from
its own scale, or from the Sigmoid, Softmax or Tanh that makes it.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[9,4] boxes, float[9,1] logits) => (float[9,5] y) <float scale = {2.5}, uint8 zero = {0}> {
  scores = Sigmoid (logits)
  joined = Concat <axis = 1> (boxes, scores)
  levels = QuantizeLinear (joined, scale, zero)
  y = DequantizeLinear (levels, scale, zero)
}
```

## How to mend it

Leave the Concat out of the quantisation, as `repair` does, or make its parts separate outputs.
"""

from collections.abc import Iterator, Sequence
from math import inf

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.axes import dtype_in, scalar_in
from onnxdoctor.inference.quantised import FEW_LEVELS
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.values import Value
from onnxdoctor.lint.cures import Cure, IncurableError
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import dtypes
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node

_BOUNDED = ("Sigmoid", "Softmax", "Tanh", "HardSigmoid")  # by 1


def check(subject: Subject) -> Iterator[Finding]:
    if not any(node.op_type == "QuantizeLinear" for node in subject.model.operators):
        return
    for node in subject.model.main.nodes:
        join = node.graph.producers.get(next(iter(node.inputs), ""))
        if node.op_type != "QuantizeLinear" or not join or join.op_type != "Concat":
            continue
        step, outputs = _scale(subject.analysis.visit(node).operands), node.graph.outputs
        # Inside a network, a part that is next to nothing may well matter next to nothing.
        if not any(name in outputs for n in node.readers for name in (*n.outputs, *node.outputs)):
            continue
        for part in filter(None, subject.analysis.visit(join).operands):
            if step and _range(part) < FEW_LEVELS * step:
                message = (
                    f"one scale of {step:.3g} covers all that {join.label} joins, and "
                    f"`{part.name}` stays within {_range(part):.3g}"
                )
                advice = "leave this Concat unquantised, or make its parts separate outputs"
                yield Finding(COARSE_SCALE, message, advice, node)
                break


def cure(subject: Subject, finding: Finding) -> Iterator[Cure]:
    from onnxdoctor.rewrite.draft import Draft

    node = finding.at
    assert isinstance(node, Node)
    readers, draft = node.readers, Draft(subject.model)
    if node.outputs[0] in node.graph.outputs or {n.op_type for n in readers} != {
        "DequantizeLinear"
    }:
        raise IncurableError("the integers themselves are used, so they must keep one scale")
    for reader in readers:
        draft.instead_of(reader).op("Identity", node.inputs[0], into=reader.outputs[0])
    differs = "the original rounded that part away"
    yield Cure(draft.done(), "left the Concat's result in float", [node, *readers], differs=differs)


def _scale(operands: Sequence[Value | None]) -> float | None:
    number = scalar_in([*operands, None, None][1])
    return None if number is None else abs(number)


def _range(value: Value | None) -> float:
    """How large its elements can be."""
    while value and isinstance(maker := value.maker, Node):
        if maker.op_type in _BOUNDED:
            return 1
        source = next(iter(value.sources), None)
        if maker.op_type == "DequantizeLinear" and source and value.from_data:
            low, high = dtypes.INTEGER_RANGE.get(dtype_in(source), (0, inf))
            return float(high - low) * (_scale(value.sources) or inf)
        value = source if traits_of(maker).moves == (0,) else None
    return inf


COARSE_SCALE = Rule(__name__, WARNING, check=check, cure=cure)
