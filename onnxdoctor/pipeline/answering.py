"""Gives each real sample its answer, or says why there is none."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from onnxdoctor.core.answers import Answer, Answers
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.errors import NoAnswerError, UnknownTaskError
from onnxdoctor.pipeline.feeding import Feeding
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.pictures import thumbnail_of
from onnxdoctor.pipeline.rules.samples.cut_sample import CUT_SAMPLE
from onnxdoctor.pipeline.rules.samples.no_answer import NO_ANSWER
from onnxdoctor.pipeline.rules.samples.unknown_task import UNKNOWN_TASK
from onnxdoctor.pipeline.samples import RealSample
from onnxdoctor.pipeline.tasks import TASKS
from onnxdoctor.pipeline.tasks.task import Task
from onnxdoctor.support.wording import quoted

MAX_THUMBNAILS = 60


def answer_all(
    feeding: Feeding, progress: Callable[[Sequence[RealSample]], Iterable[RealSample]] = iter
) -> tuple[Answers | None, list[Finding]]:
    """It stops at the first sample that gets none, and keeps the answers before that."""
    pipeline, found, findings = feeding.pipeline, list[Answer](), list[Finding]()
    task, name = None, feeding.samples.each[0].name
    try:
        task = task_of(pipeline)
        for sample in progress(feeding.samples.each):
            name = sample.name
            found.append(answer_of(feeding, task, sample, with_picture=len(found) < MAX_THUMBNAILS))
    except UnknownTaskError as error:
        message = f"there are no answers, only the tensors: {error}"
        cure = "read the outputs yourself; --save-outputs keeps them"
        findings.append(Finding(UNKNOWN_TASK, message, cure, unchecked="the answers"))
    except NoAnswerError as error:
        cure = "mend what `onnxdoctor check` finds in the folder, or else run that file by itself"
        findings.append(Finding(NO_ANSWER, f"`{name}` gets no answer: {error}", cure))
    answers = (
        Answers(task.name, pipeline.files_run, tuple(found), tuple(feeding.notes))
        if task and found
        else None
    )
    if cut := feeding.what_was_cut():
        findings.append(Finding(CUT_SAMPLE, cut, "split it into shorter samples"))
    return answers, findings


def task_of(pipeline: Pipeline) -> Task:
    if task := next((task for task in TASKS if task.fits(pipeline)), None):
        return task
    raise UnknownTaskError(
        f"no known task gives {quoted(pipeline.main.ends.outputs)} in such a shape"
    )


def answer_of(
    feeding: Feeding, task: Task, sample: RealSample, *, with_picture: bool = False
) -> Answer:
    if sample.name in feeding.answers:
        return feeding.answers[sample.name]
    prepared = feeding.prepared(sample)
    answer = task.answer(feeding.pipeline, prepared)
    feeding.remarks |= dict.fromkeys(prepared.notes)
    is_drawn = with_picture and feeding.pipeline.subject.settings.excerpts
    thumbnail = thumbnail_of(prepared.picture) if prepared.picture and is_drawn else None
    answer = answer._replace(sample=sample.name, prompt=sample.text, thumbnail=thumbnail)
    return feeding.answers.setdefault(sample.name, answer)
