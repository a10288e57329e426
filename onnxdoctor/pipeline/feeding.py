"""Turns real samples into the inputs of one graph, which is all that the layers below know of."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from onnxdoctor.comparison.side import ModelSide, Side
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.decoding import Decoding
from onnxdoctor.pipeline.graph import Arrays
from onnxdoctor.pipeline.layout import folder_around
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.prompts import prompt_of
from onnxdoctor.pipeline.samples import Medium, RealSample, RealSamples
from onnxdoctor.runtime.options import InMemory, InputSource
from onnxdoctor.runtime.runner import Runner
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import quoted, series


class NotTakenError(DoctorError):
    """The graph has no input for such a sample."""


class _Lazy(Mapping[str, Array]):
    """Arrays that are made when they are read, so that memory does not grow with the samples."""

    def __init__(self, make: Callable[[], Arrays]) -> None:
        self._make = make

    def __getitem__(self, name: str) -> Array:
        return self._make()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._make())

    def __len__(self) -> int:
        return len(self._make())


@dataclass
class Feeding:
    pipeline: Pipeline
    samples: RealSamples
    cuts: dict[str, str] = field(default_factory=dict)  # by sample, how much was left out
    remarks: dict[str, None] = field(default_factory=dict)  # on how the samples were prepared

    @property
    def notes(self) -> list[str]:
        return [*self.samples.notes, *self.remarks]

    def what_was_cut(self) -> str | None:
        if not self.cuts:
            return None
        (name, how), *others = self.cuts.items()
        more = f", and so was that of {quoted(name for name, _ in others)}" if others else ""
        return f"`{name}` {how}, so its end was left out{more}"

    def prepared(self, sample: RealSample) -> Prepared:
        preparer = self.pipeline.preparer
        media = {sample.medium, *([] if sample.text is None else [Medium.TEXT])}
        if not any(map(preparer.takes, media)):
            front = self.pipeline.front
            takes = series(f"`{name}` {kind}" for name, kind in front.ends.inputs.items()) or "none"
            raise NotTakenError(
                f"`{front.file.path}` has no input for a {sample.medium}: it takes {takes}"
            )
        prepared = preparer.prepare(sample)
        self.remarks |= dict.fromkeys(prepared.notes)
        self.cuts |= {sample.name: prepared.cut} if prepared.cut else {}
        return prepared

    def feeds(self, sample: RealSample) -> Arrays:
        """Of the first run that the sample makes of the pipeline's own graph."""
        pipeline, prepared = self.pipeline, self.prepared(sample)
        if pipeline.own is pipeline.front:
            return pipeline.own.feeds(pipeline.first_step(prepared))
        decoding = Decoding(pipeline, prepared)
        tokens = prompt_of(decoding)
        if pipeline.own is not pipeline.main:
            tokens = [int(decoding.feed(tokens).argmax())]
        return pipeline.own.feeds(decoding.next_step(tokens)[1])

    def source(self, given: InputSource) -> InputSource:
        """The same, with each real sample as that graph's inputs."""
        feeds = lru_cache(maxsize=1)(self.feeds)
        each = tuple(
            InMemory(s.name, _Lazy(partial(feeds, s)), is_real=True) for s in self.samples.each
        )
        if each[1:] or given.samples:
            return given._replace(path=None, samples=each, texts=())
        return given._replace(path=each[0], texts=())


@contextmanager
def feeding_of(
    subject: Subject,
    samples: RealSamples,
    source: InputSource,
    runner_for: Callable[[Subject], Runner],
    beside: Path | None = None,
) -> Iterator[Feeding]:
    """Its sessions end with the block.

    Where the model lies in no export's folder, that of a model `beside` it prepares the samples.
    """
    paths = filter(None, (subject.model.origin.path, beside))
    folder = next(filter(None, (folder_around(str(path)) for path in paths)), None)
    with ExitStack() as sessions:

        def side_for(part: Subject) -> Side:
            return ModelSide(sessions.enter_context(runner_for(part)), part.analysis)

        yield Feeding(Pipeline(subject, folder, side_for, source.max_new_tokens), samples)
