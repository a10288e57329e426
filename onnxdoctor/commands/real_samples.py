"""Real samples for the commands that compare or change one graph, and so take only tensors."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onnxdoctor.commands.common import subject_of
from onnxdoctor.core.settings import Settings
from onnxdoctor.model.graph import Model
from onnxdoctor.pipeline.errors import NoAnswerError, UnknownTaskError
from onnxdoctor.pipeline.samples import real_samples
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.runner import Runner
from onnxdoctor.support.errors import DoctorError


@contextmanager
def as_tensors(
    model: Model,
    settings: Settings,
    source: InputSource,
    backend: Backend,
    timeout: float | None,
    beside: Path | None = None,
) -> Iterator[tuple[InputSource, list[str]]]:
    """The source with each real sample as the model's inputs, and notes on how they were made.

    The notes are there once the block has ended.
    """
    notes: list[str] = []
    if not (samples := real_samples(source, model.main.inputs)).each:
        yield source, notes
        return
    from onnxdoctor.pipeline.feeding import feeding_of

    backend, subject = backend.tuned(custom_ops=settings.custom_ops), subject_of(model, settings)
    with feeding_of(
        subject, samples, source, lambda s: Runner(s.model, backend, timeout), beside
    ) as feeding:
        try:
            yield feeding.source(source), notes
        except (NoAnswerError, UnknownTaskError) as error:
            raise DoctorError(f"the samples cannot be fed to the model: {error}") from None
        notes += [*feeding.notes, *filter(None, [feeding.what_was_cut()])]
