"""Two language models. Both are fed the same text: left to generate, they part once and for all."""

from itertools import islice, zip_longest

import numpy as np

from onnxdoctor.comparison.scores import agreement
from onnxdoctor.core.answers import Answer
from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.decoding import Decoding
from onnxdoctor.pipeline.errors import NoAnswerError
from onnxdoctor.pipeline.greedy import Generation
from onnxdoctor.pipeline.measures.tally import Asked, Tally
from onnxdoctor.pipeline.samples import RealSample

NEW_TOKENS = 16  # that are generated to see whether the two part, unless the user says otherwise
SHOWN_AFTER, WRITTEN_ON = 4, 5  # tokens from where they part, in the first so many that do


def compare_language(first: Asked, second: Asked, tally: Tally) -> None:
    tally.is_chaotic, prepared = True, first.prepared()
    decodings = [Decoding(side.pipeline, side.prepared()) for side in (first, second)]
    a, b = (decoding.scores_at_each(prepared.written) for decoding in decodings)
    _add_predictions(a, b, prepared.written, tally)
    if not tally.needs("same_answers", "tokens_in_common"):
        return
    if prepared.sample.is_question and prepared.tokens != prepared.written:
        for decoding in decodings:
            decoding.restart()
    ours, theirs = (Generation(decoding, NEW_TOKENS) for decoding in decodings)
    _add_generations(ours, theirs, prepared.sample, tally)


def _add_predictions(a: Array, b: Array, tokens: list[int], tally: Tally) -> None:
    rows, width = min(len(a), len(b)), min(a.shape[1], b.shape[1])  # a table may be padded
    if max(tokens) >= width:
        raise NoAnswerError(
            f"the two have vocabularies of {a.shape[1]:,} and {b.shape[1]:,} tokens"
        )
    a, b = a[-rows:, :width], b[-rows:, :width]
    if agreed := agreement(b, a, -1):
        tally.add("top1_agreement", agreed.top1, agreed.positions)
        tally.add("kl_divergence", agreed.divergence, agreed.positions)
    if rows > 1:
        following = tokens[1 - rows :]
        tally.losses.append((_loss(a[:-1], following), _loss(b[:-1], following), rows - 1))


def _loss(scores: Array, tokens: list[int]) -> float:
    """The negative logarithm of the tokens' probabilities, summed."""
    shifted = scores - scores.max(-1, keepdims=True)
    return float((np.log(np.exp(shifted).sum(-1)) - shifted[range(len(tokens)), tokens]).sum())


def _add_generations(a: Generation, b: Generation, sample: RealSample, tally: Tally) -> None:
    ours, theirs = iter(a), iter(b)
    parts_at = next((n for n, (x, y) in enumerate(zip_longest(ours, theirs)) if x != y), None)
    for rest in (ours, theirs) if len(tally.changed) < WRITTEN_ON else ():
        _ = [*islice(rest, SHOWN_AFTER - 1)]
    answers = [Answer(sample.name, sample.text, made.text, made.is_finished) for made in (a, b)]
    tally.add_answers(answers[0], answers[1], is_same=parts_at is None, parts_at=parts_at)
    if parts_at is not None:
        tally.add("tokens_in_common", parts_at)
