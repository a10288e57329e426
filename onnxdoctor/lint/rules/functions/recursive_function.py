"""Functions call themselves, directly or through one another.

Runtimes inline functions, so the specification forbids recursion.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[3] x) => (float[3] y) {
  y = local.Again (x)
}
<domain: "local", opset_import: ["" : 21, "local" : 1]>
Again (a) => (b) { b = local.Again (a) }
```

## How to mend it

Express the repetition with a Loop.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.ordering import find_cycles
from onnxdoctor.support.wording import quoted


def check(subject: Subject) -> Iterator[Finding]:
    functions = subject.model.functions
    calls = {
        body: {functions[node.key]: node for node in body.nested_nodes() if node.key in functions}
        for body in functions.values()
    }
    for cycle in find_cycles(calls, calls.__getitem__):
        node = next(call for callee, call in calls[cycle[0]].items() if callee in cycle)
        names = quoted(body.role for body in cycle)
        message = (
            f"the function {names} calls itself"
            if len(cycle) == 1
            else f"the functions {names} call one another"
        )
        yield Finding(
            RECURSIVE_FUNCTION, message, "functions cannot be recursive: use a Loop", node
        )


RECURSIVE_FUNCTION = Rule(__name__, ERROR, check=check, with_infer=True)
