"""How fast a generating model is: the time to its first token, and that of each later one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from onnxdoctor.comparison import timing
from onnxdoctor.comparison.side import Values
from onnxdoctor.core.speed import Timing, TokenTimes
from onnxdoctor.lint.subject import Subject
from onnxdoctor.pipeline.decoding import Decoding
from onnxdoctor.pipeline.feeding import Feeding
from onnxdoctor.pipeline.prompts import prompt_of

REPLY = 16  # tokens; the time of a whole run is that of a reply of this length


class Stage(NamedTuple):
    """One run of one graph."""

    subject: Subject
    feeds: Values
    repeats: int = 1  # how often a reply needs it


def stages_of(feeding: Feeding) -> list[Stage]:
    """On the first sample: the encoder, the prompt, and the step after it, which comes last.

    Empty unless the model generates text. Raises NoAnswerError and UnknownTaskError.
    """
    if not feeding.has_decoder:
        return []
    pipeline, prepared = feeding.pipeline, feeding.prepared(feeding.samples.each[0])
    decoding = Decoding(pipeline, prepared)
    steps = [(pipeline.encoder, pipeline.first_step(prepared))] if pipeline.encoder else []
    steps.append(decoding.next_step(prompt := prompt_of(decoding)))
    steps.append(decoding.next_step([int(decoding.feed(prompt).argmax())]))
    *first, later = (Stage(graph.ends.subject, graph.feeds(step)) for graph, step in steps)
    return [*first, later._replace(repeats=REPLY - 1)]


def of_a_reply(stages: Sequence[Stage], timings: Sequence[Timing]) -> Timing:
    """For a single stage, that is its own timing."""
    whole = timing.added(timings, [stage.repeats for stage in stages])
    if not stages[1:]:
        return whole
    return whole._replace(
        tokens=TokenTimes(timing.added(timings[:-1]).seconds, timings[-1].seconds)
    )
