"""Writes a reduced case, but only after a copy on disk has shown the fault once more."""

from __future__ import annotations

import os
from itertools import count
from pathlib import Path
from typing import NamedTuple

from onnxdoctor.model import reader, writer
from onnxdoctor.reduce.cases import Case, KeptFault
from onnxdoctor.reduce.results import Symptom
from onnxdoctor.runtime.storage import files
from onnxdoctor.support.errors import DoctorError


class Saved(NamedTuple):
    symptom: Symptom
    inputs: Path | None


def save(case: Case, fault: KeptFault, output: Path, inputs: Path | None, scratch: Path) -> Saved:
    """Writes the reduced model and its inputs. Raises DoctorError if a saved copy loses the fault.

    If `inputs` is None, the inputs are written beside the model, under a name that overwrites no
    other data.
    """
    draft, draft_inputs = scratch / f"reduced{output.suffix}", scratch / "reduced-inputs.npz"
    writer.write(case.model.copy(), draft)
    feeds = case.feeds
    if feeds:
        files.save(draft_inputs, feeds, "input")
        feeds = files.load(draft_inputs, {}, "input")
    symptom = fault.shown_by(Case(reader.read(draft), feeds))
    if symptom is None:
        raise DoctorError(
            "the reduced model did not show the fault a second time, so nothing was written; "
            "the fault may come and go, or lie in how the file is stored"
        )
    if feeds:
        inputs = inputs or _free_name(output, draft_inputs.read_bytes())
        files.save(inputs, feeds, "input")
    writer.write(case.model.copy(), output)
    return Saved(symptom, inputs if feeds else None)


def _free_name(model: Path, content: bytes) -> Path:
    for number in count(1):
        path = model.with_name(f"{model.stem}.inputs{f'-{number}' if number > 1 else ''}.npz")
        if not os.path.lexists(path) or (path.is_file() and path.read_bytes() == content):
            break
    return path
