"""A tensor's external data cannot be read.

The file is missing, too short, a Git LFS pointer or outside the model's folder, or the tensor's
offset and length are wrong. A fault of one file is reported once, however many tensors lie in it.

## Example

```onnx
<ir_version: 10, opset_import: ["" : 21]>
g (float[3] x) => (float[3] y) <float[3] w = ["location" : "weights.bin"]> {
  y = Mul (x, w)
}
```

## How to mend it

Keep the data file beside the model, under the name that the model records. Renaming the file does
not change that name.
"""

from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import external, tensors
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.tensors import Stored
from onnxdoctor.support.wording import plural


def check(subject: Subject) -> Iterator[Finding]:
    files = subject.model.data_files if subject.external_tensors else None
    faults: dict[object, list[tuple[Stored, external.ExternalDataError]]] = {}
    for stored in subject.external_tensors:
        tensor, needed = stored.proto, tensors.needed_entries(stored.proto)
        try:
            (files.extent if files else external.span)(tensor, needed)
        except external.ExternalDataError as error:
            cause = external.entries(tensor)["location"] if error.shared else object()
            faults.setdefault(cause, []).append((stored, error))
    for (stored, problem), *others in faults.values():
        notes = (Related(f"this affects {plural(len(others) + 1, 'tensor')}"),) if others else ()
        yield Finding(
            EXTERNAL_DATA, problem.cause, problem.cure, stored.holder, stored.name or None, notes
        )


EXTERNAL_DATA = Rule(__name__, ERROR, check=check, with_infer=True)
