"""Two detectors."""

import numpy as np

from onnxdoctor.core.answers import Box
from onnxdoctor.pipeline.boxes import overlaps
from onnxdoctor.pipeline.measures.tally import Asked, Tally

LEAST_OVERLAP = 0.5  # from here, two boxes of one label are of one object


def compare_boxes(first: Asked, second: Asked, tally: Tally) -> None:
    a, b = first.answer(), second.answer()
    ours, new = a.boxes or (), [*(b.boxes or ())]
    kept = sum(_takes_match(box, new) for box in ours)
    tally.add("boxes_kept", kept, len(ours))
    tally.add("boxes_lost", len(ours) - kept)
    tally.add("boxes_new", len(new))
    if ours or new:  # that neither finds anything says little of their agreement
        tally.add_answers(a, b, is_same=kept == len(ours) and not new)


def _takes_match(box: Box, others: list[Box]) -> bool:
    """Removes the one of its label that it overlaps most."""
    alike = [other for other in others if other.label == box.label]
    shares = overlaps(np.array(box.box), np.reshape([other.box for other in alike], (-1, 4)))
    if not alike or shares.max() < LEAST_OVERLAP:
        return False
    others.remove(alike[shares.argmax()])
    return True
