"""Two models that embed."""

import numpy as np

from onnxdoctor.core.measures import Changed
from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.errors import NoAnswerError
from onnxdoctor.pipeline.measures.tally import Asked, Tally

LEAST_SAMPLES = 3  # with two, each is the other's neighbour in any model
MAX_SEARCHED = 4096  # samples, since each is held against all


def compare_vectors(first: Asked, second: Asked, tally: Tally) -> None:
    a, b = first.answer(), second.answer()
    ours, theirs = (_directions(np.array(answer.embedding)) for answer in (a, b))
    if ours.shape != theirs.shape:
        raise NoAnswerError(f"the embeddings have {len(ours):,} and {len(theirs):,} numbers")
    tally.add("cosine", float(ours @ theirs))
    tally.answers += [(a, b)] if len(tally.answers) < MAX_SEARCHED else []


def compare_neighbours(tally: Tally) -> None:
    """Whether each sample has the same one nearest to it in both models."""
    answers = tally.answers
    if len(answers) >= LEAST_SAMPLES:
        ours, theirs = (
            _neighbours(np.array([pair[end].embedding for pair in answers])) for end in (0, 1)
        )
        for pair, *nearest in zip(answers, ours, theirs, strict=False):
            tally.add("neighbours_kept", nearest[0] == nearest[1])
            if nearest[0] != nearest[1]:
                others = (answers[n][0] for n in nearest)
                sides = (
                    own._replace(embedding=None, text=f"nearest: {other.prompt or other.sample}")
                    for own, other in zip(pair, others, strict=True)
                )
                tally.changed.append(Changed(next(sides), next(sides)))


def _directions(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-30))


def _neighbours(vectors: Array) -> list[int]:
    directions = _directions(vectors)
    cosines = (directions @ directions.T).round(9)  # two equal samples must tie
    np.fill_diagonal(cosines, -np.inf)
    return [*map(int, cosines.argmax(-1))]
