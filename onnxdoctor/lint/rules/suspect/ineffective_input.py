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
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding


def check(subject: Subject) -> Iterator[Finding]:
    main = subject.model.main
    if len(main.required_inputs) < 2 or not subject.is_sound:
        return  # with one input, that is `constant-output`
    reaching = merged(subject.influences.values())
    for name in main.required_inputs:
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


INEFFECTIVE_INPUT = Rule(__name__, WARNING, check=check)
