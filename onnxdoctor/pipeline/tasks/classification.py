"""The best labels for a whole sample."""

import numpy as np

from onnxdoctor.comparison.scores import are_shares, sigmoid, softmax
from onnxdoctor.core.answers import Answer, Label
from onnxdoctor.inference.roles import names
from onnxdoctor.inference.roles.outputs import class_axes
from onnxdoctor.pipeline.labels import label_names
from onnxdoctor.pipeline.measures.labels import BEST, compare_labels
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.settings_files import CONFIG
from onnxdoctor.pipeline.tasks.task import Task


def _scores_of(pipeline: Pipeline) -> str | None:
    """The one output that has a score for each class. A convolution leaves sides of 1 after it."""
    ends = pipeline.main.ends
    found = [ends.logits] if ends.logits else [*class_axes(ends.subject.analysis)]
    if not found and len(ends.outputs) == 1 and pipeline.settings.labels:
        found = [name for name in ends.outputs if not names.FEATURES.search(name)]
    flat = [n for n in found if len(ends.shape(n)) >= 2 and {*ends.shape(n)[2:]} <= {1}]
    return flat[0] if len(flat) == 1 else None


def answer(pipeline: Pipeline, prepared: Prepared) -> Answer:
    logits = pipeline.main.first_row(pipeline.run_front(prepared), _scores_of(pipeline)).ravel()
    problem = pipeline.settings.value(CONFIG, "problem_type", kind=str)
    if problem == "regression" or pipeline.main.ends.is_made_by(_scores_of(pipeline), "Sigmoid"):
        scores = logits
    elif problem == "multi_label_classification" or len(logits) == 1:
        scores = sigmoid(logits)
    else:
        is_done = not pipeline.main.ends.logits and are_shares(logits, 0)
        scores = logits if is_done else softmax(logits)
    labels, best = label_names(pipeline), np.argsort(-logits, kind="stable")[:BEST].tolist()
    return Answer(labels=tuple(Label(labels.get(n, f"class {n}"), float(scores[n])) for n in best))


CLASSIFICATION = Task(
    "classification", lambda pipeline: bool(_scores_of(pipeline)), answer, compare_labels
)
