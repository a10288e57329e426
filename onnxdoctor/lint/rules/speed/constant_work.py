"""Nodes compute the same result from the weights in every run.

A runtime does such work once, when it loads the model, unless something stops it. A weight that is
also an input of the graph may be replaced by the caller, so nothing that is computed from it can be
kept. `check` reports that where such weights have 65,536 elements or more. `run --profile` reports
all constant work that takes time, such as dequantising weights for a node that runs in float.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,512] x, float[1] w) => (float[1,512] y) <float[1] w = {2}, int64[2] size = {512, 512}> {
  table = Expand (w, size)
  turned = Transpose (table)
  y = MatMul (x, turned)
}
```

## How to mend it

Take the weights out of the graph's inputs; in PyTorch, export with
`keep_initializers_as_inputs=False`. `repair --speed --unsafe-fixes` does that.
"""

from collections.abc import Iterator, Sequence
from math import prod

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.axes import shape_in
from onnxdoctor.lint.profiled import Profiled
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.rewrite.extract import SEPARATE_INITIALIZERS_SINCE_IR
from onnxdoctor.support.wording import plural

LEAST_ELEMENTS = 1 << 16
_FREEZE = "take the weights out of the inputs, as `repair --speed --unsafe-fixes` does"


def _constant_nodes(subject: Subject, graph: Graph, outer: set[str]) -> Iterator[Node]:
    """Those that read weights only, also in the branches of an If."""
    fixed = outer | graph.stored.keys() | {""}
    for node in graph.order:
        if node.op_type == "If":
            for branch in node.subgraphs.values():
                yield from _constant_nodes(subject, branch, fixed)
        elif fixed.issuperset(node.reads) and not subject.analysis.visit(node).is_random:
            fixed.update(node.outputs)
            yield node


def _replaceable(subject: Subject) -> set[str]:
    main = subject.model.main
    is_allowed = subject.model.proto.ir_version >= SEPARATE_INITIALIZERS_SINCE_IR
    return main.stored.keys() & main.inputs if is_allowed else set()


def _on_replaceable(subject: Subject, nodes: Sequence[Node]) -> list[Node]:
    names, found = _replaceable(subject), []
    for node in nodes:
        if not names.isdisjoint(node.reads):
            names.update(node.outputs)
            found.append(node)
    return found


def check(subject: Subject) -> Iterator[Finding]:
    if not _replaceable(subject) or not subject.is_sound:
        return
    nodes = _on_replaceable(subject, [*_constant_nodes(subject, subject.model.main, set())])
    shapes = (shape_in(subject.analysis.visit(node).results[0]) for node in nodes)
    counts = (prod(size if isinstance(size, int) else 1 for size in shape) for shape in shapes)
    if sum(counts) >= LEAST_ELEMENTS:
        message = (
            f"the work of {plural(len(nodes), 'node')} is done anew in every run, since it is on "
            "weights that are also inputs"
        )
        yield Finding(CONSTANT_WORK, message, _FREEZE, nodes[0])


def explain(run: Profiled) -> Iterator[Finding]:
    subject = run.subject
    nodes = [*_constant_nodes(subject, subject.model.main, set())] if subject.is_sound else []
    causes = (
        (_on_replaceable(subject, nodes), "weights that are also inputs cannot be folded", _FREEZE),
        (
            [node for node in nodes if node.op_type == "DequantizeLinear"],
            "weights are dequantised for nodes that compute in float",
            "quantise the activations too, or store those weights in float; see `repair --speed`",
        ),
        (nodes, "the runtime has not folded it", "store the results, as `repair --speed` tries to"),
    )
    for group, why, cure in causes:
        if run.blames(kernels := run.of(group)):
            message = f"work that is the same in every run takes {run.cost(kernels)}: {why}"
            yield Finding(CONSTANT_WORK, message, cure, kernels[0].node)


CONSTANT_WORK = Rule(__name__, WARNING, check=check, explain=explain, order=4)
