"""Boxes from a YOLO head: one row of a box and its scores for each cell of a few grids."""

import numpy as np

from onnxdoctor.core.answers import Answer
from onnxdoctor.inference.roles import names
from onnxdoctor.pipeline.boxes import boxes_in_picture, corners, without_overlaps
from onnxdoctor.pipeline.errors import UnknownTaskError
from onnxdoctor.pipeline.labels import label_names
from onnxdoctor.pipeline.measures.detections import compare_boxes
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.tasks.task import Task

LEAST_CONFIDENCE = 0.25  # Ultralytics' default: these heads score lower than DETR's
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_ANCHORS = 3  # for each cell, up to YOLOv7
_FINISHED_ROW = 6  # the corners, the score and the class, from a head that needs no suppression


def fits(pipeline: Pipeline) -> bool:
    ends = pipeline.main.ends
    (first, *others) = ends.outputs or [""]
    is_head = len(ends.shape(first)) == 3 and not names.FEATURES.search(first) and not ends.logits
    return (
        bool(ends.picture)
        and is_head
        and not others
        and ends.metadata.get("task", "detect") == "detect"
    )


def answer(pipeline: Pipeline, prepared: Prepared) -> Answer:
    graph = pipeline.main
    rows = graph.first_row(pipeline.run_front(prepared), next(iter(graph.ends.outputs)))
    height, width = graph.ends.sides_of(prepared.arrays)
    cells = {sum(-(-height // s) * -(-width // s) for s in strides) for strides in _STRIDES}
    is_finished = False
    if rows.shape[1] in cells and len(rows) > 4:  # from YOLOv8 on
        places, scores = corners(rows[:4].T), rows[4:].T
    elif len(rows) / _ANCHORS in cells and rows.shape[1] > 5:  # with a score for "an object"
        places, scores = corners(rows[:, :4]), rows[:, 5:] * rows[:, 4:5]
    elif is_finished := rows.shape[1] == _FINISHED_ROW and bool((rows[:, 5] % 1 == 0).all()):
        places, scores = rows[:, :4], rows[:, 4:5]
    else:
        raise UnknownTaskError(f"an output of {[*rows.shape]} for each picture is no known head")
    if scores.size and not 0 <= scores.min() <= scores.max() <= 1:
        raise UnknownTaskError("the output has the shape of a YOLO head, and not its scores")
    classes, best = rows[:, 5].astype(int) if is_finished else scores.argmax(-1), scores.max(-1)
    kept = np.flatnonzero(best >= LEAST_CONFIDENCE)
    if not is_finished:
        kept = kept[without_overlaps(places[kept], best[kept], classes[kept])]
    labels = label_names(pipeline)
    return Answer(boxes=boxes_in_picture(places[kept], best[kept], classes[kept], prepared, labels))


YOLO = Task("object detection", fits, answer, compare_boxes)
