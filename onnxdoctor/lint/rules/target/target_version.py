"""The model's IR version or an opset is newer than the target loads.

Checked only with `--target`. The limits of each onnxruntime release since 1.6 are known.

## Example

```onnx --target onnxruntime==1.16
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) {
  y = Relu (x)
}
```

## How to mend it

Export at a lower opset and IR version, or deploy the release that the help names.
`onnx.helper.make_model` stamps the newest of both unless told otherwise.
"""

from collections.abc import Iterator
from dataclasses import replace

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.targets.target import Target, Versions


def check(subject: Subject) -> Iterator[Finding]:
    for target in subject.targets:
        yield from (replace(found, target=target.label) for found in _judge(subject, target))


def _judge(subject: Subject, target: Target) -> Iterator[Finding]:
    limits = target.newest
    if limits is None:
        return
    needed = Versions.of(subject.model)
    oldest = target.oldest_for(needed)
    newer = f", or use {oldest} or later" if oldest else ""
    for what, have, most in zip(
        ("IR version", "opset", "ai.onnx.ml opset"), needed, limits, strict=True
    ):
        if have > most:
            yield Finding(
                TARGET_VERSION,
                f"{target.label} loads {what} {most} at most, and the model has {have}",
                f"export with {what} {most}{newer}",
            )


TARGET_VERSION = Rule(__name__, ERROR, check=check)
