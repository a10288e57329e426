"""One graph of a pipeline: it fills in the inputs that go with the data, and runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from onnxdoctor.comparison.side import Sample, Side
from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.inference.roles import names
from onnxdoctor.inference.roles.kinds import InputKind
from onnxdoctor.model.arrays import Array, numpy_dtype, widened
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.errors import NoAnswerError, UnknownTaskError
from onnxdoctor.pipeline.genai import DEFAULT_NAMES, named
from onnxdoctor.pipeline.layout import GraphFile
from onnxdoctor.pipeline.settings_files import GENAI, SettingsFiles
from onnxdoctor.runtime.inputs.given import misfit
from onnxdoctor.runtime.values import type_of
from onnxdoctor.support.wording import quoted

Arrays = dict[str, Array]


@dataclass
class Step:
    """What one run of a graph is about."""

    arrays: Mapping[str, Array] = field(default_factory=dict)  # by the input that takes each
    tokens: Sequence[int] = ()
    past: int = 0  # tokens that the cache holds already
    padding: int = 0


@dataclass
class Graph:
    file: GraphFile
    ends: Ends
    settings: SettingsFiles
    open_side: Callable[[], Side]
    side: Side | None = None  # it is opened for the first run

    def feeds(self, step: Step) -> Arrays:
        """An input whose meaning is not known is left out. Raises NoAnswerError."""
        ends, feeds = self.ends, {n: a for n, a in step.arrays.items() if n in self.ends.inputs}
        if ends.tokens and step.tokens:
            room = ends.shape(ends.tokens)[-1]
            padding = [step.padding] * (room - len(step.tokens) if isinstance(room, int) else 0)
            feeds[ends.tokens] = np.array([[*step.tokens, *padding]])
        sizes = {
            label: size
            for name, array in feeds.items()
            for label, size in zip(ends.shape(name), array.shape, strict=False)
            if isinstance(label, str)
        }
        data = feeds.get(ends.tokens or ends.sound or ends.picture or "")
        for name in ends.inputs:
            # A preprocessor's mask of pixels need not have the size that the graph was traced at.
            is_unfit = name in feeds and self._is_mask(name) and not self._takes(name, feeds[name])
            if name not in feeds or is_unfit:
                made = self._companion(name, step, data, sizes)
                feeds |= {} if made is None else {name: made}
        return {name: self._fitted(name, feeds[name]) for name in ends.inputs if name in feeds}

    def _is_mask(self, name: str) -> bool:
        return self.ends.subject.roles.kinds.get(name, InputKind.DATA).is_mask

    def _takes(self, name: str, array: Array) -> bool:
        return not misfit(array, TensorType(None, self.ends.inputs[name].shape))

    def _companion(
        self, name: str, step: Step, data: Array | None, sizes: Mapping[str, int]
    ) -> Array | None:
        """The mask, the positions, the empty cache or the like that goes with the data."""
        roles, shape = self.ends.subject.roles, self.ends.shape(name)
        kind = roles.kinds.get(name, InputKind.DATA)
        if roles.cache_switch and name == roles.cache_switch.input:
            return np.full((1,) * len(shape), roles.cache_switch.with_cache == bool(step.past))
        if name in self.takes_back.values():
            return self._empty_cache(name, sizes)
        if data is None:
            return None
        if kind.is_mask and self.ends.picture in step.arrays and len(shape) == 3:
            sides = zip(shape[1:], self.ends.sides_of(step.arrays), strict=True)
            return np.full((1, *(n if isinstance(n, int) else s for n, s in sides)), kind.shows)
        length = data.shape[-1]
        if kind.is_mask and len(shape) == 2:
            real = step.past + (len(step.tokens) or length)
            return np.where(np.arange(step.past + length) < real, kind.shows, kind.hides)[None]
        if kind is InputKind.POSITIONS and len(shape) in (1, 2):
            return np.arange(step.past, step.past + length).reshape(*[1] * len(shape[1:]), -1)
        if kind is InputKind.PAST_LENGTH:
            return np.full((1,) * len(shape), step.past)
        return np.zeros_like(data) if names.TOKEN_TYPES.search(name) else None

    def _empty_cache(self, name: str, sizes: Mapping[str, int]) -> Array:
        """A size that nothing else fixes is the cache's length, and so 0."""
        shape = self.ends.shape(name)
        dims = [size if isinstance(size, int) else sizes.get(size or "", 0) for size in shape]
        dims[0] = dims[0] or 1
        if len(dims) == 4 and not isinstance(shape[2], int):  # onnxruntime-genai leaves it free
            dims[3] = dims[3] or self.settings.value(GENAI, "model.decoder.head_size") or 0
        return np.zeros(dims, numpy_dtype(self.ends.inputs[name].dtype or "float32"))

    @cached_property
    def takes_back(self) -> dict[str, str]:
        """The input that each output goes back to, whether this graph gave it or another."""
        roles, inputs = self.ends.subject.roles, self.ends.inputs
        found = {names.output_fed_to(name): name for name in filter(names.PAST.search, inputs)}
        found = {out: name for out, name in found.items() if len(self.ends.shape(name)) >= 3}
        for key in filter(names.PAST.search, DEFAULT_NAMES) if self.settings.path(GENAI) else ():
            past, present = (
                named(self.settings, k).value for k in (key, key.replace("past", "present"))
            )
            numbers = map(str, range(len(inputs)))
            pairs = ((present.replace("%d", n), past.replace("%d", n)) for n in numbers)
            found |= {out: name for out, name in pairs if name in inputs}
        return found | {cache.present: cache.past for cache in roles.caches}

    def _fitted(self, name: str, array: Array) -> Array:
        """In the input's element type, and repeated to fill a batch of a fixed size."""
        wanted, rows = self.ends.inputs[name], self.ends.shape(name)[:1]
        if wanted.dtype:
            array = array.astype(numpy_dtype(wanted.dtype), copy=False)
        if array.ndim > 1 and len(array) == 1 and rows and isinstance(rows[0], int) and rows[0] > 1:
            array = array.repeat(rows[0], axis=0)
        if misfit(array, wanted):
            raise NoAnswerError(
                f"`{self.file.name}` takes {wanted} for `{name}`, and gets {type_of(array)}"
            )
        return array

    def run(self, step: Step) -> Arrays:
        """Raises NoAnswerError and UnknownTaskError."""
        feeds = self.feeds(step)
        if unknown := [name for name in self.ends.inputs if name not in feeds]:
            raise UnknownTaskError(
                f"the sample gives nothing for {quoted(unknown)} of `{self.file.name}`"
            )
        self.side = self.side or self.open_side()
        outcome = self.side.run(Sample("", feeds))
        if outcome.failure:
            raise NoAnswerError(f"`{self.file.name}` does not run: {outcome.failure.message}")
        return {n: value for n, value in outcome.values.items() if isinstance(value, np.ndarray)}

    def first_row(self, outputs: Arrays, name: str | None) -> Array:
        """Of an output that an answer is read from. Raises NoAnswerError."""
        row: Array = widened(outputs[name or ""][0])
        if not (row < np.inf).all():  # -Inf is how a graph rules a class out
            raise NoAnswerError(f"`{self.file.name}` gives NaN or Inf in `{name}`")
        return row
