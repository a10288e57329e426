"""The model's own file is larger than 2 GiB.

That is protobuf's limit, so onnx and onnxruntime call the file corrupt.

## How to mend it

Save it with `save_as_external_data=True`, which moves the weights into a second file.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import byte_size

LIMIT = 2**31 - 1


def check(subject: Subject) -> Iterator[Finding]:
    origin = subject.model.origin
    if origin.form == "binary" and origin.blob.length > LIMIT:
        yield Finding(
            MODEL_TOO_LARGE,
            f"the file has {byte_size(origin.blob.length)}, and protobuf reads at most 2 GiB",
            "save the weights as external data",
        )


MODEL_TOO_LARGE = Rule(__name__, ERROR, check=check)
