"""Loads a checkpoint with transformers. Only a name with `hf:` may use the network."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from onnxdoctor.diff.pytorch.torch_api import TorchModule, torch
from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.preparing.libraries import complaints_about, library
from onnxdoctor.pipeline.settings_files import SettingsFiles
from onnxdoctor.support.wording import quoted

_SETTINGS = (
    "*.json",
    "vocab.txt",
    "merges.txt",
    "*.model",
    "*.spm",
    "*.jinja",
    "*_Dense/*.safetensors",
)
_OTHER_FORMATS = ("onnx/*", "openvino/*", "coreml/*")


@dataclass
class Checkpoint:
    folder: Path
    model: TorchModule
    settings: SettingsFiles
    notes: list[str]

    def stored_weights(self, rows: int) -> Iterator[tuple[str, list[int], Callable[[], Array]]]:
        """Yields each stored weight's name, its shape, and a function that reads its first `rows`.

        The function must be called before the iteration goes on, while the file is still open.
        """
        files = sorted(self.folder.glob("model*.safetensors"))
        if not files:  # a pickled checkpoint cannot be read in part, so the loaded weights stand in
            for name, weight in self.model.state_dict().items():
                yield name, [*weight.shape], partial(_first_rows, weight, rows)
        for file in files:
            with library("safetensors").safe_open(file, "pt") as stored:
                for name in stored.keys():  # noqa: SIM118 - `stored` is not a dict
                    part = stored.get_slice(name)
                    yield name, part.get_shape(), partial(_first_rows, part, rows)

    def stored_names(self, module: str) -> Iterator[str]:
        """Yields the names under which the files store a module's own weights.

        The weights are found by their values, since transformers may rename them on loading.
        """
        weights = [
            w for w in self.model.get_submodule(module).parameters(recurse=False) if w.ndim > 1
        ]
        for name, shape, read in self.stored_weights(1) if weights else ():
            alike = (w.detach()[:1].numpy() for w in weights if [*w.shape] == shape)
            if any(np.array_equal(first, read()) for first in alike):
                yield name


def _first_rows(part: Any, rows: int) -> Array:
    return np.asarray(part[:rows].float().numpy())


def load_checkpoint(named: str, hub_name: str | None) -> Checkpoint:
    """Loads a checkpoint in float32, and runs none of its own code. Raises DoctorError."""
    transformers = library("transformers")
    transformers.utils.logging.disable_progress_bar()
    with complaints_about(f"cannot load `{named}`"):
        folder = _fetched(hub_name) if hub_name is not None else Path(named).absolute()
        safely = {"trust_remote_code": False, "local_files_only": True}
        config = transformers.AutoConfig.from_pretrained(folder, **safely)
        classes = (getattr(transformers, name, None) for name in config.architectures or ())
        known = (
            c
            for c in classes
            if isinstance(c, type) and issubclass(c, transformers.PreTrainedModel)
        )
        loader: Any = next(known, transformers.AutoModel)
        model, report = loader.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **safely
        )
    missing = quoted(sorted(report["missing_keys"]))
    notes = [f"the checkpoint lacks {missing}, which transformers made up"] if missing else []
    return Checkpoint(folder, model.eval(), SettingsFiles([str(folder)]), notes)


def _fetched(name: str) -> Path:
    """Downloads a checkpoint from the Hub. `NAME@REVISION` chooses a branch or a commit."""
    repository, _, revision = name.partition("@")
    for weights in ("model*.safetensors", "pytorch_model*.bin"):
        found = library("huggingface_hub").snapshot_download(
            repository,
            revision=revision or None,
            allow_patterns=[weights, *_SETTINGS],
            ignore_patterns=[*_OTHER_FORMATS],
        )
        if any(Path(found).glob(weights)):
            break
    return Path(found)
