"""Turns real samples into the inputs of one graph, which is all that the layers below know of."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from onnxdoctor.comparison.side import ModelSide, Side, Values
from onnxdoctor.core.answers import Answer
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.decoding import Decoding
from onnxdoctor.pipeline.graph import Arrays
from onnxdoctor.pipeline.greedy import Generation
from onnxdoctor.pipeline.layout import Part, folder_around
from onnxdoctor.pipeline.pipeline import Pipeline
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.pipeline.prompts import prompt_of
from onnxdoctor.pipeline.samples import Medium, RealSample, RealSamples
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.options import InMemory, InputSource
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
    answers: dict[str, Answer] = field(default_factory=dict)  # by sample, as far as they are known
    _texts: dict[str, list[int]] = field(default_factory=dict)
    _last: Prepared | None = None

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
        if self._last and self._last.sample == sample:
            return self._last
        preparer = self.pipeline.preparer
        media = {sample.medium, *([] if sample.text is None else [Medium.TEXT])}
        if not any(map(preparer.takes, media)):
            front = self.pipeline.front
            takes = series(f"`{name}` {kind}" for name, kind in front.ends.inputs.items()) or "none"
            raise NotTakenError(
                f"`{front.file.path}` has no input for a {sample.medium}: it takes {takes}"
            )
        prepared = self._last = preparer.prepare(sample)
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

    def feeds_of_text(self, sample: RealSample, *, through_cache: bool = False) -> Arrays:
        """For a decoder, the whole text at once; or its last token, after a cache of the others."""
        pipeline = self.pipeline
        if pipeline.own.file.part is Part.ENCODER or not self.has_decoder:
            return self.feeds(sample)
        decoding, tokens = Decoding(pipeline, self.prepared(sample)), self._text_of(sample)
        if through_cache or pipeline.own is not pipeline.main:
            decoding.feed(tokens[:-1] or tokens)
            tokens = tokens[-1:]
        return pipeline.own.feeds(decoding.next_step(tokens)[1])

    @property
    def has_decoder(self) -> bool:
        main = self.pipeline.main
        return bool(main.ends.tokens) and main.ends.generates(self.pipeline.settings)

    def _text_of(self, sample: RealSample) -> list[int]:
        """The tokens of a prompt as it is written, or else those that the decoder makes."""
        if sample.name not in self._texts:
            prepared = self.prepared(sample)
            if self.pipeline.encoder is None:
                return prepared.written
            made = Generation(Decoding(self.pipeline, prepared)).to_its_end()
            self._texts[sample.name] = [*made.prompt, *made.new[: None if made.is_finished else -1]]
        return self._texts[sample.name]

    def onward(self, name: str, encoded: Values) -> Array:
        """The decoder's scores at each token of a sample's text, from these of the encoder."""
        sample = next((s for s in self.samples.each if s.name == name), self.samples.each[0])
        arrays = {n: value for n, value in encoded.items() if isinstance(value, np.ndarray)}
        decoding = Decoding(self.pipeline, self.prepared(sample), arrays)
        return decoding.scores_at_each(self._text_of(sample))

    def source(self, given: InputSource, *, whole_texts: bool = False) -> InputSource:
        """The same, with each real sample as that graph's inputs.

        A comparison of decoders takes `whole_texts`, since each token is one more prediction.
        """
        make, first = self.feeds_of_text if whole_texts else self.feeds, self.samples.each[0]
        feeds = lru_cache(maxsize=1)(make)
        each = [InMemory(s.name, _Lazy(partial(feeds, s)), is_real=True) for s in self.samples.each]
        if not each[1:] and not given.samples:
            return given._replace(path=each[0], texts=())
        own = self.pipeline.own
        if whole_texts and self.has_decoder and own is self.pipeline.main and own.takes_back:
            cached = cache(partial(self.feeds_of_text, first, through_cache=True))
            each.append(InMemory(f"{first.name}, through the cache", _Lazy(cached), is_real=True))
        return given._replace(path=None, samples=tuple(each), texts=())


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
    with sides_on(runner_for) as side_for:
        yield Feeding(Pipeline(subject, folder, side_for, source.max_new_tokens), samples)


@contextmanager
def sides_on(runner_for: Callable[[Subject], Runner]) -> Iterator[Callable[[Subject], Side]]:
    """Opens a session for each graph that it is asked for, and ends them all with the block."""
    with ExitStack() as sessions:
        yield lambda part: ModelSide(sessions.enter_context(runner_for(part)), part.analysis)


def feeding_like(
    feeding: Feeding, subject: Subject, side_for: Callable[[Subject], Side]
) -> Feeding:
    """The same samples for another model. One that lies in no folder borrows the first's."""
    first, path = feeding.pipeline, subject.model.origin.path
    folder = (folder_around(str(path)) if path else None) or first.folder
    pipeline = Pipeline(subject, folder, side_for, first.max_new_tokens, first.own.file)
    return Feeding(pipeline, feeding.samples)
