"""A node's domain is not imported.

The import says which version of each operator is meant, so such nodes cannot be checked. A
function has imports of its own.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[N,2] x) => (float[N,2] y) {
  y = ai.onnx.ml.Normalizer <norm = "L2"> (x)
}
```

## How to mend it

Add the domain to `opset_import`. The fix does that where the version is not in doubt, and is
safe.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import schemas
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.support.wording import plural


def check(subject: Subject) -> Iterator[Finding]:
    model = subject.model
    users: dict[tuple[Graph, str], list[Node]] = {}
    for node in model.nodes:
        if node.domain not in node.graph.opsets:
            users.setdefault((node.graph.root, node.domain), []).append(node)
    if not model.opsets and model.proto.ir_version >= 3:
        first = next(iter(users.values()), [None])[0]
        yield Finding(
            MISSING_OPSET,
            "the model imports no opset",
            "set `opset_import`; a file cut off near its end loses it too",
            first,
        )
        return
    for (root, domain), nodes in users.items():
        version = _version(model, root, domain, nodes)
        yield Finding(
            MISSING_OPSET,
            f"the domain `{domain or 'ai.onnx'}` is not imported, "
            f"but {plural(len(nodes), 'node uses', 'nodes use')} it",
            f"add it to the {'function' if root.is_function else 'model'}'s `opset_import`",
            nodes[0],
            detail=version and (root, domain, version),
        )


def _version(model: Model, root: Graph, domain: str, nodes: list[Node]) -> int | None:
    if root.is_function and domain in model.opsets:
        return model.opsets[domain]
    if (
        all(
            node.key in model.functions or schemas.runtime(domain, node.op_type, 1)
            for node in nodes
        )
        and domain
    ):
        return 1
    # In the default domain, one node can mean different things at different versions.
    versions = range(schemas.latest_opsets().get(domain, 0) if domain else 0, 0, -1)
    return next((v for v in versions if all(_fits(node, v) for node in nodes)), None)


def _fits(node: Node, version: int) -> bool:
    schema = schemas.standard(node.domain, node.op_type, version)
    return bool(
        schema
        and not schema.deprecated
        and all(a.name in schema.attributes for a in node.attributes)
    )


def fix(model: Model, findings: Sequence[Finding]) -> None:
    for root, domain, version in (finding.detail for finding in findings):
        importer = root.proto if root.is_function else model.proto
        importer.opset_import.add(domain=domain, version=version)


MISSING_OPSET = Rule(__name__, ERROR, check=check, fix=fix, with_infer=True)
