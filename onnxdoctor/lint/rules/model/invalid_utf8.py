"""A name or another string is not UTF-8.

Protobuf lets it through, but onnx's checker refuses it and Python callers fail on it. onnxdoctor
shows such bytes as escapes.

## How to mend it

Export again with the names encoded as UTF-8.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import quoted


def check(subject: Subject) -> Iterator[Finding]:
    if invalid := dict.fromkeys(subject.model.origin.invalid_strings):
        names = quoted(text[:60] for text in invalid)
        yield Finding(
            INVALID_UTF8,
            f"not valid UTF-8: {names}",
            "rename, and save the model again",
            value=next(iter(invalid)),
        )


INVALID_UTF8 = Rule(__name__, ERROR, check=check)
