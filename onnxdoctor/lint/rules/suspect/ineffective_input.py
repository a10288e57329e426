"""An input is read, but its elements cannot reach any output.

It feeds only nodes that lead nowhere or a branch that never runs; or it is a mask of which only the
shape is used. Tracing does that where Python took a decision on the example, as with a mask of all
ones. An input that nothing reads is `unused-input`, and is named here too only if it is a mask.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[batch,n] x, int64[batch,n] attention_mask) => (float[batch,n] y) {
  size = Shape (attention_mask)
  y = Reshape (x, size)
}
```

## How to mend it

Export with an example in which the input matters, such as a mask with padding; or remove it.
"""

from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.dataflow import Influence, merged
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding


def check(subject: Subject) -> Iterator[Finding]:
    main = subject.model.main
    if len(main.required_inputs) < 2 or not subject.is_sound:
        return  # with one input, that is `constant-output`
    if not (names := _in_doubt(subject)):
        return
    reaching = merged(subject.influences.values())
    for name in names:
        if Influence(name, True) in reaching or name in subject.model.mentioned:
            continue
        is_shape_read = Influence(name, False) in reaching
        if name in subject.roles.masks or (name in main.used and not is_shape_read):
            what = (
                "only the shape of the input `{}` is used"
                if is_shape_read
                else "the input `{}` cannot affect any output"
            )
            notes = tuple(
                Related(f"it is read by {n.label}", n.location())
                for n, _ in main.readers.get(name, ())[:1]
            )
            cure = "export with an example in which it matters, or remove it"
            yield Finding(INEFFECTIVE_INPUT, what.format(name), cure, main, name, notes)


def _in_doubt(subject: Subject) -> list[str]:
    """In a flat graph, a walk back from the outputs clears most inputs far sooner."""
    model, main = subject.model, subject.model.main
    names = [
        name for name in main.required_inputs if name in main.used or name in subject.roles.masks
    ]
    if len(model.graphs) > 1 or not names:
        return names
    kinds = {node.op_type for node in model.operators if traits_of(node).reads_shape_only}
    shapes = {name for node in main.nodes if node.op_type in kinds for name in node.outputs}
    nodes = main.upstream(main.makers({*main.outputs} - shapes), shapes)
    live = {*main.outputs, *(name for node in nodes for name in node.inputs)}
    return [name for name in names if name not in live]


INEFFECTIVE_INPUT = Rule(
    __name__, WARNING, check=check, cure="the trace lost what the source does with this input"
)
