"""A size is declared dynamic, but the graph works for only one value of it.

Tracing records sizes as plain numbers, so a Reshape can keep the batch or the length of the
example that the model was exported with. Inputs with no elements are left out of account.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,4,4] x) => (float[1,16] y) <int64[2] target = {1, 16}> {
  y = Reshape (x, target)
}
```

## How to mend it

Export again with the size read from a tensor's shape, not from a Python number. If it really is
fixed, declare the number.
"""

from collections.abc import Iterator
from math import inf

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.faults import evidence
from onnxdoctor.inference.lookup import look_up
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.support.wording import quoted
from onnxdoctor.symbolic import NOTHING, Knowledge, Symbol


def check(subject: Subject) -> Iterator[Finding]:
    sizes: dict[int, Symbol] = {}  # each input size, taken to be 1 or more
    known = NOTHING
    for condition, node in subject.analysis.needs:
        filled = {
            s: sizes.setdefault(s.serial, Symbol(s.name, s.kind, s.serial, 1, inf)).dim
            for s in condition.symbols
        }
        learned = known.assume(condition.map(Knowledge(dict(filled.items())).simplify))
        if learned is None:
            names = quoted(sorted(s.name for s in condition.symbols), "or")
            yield _finding(subject, node, f"this {node.op_type} works only where {names} is 0")
            return
        for size in sorted(filled):
            before, after = known.simplify(filled[size]), learned.simplify(filled[size])
            if isinstance(after, int) and before != after:
                message = (
                    f"`{size.name}` is declared dynamic, "
                    f"but this {node.op_type} works only where it is {after}"
                )
                yield _finding(subject, node, message)
        known = learned


def _finding(subject: Subject, node: Node, message: str) -> Finding:
    schema = look_up(node.domain, node.op_type, node.graph.opsets[node.domain]).schema
    operands = [subject.analysis.value(node.graph, name) for name in node.inputs]
    rows = evidence(schema, operands, NOTHING)
    remedy = (
        "export with the size read from a tensor's shape, or declare it as the number that it is"
    )
    return Finding(BAKED_IN_SIZE, message, remedy, node, operands=rows)


BAKED_IN_SIZE = Rule(__name__, WARNING, check=check)
