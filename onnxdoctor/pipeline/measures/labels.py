"""Two classifiers."""

from onnxdoctor.pipeline.measures.tally import Asked, Tally

BEST = 5  # labels in an answer


def compare_labels(first: Asked, second: Asked, tally: Tally) -> None:
    a, b = first.answer(), second.answer()
    ours, theirs = ([found.label for found in answer.labels or ()] for answer in (a, b))
    tally.add_answers(a, b, is_same=ours[:1] == theirs[:1])
    if len(ours) == BEST:  # with fewer classes, the best five are all of them
        tally.add("top5_overlap", sum(label in theirs for label in ours), len(ours))
