"""A transcript from scores for each frame of a recording."""

from itertools import groupby

from onnxdoctor.core.answers import Answer
from onnxdoctor.pipeline.measures.transcripts import compare_texts
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.tasks.task import Task


def fits(pipeline: Pipeline) -> bool:
    ends, settings = pipeline.main.ends, pipeline.settings
    is_other = settings.architecture and "CTC" not in settings.architecture
    return bool(ends.sound) and len(ends.shape(ends.logits)) == 3 and not is_other


def answer(pipeline: Pipeline, prepared: Prepared) -> Answer:
    graph, tokenizer = pipeline.main, pipeline.preparer.processors.tokenizer
    frames = graph.first_row(pipeline.run_front(prepared), graph.ends.logits).argmax(-1)
    # A letter that is meant twice has the blank, which is the padding token, between the two.
    tokens = [int(token) for token, _ in groupby(frames) if token != tokenizer.pad_token_id]
    return Answer(text=tokenizer.decode(tokens, group_tokens=False))


CTC = Task("speech recognition", fits, answer, compare_texts)
