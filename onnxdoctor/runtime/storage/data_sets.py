"""Finds the test data that lies beside a model."""

import os
import re
from pathlib import Path
from typing import NamedTuple

_FOLDER = re.compile(r"test_data_set_([0-9]+)")


class DataSet(NamedTuple):
    name: str
    inputs: Path | None
    outputs: Path | None


def data_sets_of(model: Path) -> list[DataSet]:
    """Returns the test data beside a model: `MODEL.inputs.npz` and `MODEL.outputs.npz`, and then
    the `test_data_set_N` folders.

    The folders are skipped if the model has an outputs file of its own and other models lie beside
    it, since the folders may belong to one of those.
    """
    inputs, outputs = (
        path if os.path.lexists(path) else None
        for path in (model.with_name(f"{model.stem}.{role}s.npz") for role in ("input", "output"))
    )
    first = inputs or outputs
    named = [DataSet(first.name, inputs, outputs)] if first else []
    numbered = {
        folder: int(match[1])
        for folder in model.parent.glob("test_data_set_*")
        if (match := _FOLDER.fullmatch(folder.name)) and folder.is_dir()
    }
    if numbered and outputs and any(other != model for other in model.parent.glob("*.onnx")):
        return named
    return named + [
        DataSet(folder.name, _holding(folder, "input"), _holding(folder, "output"))
        for folder in sorted(numbered, key=lambda folder: (numbered[folder], folder.name))
    ]


def _holding(folder: Path, role: str) -> Path | None:
    return folder if any(folder.glob(f"{role}_[0-9]*.pb")) else None
