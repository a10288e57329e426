"""Real samples for the commands that compare or change one graph, and so take only tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from onnxdoctor.commands.common import subject_of
from onnxdoctor.core.settings import Settings
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.pipeline.errors import NoAnswerError, UnknownTaskError
from onnxdoctor.pipeline.samples import real_samples
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.support.errors import DoctorError

if TYPE_CHECKING:
    from onnxdoctor.pipeline.feeding import Feeding


class Fed(NamedTuple):
    source: InputSource  # with each real sample as the model's inputs
    feeding: Feeding | None = None  # None unless there are real samples

    @property
    def notes(self) -> list[str]:
        """On how the samples have been prepared so far."""
        feeding = self.feeding
        return [*feeding.notes, *filter(None, [feeding.what_was_cut()])] if feeding else []


@contextmanager
def as_tensors(
    model: Model,
    settings: Settings,
    source: InputSource,
    backend: Backend,
    timeout: float | None,
    beside: Path | None = None,
) -> Iterator[Fed]:
    if not (samples := real_samples(source, model.main.inputs)).each:
        yield Fed(source)
        return
    from onnxdoctor.pipeline.feeding import feeding_of

    subject, runner_for = subject_of(model, settings), runners_on(backend, settings, timeout)
    with feeding_of(subject, samples, source, runner_for, beside) as feeding:
        try:
            yield Fed(feeding.source(source, whole_texts=True), feeding)
        except (NoAnswerError, UnknownTaskError) as error:
            raise DoctorError(f"the samples cannot be fed to the model: {error}") from None


def runners_on(
    backend: Backend, settings: Settings, timeout: float | None
) -> Callable[[Subject], Runner]:
    tuned = backend.tuned(custom_ops=settings.custom_ops)
    return lambda part: Runner(part.model, tuned, timeout)
