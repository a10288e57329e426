"""A weight is stored more than once. Checked only with `--weights`.

Exporters copy what PyTorch shares: most often a language model's embedding, which comes again,
transposed, as its output layer. The copies are equal bit for bit. They are reported from 1 MiB, or
from 1% of the model's weights unless all their elements are the same.

## Example

```onnx --weights
<ir_version: 10, opset_import: ["" : 21]>
g (int64[n] ids) => (float[n,8] logits) <
  float[8,2] embedding = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
  float[2,8] head = {1, 3, 5, 7, 9, 11, 13, 15, 2, 4, 6, 8, 10, 12, 14, 16}
> {
  hidden = Gather (embedding, ids)
  logits = MatMul (hidden, head)
}
```

## How to mend it

Keep one. The fix does so unless a caller may feed a copy as an input, and is safe. For a transposed
copy it puts a Transpose: the file shrinks, but a runtime that folds constants makes the copy again
in memory. Quantise first, since quantisers pass over a MatMul whose weight is computed. A file of
external data keeps its size until the model is saved again.
"""

from collections.abc import Iterator, Sequence

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants, dtypes, tensors
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.tensors import Stored
from onnxdoctor.rewrite.extract import SEPARATE_INITIALIZERS_SINCE_IR
from onnxdoctor.rewrite.insert import claim_name, make_node
from onnxdoctor.rewrite.remove import remove_initializers, remove_nodes
from onnxdoctor.support.wording import byte_size, plural, quoted

MIN_ELEMENTS = 16
ALWAYS_REPORTED = 1 << 20  # bytes wasted
MIN_SHARE = 0.01


def check(subject: Subject) -> Iterator[Finding]:
    from onnxdoctor.model import arrays  # these need numpy
    from onnxdoctor.model.duplicates import duplicates

    model = subject.model
    weights = [stored for stored in subject.tensors if _is_weight(stored)]
    total = sum(tensors.needed_entries(stored.proto) for stored in weights)
    # A table is kept as it is looked up, since a product can take its operand transposed.
    for group in duplicates(sorted(weights, key=lambda s: not _is_table(s)), model):
        (first, _), *others = group
        wasted = tensors.needed_entries(first.proto) * len(others)
        if wasted < ALWAYS_REPORTED and (
            wasted < MIN_SHARE * total or arrays.is_uniform(arrays.to_array(first.proto, model))
        ):
            continue
        flipped = [other.is_transposed for other in others]
        copies = "a copy" if len(others) == 1 else plural(len(others), "copy", "copies")
        how = ", transposed" if all(flipped) else ", some transposed" if any(flipped) else ""
        note = Related("without a transposed copy the file is smaller, but not always the memory")
        can_share = subject.is_connected and all(_is_private(stored) for stored, _ in group)
        yield Finding(
            DUPLICATE_WEIGHT,
            f"{first.label} is stored again as {quoted(other.stored.name for other in others)}"
            f"{how}: {copies} of {byte_size(wasted / len(others))}",
            "keep one, and let every node read that",
            others[0].stored.holder,
            others[0].stored.name,
            notes=(note,) if any(flipped) else (),
            detail=group if can_share else None,
        )


def _is_weight(stored: Stored) -> bool:
    tensor, holder = stored.proto, stored.holder
    return (
        tensor.data_type in dtypes.BY_CODE.keys() - {pb.TensorProto.STRING}
        and min(tensor.dims, default=0) > 0
        and tensors.element_count(tensor) >= MIN_ELEMENTS
        and not stored.sparse
        and stored.name in stored.graph.used
        and (isinstance(holder, Graph) or constants.held_by(holder) is not None)
    )


def _is_table(stored: Stored) -> bool:
    return any(node.op_type == "Gather" for node, _ in stored.graph.readers.get(stored.name, ()))


def _is_private(stored: Stored) -> bool:
    """Whether only nodes know it, and they can see the main graph."""
    graph, name = stored.graph, stored.name
    model = graph.model
    return (
        graph.root is model.main
        and model.proto.ir_version >= SEPARATE_INITIALIZERS_SINCE_IR
        and name not in (*graph.inputs, *model.mentioned)
        and not any(name in inner.outputs for inner in graph.walk())
    )


def fix(model: Model, findings: Sequence[Finding]) -> None:
    main, transposes = model.main, []
    for (first, _), *others in (finding.detail for finding in findings):
        kept = first.name
        if first.holder is not main or sum(graph.defines(kept) for graph in main.walk()) > 1:
            kept = claim_name(kept, model.taken_names)
            moved = model.proto.graph.initializer.add()
            moved.CopyFrom(first.proto)
            moved.name = kept
            _replace(first, kept)
        for stored, is_transposed in others:
            _replace(stored, stored.name if is_transposed else kept)
            if is_transposed:
                transposes.append((stored.graph, make_node("Transpose", [kept], stored.name)))
    for graph, node in transposes:
        graph.proto.node.insert(0, node)


def _replace(stored: Stored, name: str) -> None:
    for reader, position in stored.graph.readers.get(stored.name, ()):
        reader.proto.input[position] = name
    if isinstance(stored.holder, Node):
        remove_nodes(stored.graph, [stored.holder])
    else:
        remove_initializers(stored.graph, [stored.name])


DUPLICATE_WEIGHT = Rule(__name__, WARNING, check=check, fix=fix, needs="weights")
