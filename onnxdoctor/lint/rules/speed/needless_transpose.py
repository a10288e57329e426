"""One Transpose undoes another, and the nodes between them could work in the first layout.

Converters from frameworks that put channels last leave such pairs round many layers. `check`
mentions them as `info`, since onnxruntime removes most of them when it loads the model.
`run --profile` warns of those that really ran and took time.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,8,32,32] x) => (float[1,8,32,32] y) {
  last = Transpose <perm = [0, 2, 3, 1]> (x)
  active = Relu (last)
  y = Transpose <perm = [0, 3, 1, 2]> (active)
}
```

## How to mend it

Keep one layout throughout the export. `repair --speed` removes a pair that has only elementwise
nodes between.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import INFO, WARNING, Rule
from onnxdoctor.lint.patterns.transposes import round_trips
from onnxdoctor.lint.profiled import Profiled
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding, as_one
from onnxdoctor.support.wording import plural

_CURE = "keep one layout throughout the export, or try `repair --speed`"


def check(subject: Subject) -> Iterator[Finding]:
    found = [
        Finding(NEEDLESS_TRANSPOSE, f"this Transpose undoes {way[0].label}", _CURE, way[-1])
        for way in (round_trips(subject.model) if subject.is_sound else ())
    ]
    return as_one(found)


def explain(run: Profiled) -> Iterator[Finding]:
    ways = [*round_trips(run.subject.model)]
    near = {node for way in ways for node in way}
    kernels = run.where(lambda kernel: kernel.op_type == "Transpose" and kernel.node in near)
    if run.blames(kernels):
        message = (
            f"changing the layout and changing it back takes {run.cost(kernels)}, "
            f"in {plural(len(kernels), 'Transpose node')}"
        )
        yield Finding(NEEDLESS_TRANSPOSE, message, _CURE, kernels[0].node, severity=WARNING)


NEEDLESS_TRANSPOSE = Rule(__name__, INFO, check=check, explain=explain, order=6)
