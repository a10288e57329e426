"""Puts together a model's inputs. The same model, source and seed always give the same inputs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

import numpy as np

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.axes import tensor_of
from onnxdoctor.inference.facts import UNKNOWN, Fact, Seq, dims_in
from onnxdoctor.inference.protos import from_type, numbers_only
from onnxdoctor.inference.roles import Roles
from onnxdoctor.inference.roles.kinds import InputKind
from onnxdoctor.model.arrays import Array, is_uniform
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.inputs.contents import MAX_ELEMENTS, CannotGenerateError, Content, Filler
from onnxdoctor.runtime.inputs.given import read_given
from onnxdoctor.runtime.inputs.recipes import FALLBACKS, USUAL, Recipe
from onnxdoctor.runtime.inputs.sizes import Sizes, choose_sizes
from onnxdoctor.runtime.inputs.uses import uses_of
from onnxdoctor.runtime.options import InMemory, InputSource
from onnxdoctor.runtime.values import Value, tensors_in
from onnxdoctor.support.wording import series
from onnxdoctor.symbolic import Dim, evaluate, symbols_of

__all__ = ["CannotGenerateError", "Chooser", "Inputs", "choose"]


class Inputs(NamedTuple):
    values: dict[str, Value]
    contents: dict[str, Content]
    how: dict[str, str]  # for each generated input, how it was filled, in words for the report
    sizes: Sizes
    recipe: Recipe

    def against(self, other: Inputs) -> str:
        """Says in words how these inputs differ from `other`, as in "batch = 1"."""
        sizes = (
            f"{n} = {s}" for n, s in self.sizes.values.items() if other.sizes.values.get(n) != s
        )
        values = self.recipe.values if self.recipe.floats != other.recipe.floats else None
        return series([*sizes, *filter(None, [values])], limit=4) or "other values"

    @property
    def generated(self) -> list[str]:
        return list(self.how)

    def holding(self, *contents: Content) -> dict[str, Array]:
        """Returns the tensor inputs whose content is one of `contents`."""
        return {
            name: value
            for name, value in self.values.items()
            if self.contents[name] in contents and isinstance(value, np.ndarray)
        }


def choose(analysis: Analysis, source: InputSource | None = None) -> Inputs:
    """Returns a value for each input that the model needs.

    Raises DoctorError if a given input does not fit the model, and CannotGenerateError if a missing
    one cannot be generated.
    """
    return Chooser(analysis, source or InputSource()).first()


class Chooser:
    def __init__(self, analysis: Analysis, source: InputSource, roles: Roles | None = None) -> None:
        self.analysis, self.seed = analysis, source.seed
        self.roles = roles or Roles(analysis)
        self._given, self.notes = read_given(analysis, source)
        self.is_real = isinstance(source.path, InMemory) and source.path.is_real
        self._has_branches = any(node.op_type == "If" for node in analysis.model.operators)
        self._branches: dict[object, Analysis] = {}
        declared = {entry.name: entry.type for entry in analysis.model.proto.graph.input}
        self._facts = {
            n: _fact(analysis, n, declared[n]) for n in analysis.model.main.required_inputs
        }

    @property
    def has_given(self) -> bool:
        return bool(self._given)

    def attempts(self, sizes: Mapping[str, int] | None = None) -> Iterator[Inputs]:
        """Yields the usual inputs, and then other plausible inputs to try if the usual ones
        fail."""
        yield (first := self.make(USUAL, sizes) if sizes else self.first())
        yield from self.others(first, FALLBACKS, sizes or None)

    def first(self) -> Inputs:
        """Returns the inputs to try first.

        These are the usual inputs, unless inference shows that they take an If branch that fails
        and finds a fallback recipe that does not.
        """
        usual = self.make(USUAL)
        if not self._has_branches or not usual.sizes.values or self.is_feasible(usual):
            return usual
        return next(filter(self.is_feasible, self.others(usual, FALLBACKS)), usual)

    def is_feasible(self, inputs: Inputs) -> bool:
        shapes = {
            n: v.shape for n, v in inputs.values.items() if isinstance(v, np.ndarray) and v.ndim
        }
        pins = replace(self.analysis.pins, shapes=shapes, scalars=_scalars(inputs))
        return not any(f.is_failure for f in analyse(self.analysis.model, pins).findings)

    def make(
        self,
        recipe: Recipe,
        sizes: Mapping[str, int] | None = None,
        seed: int = 0,
        held: Collection[str] = (),
        fixed: Mapping[str, Value] | None = None,
    ) -> Inputs:
        """Generates inputs by the recipe.

        `sizes` are preferred to the recipe's sizes. If `sizes` is passed, an input that the user
        gave is kept only if its shape is fixed. The sizes named in `held` are used even if the
        model cannot run on them. The `fixed` values are used as if the user had given them.
        """
        given = {
            name: value
            for name, value in self._given.items()
            if sizes is None or not symbols_of(dims_in(self._facts.get(name, UNKNOWN)))
        } | dict(fixed or {})
        inputs = self._filled(self.analysis, recipe, given, sizes or {}, seed, held)
        # The flags choose a branch, which may have its own conditions on the sizes.
        if self._has_branches and (scalars := _scalars(inputs)):
            if (key := tuple(scalars.items())) not in self._branches:
                self._branches[key] = analyse(
                    self.analysis.model, replace(self.analysis.pins, scalars=scalars)
                )
            return self._filled(self._branches[key], recipe, given, sizes or {}, seed, held)
        return inputs

    def _filled(
        self,
        analysis: Analysis,
        recipe: Recipe,
        given: Mapping[str, Value],
        wanted: Mapping[str, int],
        seed: int,
        held: Collection[str],
    ) -> Inputs:
        shapes = {
            name: tensor.shape
            for name, value in given.items()
            if tensor_of(self._facts.get(name, UNKNOWN))
            for tensor in tensors_in(value)
        }
        sizes = choose_sizes(analysis, self.roles, self._facts, shapes, recipe, wanted, held)
        values, contents, how, room = {}, {}, {}, MAX_ELEMENTS
        for name in dict.fromkeys([*self._facts, *given]):
            if name in given:
                values[name], contents[name] = given[name], Content.GIVEN
                continue
            # The seed depends on the input's name, so that an input keeps its values when another
            # input is given, and has the same values in a second model.
            seeds = [self.seed, crc32(name.encode())]
            random = np.random.default_rng([*seeds, seed] if seed else seeds)
            uses, length = uses_of(name, self.analysis, sizes.values), self._length(name, sizes)
            kind = self.roles.kinds.get(name, InputKind.DATA)
            filler = Filler(name, uses, sizes, recipe, random, length, kind, room)
            values[name], contents[name], how[name] = filler.fill(self._facts[name])
            is_plain = kind is InputKind.DATA and not seed and not recipe.floats
            if self.is_real and is_plain and _put_first(self._given.get(name), values[name]):
                how[name] = f"the sample, and then {how[name]}"
            room -= sum(tensor.size for tensor in tensors_in(values[name]))
        return Inputs(values, contents, how, sizes, recipe)

    def others(
        self, first: Inputs, recipes: Iterable[Recipe], sizes: Mapping[str, int] | None = None
    ) -> Iterator[Inputs]:
        """Yields the inputs of each recipe, skipping any that equal `first` or earlier ones."""
        seen = {_fingerprint(first)}
        for recipe in recipes if first.generated else ():
            try:
                inputs = self.make(recipe, sizes)
            except CannotGenerateError:
                continue
            if (fingerprint := _fingerprint(inputs)) not in seen:
                seen.add(fingerprint)
                yield inputs

    def _length(self, name: str, sizes: Sizes) -> int:
        """Returns the sequence length that an input such as `audio_lengths` should hold.

        It is read from the input with the same stem (`audio`) if there is one, and otherwise from
        the first input that has two or more axes.
        """
        stem = name.rpartition("_")[0]
        for other in sorted(self._facts, key=lambda other: not other.startswith(stem)):
            tensor = tensor_of(self._facts[other])
            if tensor and tensor.shape and len(tensor.shape) >= 2:
                free = [dim for dim in tensor.shape[1:] if not isinstance(dim, int)]
                return evaluate((free or tensor.shape[1:])[0], sizes.values)
        return 1


def _fact(analysis: Analysis, name: str, declared: pb.TypeProto) -> Fact:
    """Returns an input's type and shape.

    Inference ignores the named sizes of a sequence's items, since the items need not obey them.
    Generated items should obey them, so they are read here.
    """
    if declared.HasField("sequence_type"):

        def size(axis: int, label: int | str | None) -> Dim:
            return analysis.sizes.get(str(label), numbers_only(axis, label))

        return Seq(from_type(declared.sequence_type.elem_type, size))
    value = analysis.value(analysis.model.main, name)
    return value.fact if value else UNKNOWN


def _put_first(sample: Value | None, generated: Value) -> bool:
    """Copies the start of a real sample into the first row of `generated`, if it is large enough
    and not all one value. Returns whether it was copied."""
    if not (isinstance(sample, np.ndarray) and isinstance(generated, np.ndarray)):
        return False
    start = sample[(slice(1), *map(slice, generated.shape[1:]))] if sample.ndim > 1 else sample
    if start.ndim < 2 or start.shape != generated[:1].shape or is_uniform(start):
        return False
    generated[:1] = start
    return True


def _scalars(inputs: Inputs) -> dict[str, int]:
    """Returns the inputs that are a single bool or integer, since these may choose a branch."""
    arrays = {n: v for n, v in inputs.values.items() if isinstance(v, np.ndarray)}
    return {n: int(v.item()) for n, v in arrays.items() if v.size == 1 and v.dtype.kind in "biu"}


def _fingerprint(inputs: Inputs) -> tuple[object, ...]:
    tensors = (t for name in inputs.generated for t in tensors_in(inputs.values[name]))
    return tuple((t.shape, str(t) if t.dtype == object else crc32(t.tobytes())) for t in tensors)
