"""The geometry that detectors share. A row of four is left, top, right and bottom."""

from collections.abc import Mapping

import numpy as np

from onnxdoctor.core.answers import Box
from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.preparing.prepared import Prepared

LEAST_SCORE = 0.5
MOST_OVERLAP = 0.7  # past it, two boxes of one class are of one object; Ultralytics' default
MAX_BOXES = 300


def corners(centred: Array) -> Array:
    """From rows of a centre, a width and a height."""
    centres, sides = centred[:, :2], centred[:, 2:4]
    return np.hstack([centres - sides / 2, centres + sides / 2])


def overlaps(box: Array, others: Array) -> Array:
    """The area that it shares with each, over the area of their union."""
    shared = (
        (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(-1)
    )
    areas = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(-1)
    return np.asarray(shared / (areas - shared).clip(1e-9))


def without_overlaps(places: Array, scores: Array, classes: Array) -> list[int]:
    """The rows that no better box of their class covers."""
    left, kept = np.argsort(-scores, kind="stable"), list[int]()
    while left.size and len(kept) < MAX_BOXES:
        best, left = left[0], left[1:]
        kept.append(int(best))
        is_covered = overlaps(places[best], places[left]) > MOST_OVERLAP
        left = left[~is_covered | (classes[left] != classes[best])]
    return kept


def boxes_in_picture(
    places: Array, scores: Array, classes: Array, prepared: Prepared, labels: Mapping[int, str]
) -> tuple[Box, ...]:
    """From the pixels of the model's input to those of the picture. The best comes first."""
    assert prepared.picture is not None and prepared.frame is not None
    (left, top, width, height), size = prepared.frame, np.tile(prepared.picture.size, 2)
    shares = (places - np.tile((left, top), 2)) / np.tile((width, height), 2)
    pixels = (shares.clip(0, 1) * size).round(1).tolist()
    return tuple(
        Box(labels.get(int(classes[n]), f"class {classes[n]}"), float(scores[n]), tuple(pixels[n]))
        for n in np.argsort(-scores, kind="stable")
    )
