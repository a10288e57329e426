"""Text from a decoder, alone or behind an encoder of text, sound or pictures."""

from onnxdoctor.core.answers import Answer
from onnxdoctor.pipeline.decoding import Decoding
from onnxdoctor.pipeline.greedy import Generation
from onnxdoctor.pipeline.measures.language import compare_language
from onnxdoctor.pipeline.measures.transcripts import compare_texts
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.tasks.task import Task


def _generates(pipeline: Pipeline) -> bool:
    ends = pipeline.main.ends
    return bool(ends.tokens) and ends.generates(pipeline.settings)


def answer(pipeline: Pipeline, prepared: Prepared) -> Answer:
    _ = pipeline.preparer.processors.tokenizer  # that it is missing must not show only at the end
    made = Generation(Decoding(pipeline, prepared)).to_its_end()
    if prepared.written and prepared.written != prepared.tokens:
        prepared.notes.append("each text is the user's turn in the folder's chat template")
    return Answer(text=made.text, finished=made.is_finished)


CONDITIONED = Task(
    "text generation", lambda p: _generates(p) and bool(p.main.ends.encoded), answer, compare_texts
)
LANGUAGE_MODEL = Task("text generation", _generates, answer, compare_language)
