"""Puts together a model's inputs. The same model, source and seed give the same ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from zlib import crc32

import numpy as np

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.facts import UNKNOWN, Fact, Seq
from onnxdoctor.inference.protos import from_type, numbers_only
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.inputs.contents import CannotGenerateError, Filler
from onnxdoctor.runtime.inputs.given import read_given
from onnxdoctor.runtime.inputs.recipes import FALLBACKS, USUAL, Recipe
from onnxdoctor.runtime.inputs.sizes import Sizes, choose_sizes, tensor_of
from onnxdoctor.runtime.inputs.uses import uses_of
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.values import Value, tensors_in
from onnxdoctor.symbolic import Dim, evaluate

__all__ = ["CannotGenerateError", "Chooser", "Inputs", "attempts", "choose"]

GIVEN = "given"


class Inputs(NamedTuple):
    values: dict[str, Value]
    how: dict[str, str]  # for each, GIVEN or the way it was generated
    sizes: Sizes
    recipe: Recipe

    @property
    def generated(self) -> list[str]:
        return [name for name, how in self.how.items() if how != GIVEN]


def choose(analysis: Analysis, source: InputSource | None = None) -> Inputs:
    """Raises DoctorError for given inputs that do not fit, and CannotGenerateError."""
    return Chooser(analysis, source or InputSource()).make(USUAL)


def attempts(analysis: Analysis, source: InputSource | None = None) -> Iterator[Inputs]:
    """What `choose` gives, and then other plausible inputs, to try if those fail."""
    chooser = Chooser(analysis, source or InputSource())
    yield (first := chooser.make(USUAL))
    yield from chooser.others(first, FALLBACKS)


class Chooser:
    def __init__(self, analysis: Analysis, source: InputSource) -> None:
        self._analysis, self._seed = analysis, source.seed
        self._given = read_given(analysis, source)
        declared = {entry.name: entry.type for entry in analysis.model.proto.graph.input}
        self._facts = {
            n: _fact(analysis, n, declared[n]) for n in analysis.model.main.required_inputs
        }

    def make(self, recipe: Recipe) -> Inputs:
        shapes = {
            name: tensor.shape
            for name, value in self._given.items()
            if tensor_of(self._facts.get(name, UNKNOWN))
            for tensor in tensors_in(value)
        }
        sizes = choose_sizes(self._analysis, self._facts, shapes, recipe)
        values, how = {}, {}
        for name in self._facts | self._given:
            if name in self._given:
                values[name], how[name] = self._given[name], GIVEN
                continue
            # By name, so that an input stays the same when another is given, or in another model.
            random = np.random.default_rng([self._seed, crc32(name.encode())])
            uses = uses_of(name, self._analysis, sizes.values)
            filler = Filler(name, uses, sizes, recipe, random, self._length(name, sizes))
            values[name], how[name] = filler.fill(self._facts[name])
        return Inputs(values, how, sizes, recipe)

    def others(self, first: Inputs, recipes: Iterable[Recipe]) -> Iterator[Inputs]:
        """The inputs of each recipe, but for those that would change nothing."""
        seen = {_fingerprint(first)}
        for recipe in recipes if first.generated else ():
            try:
                inputs = self.make(recipe)
            except CannotGenerateError:
                continue
            if (fingerprint := _fingerprint(inputs)) not in seen:
                seen.add(fingerprint)
                yield inputs

    def _length(self, name: str, sizes: Sizes) -> int:
        """The sequence length that an input of lengths would state: that of its namesake."""
        stem = name.rpartition("_")[0]
        for other in sorted(self._facts, key=lambda other: not other.startswith(stem)):
            tensor = tensor_of(self._facts[other])
            if tensor and tensor.shape and len(tensor.shape) >= 2:
                free = [dim for dim in tensor.shape[1:] if not isinstance(dim, int)]
                return evaluate((free or tensor.shape[1:])[0], sizes.values)
        return 1


def _fact(analysis: Analysis, name: str, declared: pb.TypeProto) -> Fact:
    """Inference reads no labels on a sequence's items, as they need not hold. Here they should."""
    if declared.HasField("sequence_type"):

        def size(axis: int, label: int | str | None) -> Dim:
            return analysis.sizes.get(str(label), numbers_only(axis, label))

        return Seq(from_type(declared.sequence_type.elem_type, size))
    value = analysis.value(analysis.model.main, name)
    return value.fact if value else UNKNOWN


def _fingerprint(inputs: Inputs) -> tuple[object, ...]:
    tensors = (t for name in inputs.generated for t in tensors_in(inputs.values[name]))
    return tuple((t.shape, str(t) if t.dtype == object else crc32(t.tobytes())) for t in tensors)
