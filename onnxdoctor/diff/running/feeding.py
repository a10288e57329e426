"""Gives two models the same inputs, under each model's own names and types."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from onnxdoctor.comparison.side import MisfitError
from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.diff.alignment import Alignment
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.inference.symbols import is_placeholder
from onnxdoctor.model.types import declared_types
from onnxdoctor.runtime.inputs.choose import Inputs, choose
from onnxdoctor.runtime.inputs.given import converted, misfit
from onnxdoctor.runtime.inputs.samples import sifted
from onnxdoctor.runtime.options import InMemory, InputSource
from onnxdoctor.runtime.values import Value, type_of


class Feeder:
    """Translates inputs that were chosen for the first model into inputs for the second."""

    def __init__(self, alignment: Alignment, pins: Pins, source: InputSource) -> None:
        self._a, self._b = alignment.models
        source, self.notes = sifted(source, self._a.main.inputs)
        self._names = {op.name: op.partner.name for op in alignment.a.inputs if op.partner}
        shared = {*self._a.main.inputs} & {*self._b.main.inputs}
        self._names = {name: name for name in shared} | self._names
        self._wanted = declared_types(self._b.main, "input")
        self._extra = [
            name for name in self._b.main.required_inputs if name not in self._names.values()
        ]
        theirs = tuple(t for t in source.named if t.partition("=")[0] in self._extra)
        self.source = source._replace(named=tuple(t for t in source.named if t not in theirs))
        self._extra_source = InputSource(None, theirs, source.seed)
        if isinstance(given := source.path, InMemory) and given.values.keys() & self._extra:
            own = {name: v for name, v in given.values.items() if name not in self._extra}
            others = {name: v for name, v in given.values.items() if name in self._extra}
            self.source = source._replace(path=InMemory(given.name, own) if own else None)
            self._extra_source = InputSource(InMemory(given.name, others), (), source.seed)
        self._pins = pins
        self.made_up: list[str] = []  # the generated inputs that only the second model has
        self.analysis = analyse(self._a, self._narrowed(pins))

    def _narrowed(self, pins: Pins) -> Pins:
        """Adds to `pins` the sizes that the second model fixes and the first leaves dynamic."""
        dims, shapes = {}, {}
        for name, ours in declared_types(self._a.main, "input").items():
            theirs = self._wanted.get(self._names.get(name, ""))
            if not (isinstance(ours, TensorType) and isinstance(theirs, TensorType)):
                continue
            for label, size in zip(ours.shape or (), theirs.shape or (), strict=False):
                if isinstance(label, str) and isinstance(size, int) and not is_placeholder(label):
                    dims[label] = size
            fixed = [size for size in theirs.shape or () if isinstance(size, int)]
            if theirs.shape and len(fixed) == len(theirs.shape) and _is_open(ours, fixed):
                shapes[name] = fixed
        if self.source.path or self.source.named or self.source.samples:
            return pins  # the user's own inputs decide the sizes
        return Pins(dims | dict(pins.dims), shapes | dict(pins.shapes))

    def for_second(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        """Converts the first model's inputs for the second, and adds any that only it takes.

        Raises MisfitError if a value does not fit the second model, and CannotGenerateError if an
        extra input cannot be generated.
        """
        theirs = {
            twin: converted(value, self._wanted[twin])
            for name, value in feeds.items()
            if (twin := self._names.get(name))
        }
        if trouble := next(self._misfits(theirs), None):
            raise MisfitError(trouble)
        if theirs.keys() >= {*self._b.main.required_inputs}:
            return theirs
        extras = self._extras(theirs)
        self.made_up = [name for name in extras.generated if name not in theirs]
        return extras.values | theirs

    def _misfits(self, values: Mapping[str, Value]) -> Iterator[str]:
        for name, value in values.items():
            if misfit(value, wanted := self._wanted[name]):
                yield f"the second model wants {wanted} for `{name}`, not {type_of(value)}"

    def _extras(self, values: Mapping[str, Value]) -> Inputs:
        """Chooses the inputs that only the second model has, in sizes that suit `values`."""
        shapes = {name: v.shape for name, v in values.items() if isinstance(v, np.ndarray)}
        pins = Pins(self._pins.dims, {**self._pins.shapes, **shapes})
        return choose(analyse(self._b, pins), self._extra_source)


def _is_open(declared: TensorType, sizes: list[int]) -> bool:
    """Whether the declared shape is at least partly dynamic, and allows these sizes."""
    if declared.shape is None:
        return True
    pairs = zip(declared.shape, sizes, strict=False)
    fits = len(declared.shape) == len(sizes) and all(a == b for a, b in pairs if isinstance(a, int))
    return fits and list(declared.shape) != sizes
