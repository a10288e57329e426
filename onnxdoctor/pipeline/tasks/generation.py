"""Text from a decoder, alone or behind an encoder of text, sound or pictures."""

from onnxdoctor.core.answers import Answer
from onnxdoctor.pipeline.decoding import Decoding
from onnxdoctor.pipeline.greedy import generate
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.tasks.task import Task


def fits(pipeline: Pipeline) -> bool:
    ends = pipeline.main.ends
    return bool(ends.tokens) and ends.generates(pipeline.settings)


def answer(pipeline: Pipeline, prepared: Prepared) -> Answer:
    tokenizer = pipeline.preparer.processors.tokenizer
    tokens, finished = generate(Decoding(pipeline, prepared))
    return Answer(text=tokenizer.decode(tokens, skip_special_tokens=True), finished=finished)


GENERATION = Task("text generation", fits, answer)
