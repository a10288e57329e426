"""Boxes from a head like DETR's: a fixed number of queries, each with scores and a box."""

from onnxdoctor.comparison.scores import sigmoid, softmax
from onnxdoctor.core.answers import Answer
from onnxdoctor.inference.roles import names
from onnxdoctor.pipeline.boxes import LEAST_SCORE, boxes_in_picture, corners
from onnxdoctor.pipeline.labels import label_names
from onnxdoctor.pipeline.measures.detections import compare_boxes
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.tasks.task import Task


def _boxes_of(pipeline: Pipeline) -> str | None:
    ends = pipeline.main.ends
    has_queries = ends.picture and len(ends.shape(ends.logits)) == 3
    return next(filter(names.BOXES.search, ends.outputs), None) if has_queries else None


def answer(pipeline: Pipeline, prepared: Prepared) -> Answer:
    graph, outputs, labels = pipeline.main, pipeline.run_front(prepared), label_names(pipeline)
    logits, boxes = (graph.first_row(outputs, n) for n in (graph.ends.logits, _boxes_of(pipeline)))
    # DETR has a last class for "no object". Its successors score each class by itself.
    is_mostly_last = (logits.argmax(-1) == logits.shape[-1] - 1).mean() > 0.5
    has_no_object = logits.shape[-1] == len(labels) + 1 if labels else is_mostly_last
    scores = softmax(logits)[:, :-1] if has_no_object else sigmoid(logits)
    height, width = graph.ends.sides_of(prepared.arrays)
    places = corners(boxes) * (width, height, width, height)
    kept = scores.max(-1) >= LEAST_SCORE
    return Answer(
        boxes=boxes_in_picture(
            places[kept], scores[kept].max(-1), scores[kept].argmax(-1), prepared, labels
        )
    )


DETR = Task("object detection", lambda pipeline: bool(_boxes_of(pipeline)), answer, compare_boxes)
