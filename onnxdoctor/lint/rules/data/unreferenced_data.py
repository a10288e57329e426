"""Part of an external data file belongs to no tensor.

`onnx.save` appends to a data file that exists, so saving twice doubles it. Padding for alignment
is not counted. A file that several models share is reported too.

## How to mend it

Delete the data file before saving the model again.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import external, tensors
from onnxdoctor.model.blob import Extent
from onnxdoctor.model.findings import Finding
from onnxdoctor.support.wording import byte_size

ALIGNMENT = 1 << 16  # the most padding that a writer puts before a large tensor


def check(subject: Subject) -> Iterator[Finding]:
    files = subject.model.data_files if subject.external_tensors else None
    by_file: dict[Path | bytes, list[Extent]] = {}
    names = {}
    for stored in subject.external_tensors if files else ():
        assert files is not None
        with suppress(external.ExternalDataError):
            extent = files.extent(stored.proto, tensors.needed_entries(stored.proto))
            by_file.setdefault(extent.source, []).append(extent)
            names[extent.source] = external.entries(stored.proto)["location"]
    for source, extents in by_file.items():
        size, unused, end = Extent.of(source).length, 0, 0
        for _, offset, length in [*sorted(extents), Extent(source, size, 0)]:
            if offset > end and not (offset % 64 == 0 and offset - end < _padding(offset) and end):
                unused += offset - end
            end = max(end, offset + length)
        if unused:
            yield Finding(
                UNREFERENCED_DATA,
                f"{byte_size(unused)} of the {byte_size(size)} in `{names[source]}` belong to no "
                "tensor",
                "unless another model shares the file, delete it and save the model again",
            )


def _padding(offset: int) -> int:
    """The largest alignment that would explain this offset."""
    return min(offset & -offset, ALIGNMENT)


UNREFERENCED_DATA = Rule(__name__, WARNING, check=check)
