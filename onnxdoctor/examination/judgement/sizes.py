"""Finds axes of the inputs that share a name and were given different sizes."""

from collections.abc import Iterator

from onnxdoctor.examination.rules.runtime.inconsistent_sizes import INCONSISTENT_SIZES
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.inputs.choose import Inputs
from onnxdoctor.runtime.values import tensors_in


def find(subject: Subject, inputs: Inputs) -> Iterator[Finding]:
    for name, pair in {a.symbol.name: (a, b) for a, b in inputs.sizes.clashes}.items():
        sizes = [next(tensors_in(inputs.values[a.input])).shape[a.position] for a in pair]
        message = (
            f"`{name}` is {sizes[0]} in `{pair[0].input}`, but {sizes[1]} in `{pair[1].input}`"
        )
        cure = "give the axes different names, or inputs in which they are equal"
        yield Finding(INCONSISTENT_SIZES, message, cure, subject.model.main, pair[1].input)
