"""What every task is."""

from collections.abc import Callable
from typing import NamedTuple

from onnxdoctor.core.answers import Answer
from onnxdoctor.pipeline.measures.tally import Asked, Tally
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared


class Task(NamedTuple):
    name: str
    fits: Callable[[Pipeline], bool]  # by the graphs and the settings, without running anything
    # It may add to the sample's notes. Raises NoAnswerError and UnknownTaskError.
    answer: Callable[[Pipeline, Prepared], Answer]
    compare: Callable[[Asked, Asked, Tally], None]  # two models, on one sample
    conclude: Callable[[Tally], None] = lambda _: None  # what takes all the samples together
