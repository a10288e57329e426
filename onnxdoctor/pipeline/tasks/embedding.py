"""One vector for a whole sample, after the stages that the folder lists."""

import numpy as np

from onnxdoctor.core.answers import Answer
from onnxdoctor.inference.roles import names
from onnxdoctor.pipeline.measures.vectors import compare_neighbours, compare_vectors
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.pooling import after_stages
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.stages import stages_lacking
from onnxdoctor.pipeline.tasks.task import Task


def fits(pipeline: Pipeline) -> bool:
    found = stages_lacking(pipeline.main.ends, pipeline.settings)
    return bool(found and names.EMBEDDING_OUTPUT.search(found[0])) and not pipeline.main.ends.logits


def answer(pipeline: Pipeline, prepared: Prepared) -> Answer:
    found = stages_lacking(pipeline.main.ends, pipeline.settings)
    assert found is not None
    vector = pipeline.main.first_row(pipeline.run_front(prepared), found[0])
    if vector.ndim == 2:
        vector = vector[: len(prepared.tokens) or None]  # past that is padding
    vector = after_stages(vector, found[1], pipeline.settings)
    if vector.ndim == 2:
        prepared.notes.append(f"the folder states no pooling, so this is the mean of `{found[0]}`")
        vector = vector.mean(0)
    return Answer(embedding=tuple(np.nan_to_num(vector).tolist()))


EMBEDDING = Task("embedding", fits, answer, compare_vectors, compare_neighbours)
