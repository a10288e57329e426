"""An accelerator leaves a node to the CPU.

Checked only with `--target` and a provider, such as `onnxruntime:CoreML`. The model still runs, but
each cut in the graph costs a copy and a wait. `target-summary` counts the pieces, and names the
nodes that cause the most.

## Example

```onnx --target onnxruntime==1.23:CUDA
<ir_version: 10, opset_import: ["" : 21]>
g (float[3,3] x) => (float y) {
  y = Det (x)
}
```

## How to mend it

Start with the nodes that the summary names. One at the very start or end of the graph costs little.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.cures import cure_in
from onnxdoctor.lint.rules.target import findings
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.targets.target import Concern


def check(subject: Subject) -> Iterator[Finding]:
    return findings(subject, Concern.FALLBACK, TARGET_FALLBACK)


TARGET_FALLBACK = Rule(__name__, WARNING, check=check, cure=cure_in("targets"))
