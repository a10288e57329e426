"""One vector for a whole sample, after the stages that the folder lists."""

from collections.abc import Callable

import numpy as np

from onnxdoctor.core.answers import Answer
from onnxdoctor.inference.roles import names
from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.errors import UnknownTaskError
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.libraries import complaints_about, library
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.settings_files import SettingsFiles
from onnxdoctor.pipeline.stages import DENSE, NORMALIZE, POOLING, Stage, stages_lacking
from onnxdoctor.pipeline.tasks.task import Task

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


def fits(pipeline: Pipeline) -> bool:
    found = stages_lacking(pipeline.main.ends, pipeline.settings)
    return bool(found and names.EMBEDDING_OUTPUT.search(found[0])) and not pipeline.main.ends.logits


def answer(pipeline: Pipeline, prepared: Prepared) -> Answer:
    found = stages_lacking(pipeline.main.ends, pipeline.settings)
    assert found is not None
    vector = pipeline.main.first_row(pipeline.run_front(prepared), found[0])
    if vector.ndim == 2:
        vector = vector[: len(prepared.tokens) or None]  # past that is padding
    for stage in found[1]:
        vector = _after(stage, vector, pipeline.settings)
    if vector.ndim == 2:
        prepared.notes.append(f"the folder states no pooling, so this is the mean of `{found[0]}`")
        vector = vector.mean(0)
    return Answer(embedding=tuple(np.nan_to_num(vector).tolist()))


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


EMBEDDING = Task("embedding", fits, answer)
