"""Fills one input with elements that suit its name and its uses."""

from __future__ import annotations

import re
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.facts import Fact, Map, Maybe, Seq, Tensor
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, numpy_dtype
from onnxdoctor.runtime.inputs import operands
from onnxdoctor.runtime.inputs.recipes import Recipe
from onnxdoctor.runtime.inputs.sizes import SAMPLE_RATE_NAME, Sizes
from onnxdoctor.runtime.inputs.uses import Use
from onnxdoctor.runtime.values import MapValue, OptionalValue, SequenceValue, Value
from onnxdoctor.support.wording import byte_size
from onnxdoctor.symbolic import evaluate

ITEMS = 3  # of a sequence or a map
UNRANKED = (2, 3)  # the shape of an input that declares none
MAX_ELEMENTS = 1 << 29  # in all the generated inputs together
SAMPLE_RATE = 16000

_WORDS = ("the", "doctor", "will", "see", "you", "now")
_VOCABULARIES = {
    "string": (
        "cats_strings",
        "pool_strings",
        "keys_strings",
        "classes_strings",
        "string_vocabulary",
    ),
    "int64": ("cats_int64s", "pool_int64s", "keys_int64s", "int64_vocabulary"),
}


class CannotGenerateError(Exception):
    """Its arguments are an input's name and the reason."""


class Filled(NamedTuple):
    value: Value
    how: str


@dataclass
class Filler:
    name: str
    uses: list[Use]
    sizes: Sizes
    recipe: Recipe
    random: np.random.Generator
    length: int  # of the model's sequences, for an input that states it
    is_mask: bool
    room: int  # elements that the inputs before it have left

    def fill(self, fact: Fact) -> Filled:
        if isinstance(fact, Tensor) and fact.dtype:
            return self._tensor(fact.dtype, self._shape(fact))
        if isinstance(fact, Seq):
            items = [self.fill(fact.elem) for _ in range(ITEMS)]
            value = SequenceValue(public_type(fact.elem), tuple(item.value for item in items))
            return Filled(value, items[0].how)
        if isinstance(fact, Maybe):
            item = self.fill(fact.elem)
            return item._replace(value=OptionalValue(public_type(fact.elem), item.value))
        if (
            isinstance(fact, Map)
            and fact.key
            and isinstance(fact.value, Tensor)
            and fact.value.dtype
        ):
            known = self._vocabulary(fact.key) or (_WORDS if fact.key == "string" else range(ITEMS))
            keys = np.array(list(dict.fromkeys(known))[:ITEMS], numpy_dtype(fact.key))
            values, how = self._tensor(fact.value.dtype, keys.shape)
            assert isinstance(values, np.ndarray)
            return Filled(MapValue(keys, values), how)
        raise CannotGenerateError(self.name, "its type is missing, sparse or opaque")

    def _shape(self, fact: Tensor) -> tuple[int, ...]:
        if fact.shape is None:
            is_operand = any(operands.exact(use, 1) for use in self.uses[:1])
            return (1,) if is_operand else UNRANKED
        shape = []
        for axis, dim in enumerate(fact.shape):
            try:
                shape.append(evaluate(dim, self.sizes.values))
            except KeyError:  # inside a sequence, where sizes have no names
                shape.append(self.recipe.size or 2 + axis)
        if prod(size or 1 for size in shape) > self.room:
            size = byte_size(prod(shape) * dtypes.BY_NAME[fact.dtype or "bool"].bits / 8)
            beside = ", beside the other inputs" if self.room < MAX_ELEMENTS else ""
            raise CannotGenerateError(self.name, f"its shape {shape} would take {size}{beside}")
        return tuple(shape)

    def _tensor(self, dtype: str, shape: tuple[int, ...]) -> Filled:
        def done(elements: Array, how: str) -> Filled:
            return Filled(np.asarray(elements).astype(numpy_dtype(dtype)), how)

        if dtype == "string":
            return done(*self._strings(shape))
        if self.is_mask or self._is_named("mask"):
            # One that is added to scores, or that marks padding, lets everything through at 0.
            is_added = dtype in dtypes.FLOATS and any(u.node.op_type == "Add" for u in self.uses)
            if is_added or self._is_named("pad(ding)?_mask"):
                return done(np.zeros(shape), "a mask of zeros")
            return done(np.ones(shape), "a mask of ones")
        if found := next(filter(None, (operands.exact(u, prod(shape)) for u in self.uses)), None):
            return done(np.resize(found.elements, shape), found.role)
        if dtype == "bool":
            if prod(shape) == 1:
                return done(np.full(shape, not self.recipe.lowest), "a flag")
            return done(self.random.random(shape) < 0.5, "random")
        if dtype in dtypes.INTEGER_RANGE:
            return done(*self._integers(dtype, shape))
        return done(*self._floats(dtype, shape))

    def _is_named(self, pattern: str) -> bool:
        return re.search(pattern, self.name, re.IGNORECASE) is not None

    def _vocabulary(self, dtype: str) -> tuple[object, ...]:
        names = _VOCABULARIES.get(dtype, ())
        return next(filter(None, (use.node.setting(n) for use in self.uses for n in names)), ())

    def _strings(self, shape: tuple[int, ...]) -> tuple[Array, str]:
        if known := self._vocabulary("string"):
            return self.random.choice(np.array(known, object), shape), "words that the model knows"
        if any(use.node.op_type in ("Cast", "CastLike") for use in self.uses):
            return self.random.integers(1, 10, shape).astype(str), "numerals"
        return self.random.choice(np.array(_WORDS, object), shape), "words"

    def _integers(self, dtype: str, shape: tuple[int, ...]) -> tuple[Array, str]:
        least, greatest = dtypes.INTEGER_RANGE[dtype]
        table = min(filter(None, map(operands.table_size, self.uses)), default=None)
        if self._is_named("position|^pos") and shape:
            positions = self.sizes.past + np.arange(shape[-1])
            return np.broadcast_to(positions % (table or greatest), shape), "positions, in order"
        if table is not None:
            end = 1 if self.recipe.lowest else min(table, greatest + 1)
            return self.random.integers(0, end, shape), f"indices into {table:,}"
        if self._is_named("(^|_)(seq_?)?len(gth)?s?($|_)") and len(shape) <= 1:
            length = self.sizes.past if self._is_named("past") else self.length
            return np.full(shape, min(length, greatest)), "full lengths"
        if self._is_named(SAMPLE_RATE_NAME):
            return np.full(shape, SAMPLE_RATE), "a sample rate"
        if known := self._vocabulary("int64"):
            return self.random.choice(np.array(known), shape), "values that the model knows"
        if self._must_be_positive or dtypes.BY_NAME[dtype].bits > 8:
            if self.recipe.lowest:
                return np.full(shape, int(self._must_be_positive)), "the smallest"
            return self.random.integers(1, min(greatest, 4), shape, endpoint=True), "small, random"
        return self.random.integers(least, greatest, shape, endpoint=True), "random"

    @property
    def _must_be_positive(self) -> bool:
        return any((use.node.op_type, use.position) in operands.POSITIVE for use in self.uses)

    def _floats(self, dtype: str, shape: tuple[int, ...]) -> tuple[Array, str]:
        is_setting = prod(shape) <= 8 and self._is_named("scale|speed|temperature|penalty")
        if self.recipe.floats and not (is_setting or self._must_be_positive):
            return self.random.uniform(
                *self.recipe.floats, shape
            ), "random, from {:g} to {:g}".format(*self.recipe.floats)
        if is_setting or self._must_be_positive or dtype == "float8_e8m0fnu":
            return self.random.uniform(0.5 if is_setting else 0.1, 0.9, shape), "positive, random"
        if dtype.startswith("complex"):
            return self.random.normal(size=shape) + 1j * self.random.normal(size=shape), "normal"
        return self.random.standard_normal(shape, np.float32), "normal, random"
