"""External data is stored so that only some readers accept it.

onnxruntime follows links and forgives a missing or zero `length`, where `onnx.load` does not; for
an unknown key it is the other way round. The links of the Hugging Face cache are not reported.

## How to mend it

Save the model again with `onnx.save`, and copy data files instead of linking them.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PureWindowsPath

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import external, tensors
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.support.wording import quoted

_KEYS = {"location", "offset", "length", "checksum", "basepath"}


def check(subject: Subject) -> Iterator[Finding]:
    seen = set()
    for stored in subject.external_tensors:
        with suppress(external.ExternalDataError):
            problem = _problem(stored.proto, subject.model)
            if problem and problem not in seen:
                seen.add(problem)
                yield Finding(
                    EXTERNAL_DATA_LAYOUT,
                    problem,
                    "save the model again, with its data in a plain file",
                    stored.holder,
                    stored.name or None,
                )


def _problem(tensor: pb.TensorProto, model: Model) -> str | None:
    given, files = external.entries(tensor), model.data_files
    if unknown := sorted(set(given) - _KEYS):
        return f"external data has the key {quoted(unknown)}, which onnxruntime refuses"
    if (place := PureWindowsPath(given.get("location", ""))).drive and not place.root:
        return f"the location `{given['location']}` is on another drive for Windows"
    if files is None or model.origin.path is None:
        return None
    extent, location = files.extent(tensor, tensors.needed_entries(tensor)), given["location"]
    path = files.folder / location
    whole = files.file(location)
    linked = path.is_symlink() or path.stat().st_nlink > 1
    if linked and not external.in_hub_cache(model.origin.path):
        return f"the data file `{location}` is a link, which `onnx.load` refuses"
    if os.path.normpath(location).startswith(os.pardir + os.sep):
        return (
            f"the location `{location}` leaves the folder and comes back, which `onnx.load` refuses"
        )
    short = "length" not in given and extent.offset + extent.length < whole.length
    if extent.length and (short or not int(given.get("length", 1))):
        return f"a tensor in `{location}` has no `length`, so `onnx.load` misreads it"
    return None


EXTERNAL_DATA_LAYOUT = Rule(__name__, WARNING, check=check)
