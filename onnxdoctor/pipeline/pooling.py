"""Applies the stages of sentence-transformers that follow the transformer."""

from collections.abc import Callable, Iterable

import numpy as np

from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.errors import UnknownTaskError
from onnxdoctor.pipeline.preparing.libraries import complaints_about, library
from onnxdoctor.pipeline.settings_files import SettingsFiles
from onnxdoctor.pipeline.stages import DENSE, NORMALIZE, POOLING, Stage

# By sentence-transformers' two names for each, in the order in which it joins them.
_POOLS: dict[tuple[str, ...], Callable[[Array], Array]] = {
    ("cls", "cls_token"): lambda rows: rows[0],
    ("max", "max_tokens"): lambda rows: rows.max(0),
    ("mean", "mean_tokens"): lambda rows: rows.mean(0),
    ("mean_sqrt_len_tokens",) * 2: lambda rows: rows.sum(0) / np.sqrt(len(rows)),
    ("weightedmean", "weightedmean_tokens"): lambda r: np.average(r, 0, range(1, len(r) + 1)),
    ("lasttoken",) * 2: lambda rows: rows[-1],
}
_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"Identity": np.asarray, "Tanh": np.tanh}


def after_stages(vector: Array, stages: Iterable[Stage], settings: SettingsFiles) -> Array:
    """`vector` is of one sample, or has a row for each of its tokens. Raises UnknownTaskError."""
    for stage in stages:
        vector = _after(stage, vector, settings)
    return vector


def _after(stage: Stage, vector: Array, settings: SettingsFiles) -> Array:
    if stage.kind == NORMALIZE:
        return np.asarray(vector / np.linalg.norm(vector, axis=-1, keepdims=True).clip(1e-12))
    if stage.kind == POOLING and vector.ndim == 2:
        stated = settings.value(stage.file(), "pooling_mode", kind=(str, list)) or []
        pooled = [
            pool(vector)
            for (mode, flag), pool in _POOLS.items()
            if mode in np.atleast_1d(stated)
            or settings.value(stage.file(), f"pooling_mode_{flag}", kind=bool)
        ]
        if pooled:
            return np.concatenate(pooled)
    activation = settings.value(stage.file(), "activation_function", kind=str) or "Tanh"
    function, path = (
        _ACTIVATIONS.get(activation.rpartition(".")[2]),
        settings.path(stage.file("model.safetensors")),
    )
    if stage.kind != DENSE or not (function and path):
        raise UnknownTaskError(f"the stage {stage.kind} in `{stage.folder}` cannot be applied here")
    with complaints_about(f"cannot apply `{path}`"):
        weights = library("safetensors.numpy").load_file(path)
        return np.asarray(
            function(vector @ weights["linear.weight"].T + weights.get("linear.bias", 0))
        )
