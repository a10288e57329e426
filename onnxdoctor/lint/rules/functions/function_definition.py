"""A function is defined twice, or its definition is inconsistent.

It needs a name, a domain, distinct outputs and attributes, and a declaration for each attribute
that its body refers to. Its operators must mean the same at its own opset as at the model's.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[3] x) => (float[3] y) {
  y = local.Leak (x)
}
<domain: "local", opset_import: ["" : 21]>
Leak (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }
```

## How to mend it

Declare the attribute, rename the duplicate, or convert the function to the model's opset.
"""

from collections import Counter
from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import schemas
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.wording import did_you_mean


def check(subject: Subject) -> Iterator[Finding]:
    current = set(subject.model.functions.values())
    for body in subject.model.bodies:
        function = body.proto
        assert isinstance(function, pb.FunctionProto)
        declared = [*function.attribute, *(default.name for default in function.attribute_proto)]
        if not function.name or not function.HasField("domain"):
            yield Finding(
                FUNCTION_DEFINITION, "a function lacks a name or a domain", "set both", body
            )
        elif body not in current:
            remedy = "remove one, or tell them apart with `overload`"
            yield Finding(
                FUNCTION_DEFINITION,
                f"the function `{body.role}` is defined twice",
                remedy,
                body,
                function.name,
            )
        for noun, names in (("output", body.outputs), ("attribute", declared)):
            for name in (name for name, count in Counter(names).items() if count > 1):
                yield Finding(
                    FUNCTION_DEFINITION,
                    f"`{body.role}` lists the {noun} `{name}` twice",
                    "list it once",
                    body,
                    name,
                )
        nodes = list(body.nested_nodes())
        yield from _undeclared(nodes, declared)
        yield from _opset_conflicts(nodes, body, subject.model)


def _undeclared(nodes: list[Node], declared: list[str]) -> Iterator[Finding]:
    links = {
        a.ref_attr_name: node
        for node in reversed(nodes)
        for a in node.attributes
        if a.ref_attr_name
    }
    for name, node in links.items():
        if name not in declared:
            remedy = f"add it to the function's attributes{did_you_mean(name, declared)}"
            yield Finding(
                FUNCTION_DEFINITION, f"`@{name}` is not an attribute of the function", remedy, node
            )


def _opset_conflicts(nodes: list[Node], body: Graph, model: Model) -> Iterator[Finding]:
    for node in nodes:
        own, outer = body.opsets.get(node.domain), model.opsets.get(node.domain)
        if own and outer and own != outer:
            schema = schemas.standard(node.domain, node.op_type, own)
            if schema and schema is not schemas.standard(node.domain, node.op_type, outer):
                yield Finding(
                    FUNCTION_DEFINITION,
                    f"{node.op_type} differs between the function's opset {own} and the model's "
                    f"{outer}",
                    "convert the function to the model's opset",
                    node,
                )
                return


FUNCTION_DEFINITION = Rule(__name__, ERROR, check=check)
