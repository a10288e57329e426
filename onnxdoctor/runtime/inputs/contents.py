"""Generates the elements of one input, to suit its kind and the nodes that read it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from math import prod
from typing import NamedTuple

import numpy as np

from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.facts import Fact, Map, Maybe, Seq, Tensor
from onnxdoctor.inference.roles.kinds import InputKind
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, numpy_dtype
from onnxdoctor.runtime.inputs import operands
from onnxdoctor.runtime.inputs.recipes import Recipe
from onnxdoctor.runtime.inputs.sizes import Sizes
from onnxdoctor.runtime.inputs.uses import Use
from onnxdoctor.runtime.values import MapValue, OptionalValue, SequenceValue, Value
from onnxdoctor.support.wording import byte_size
from onnxdoctor.symbolic import evaluate

ITEMS = 3  # the length of a generated sequence or map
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
    """An input cannot be generated. The arguments are the input's name and the reason."""


class Content(Enum):
    """What an input was filled with."""

    GIVEN = auto()
    FLOATS = auto()  # random, of any sign and size
    POSITIVE = auto()  # random floats, which the model needs to be above 0
    INTEGERS = auto()  # random, since nothing is known of what the integers mean
    BITS = auto()
    FLAG = auto()
    MASK = auto()
    INDICES = auto()
    POSITIONS = auto()
    LENGTHS = auto()
    RATE = auto()
    OPERAND = auto()  # a shape, an axis or the like, chosen to suit the node that reads it
    WORDS = auto()  # strings, or values from the model's own vocabulary


class Filled(NamedTuple):
    value: Value
    content: Content
    how: str  # how the input was filled, in words for the report


Drawn = tuple[Array, Content, str]


@dataclass
class Filler:
    name: str
    uses: list[Use]
    sizes: Sizes
    recipe: Recipe
    random: np.random.Generator
    length: int  # the sequence length to use if this input holds lengths
    kind: InputKind
    room: int  # how many of MAX_ELEMENTS the earlier inputs have left for this one

    def fill(self, fact: Fact) -> Filled:
        if isinstance(fact, Tensor) and fact.dtype:
            return self._tensor(fact.dtype, self._shape(fact))
        if isinstance(fact, Seq):
            items = [self.fill(fact.elem) for _ in range(ITEMS)]
            value = SequenceValue(public_type(fact.elem), tuple(item.value for item in items))
            return items[0]._replace(value=value)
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
            item = self._tensor(fact.value.dtype, keys.shape)
            return item._replace(value=MapValue(keys, np.asarray(item.value)))
        raise CannotGenerateError(self.name, "its type is missing, sparse or opaque")

    def _shape(self, fact: Tensor) -> tuple[int, ...]:
        if fact.shape is None:
            is_operand = any(operands.exact(use, 1) for use in self.uses[:1])
            return (1,) if is_operand else UNRANKED
        shape = []
        for axis, dim in enumerate(fact.shape):
            try:
                shape.append(evaluate(dim, self.sizes.values))
            except KeyError:  # the sizes of a sequence's items may have no names
                shape.append(self.recipe.size or 2 + axis)
        if prod(size or 1 for size in shape) > self.room:
            size = byte_size(prod(shape) * dtypes.BY_NAME[fact.dtype or "bool"].bits / 8)
            beside = ", beside the other inputs" if self.room < MAX_ELEMENTS else ""
            raise CannotGenerateError(self.name, f"its shape {shape} would take {size}{beside}")
        return tuple(shape)

    def _tensor(self, dtype: str, shape: tuple[int, ...]) -> Filled:
        elements, content, how = self._drawn(dtype, shape)
        return Filled(np.asarray(elements).astype(numpy_dtype(dtype)), content, how)

    def _drawn(self, dtype: str, shape: tuple[int, ...]) -> Drawn:
        if dtype == "string":
            return self._strings(shape)
        if self.kind.is_mask:
            how = "a mask of ones" if self.kind.shows else "a mask of zeros"
            return np.full(shape, self.kind.shows), Content.MASK, how
        if found := next(filter(None, (operands.exact(u, prod(shape)) for u in self.uses)), None):
            content = Content.LENGTHS if found.is_length else Content.OPERAND
            return np.resize(found.elements, shape), content, found.role
        if dtype == "bool":
            if prod(shape) == 1:
                return np.full(shape, not self.recipe.lowest), Content.FLAG, "a flag"
            return self.random.random(shape) < 0.5, Content.BITS, "random"
        if dtype in dtypes.INTEGER_RANGE:
            return self._integers(dtype, shape)
        return self._floats(dtype, shape)

    def _vocabulary(self, dtype: str) -> tuple[object, ...]:
        names = _VOCABULARIES.get(dtype, ())
        return next(filter(None, (use.node.setting(n) for use in self.uses for n in names)), ())

    def _strings(self, shape: tuple[int, ...]) -> Drawn:
        known = self._vocabulary("string")
        if not known and any(use.node.op_type in ("Cast", "CastLike") for use in self.uses):
            return self.random.integers(1, 10, shape).astype(str), Content.WORDS, "numerals"
        words = self.random.choice(np.array(known or _WORDS, object), shape)
        return words, Content.WORDS, "words that the model knows" if known else "words"

    def _integers(self, dtype: str, shape: tuple[int, ...]) -> Drawn:
        least, greatest = dtypes.INTEGER_RANGE[dtype]
        table = min(filter(None, map(operands.table_size, self.uses)), default=None)
        if self.kind is InputKind.POSITIONS:
            positions = (self.sizes.past + np.arange(shape[-1])) % (table or greatest)
            return np.broadcast_to(positions, shape), Content.POSITIONS, "positions, in order"
        if table is not None:
            end = 1 if self.recipe.lowest else min(table, greatest + 1)
            return self.random.integers(0, end, shape), Content.INDICES, f"indices into {table:,}"
        if self.kind in (InputKind.LENGTHS, InputKind.PAST_LENGTH):
            length = self.length if self.kind is InputKind.LENGTHS else self.sizes.past
            return np.full(shape, min(length, greatest)), Content.LENGTHS, "full lengths"
        if self.kind is InputKind.SAMPLE_RATE:
            return np.full(shape, SAMPLE_RATE), Content.RATE, "a sample rate"
        if known := self._vocabulary("int64"):
            values = self.random.choice(np.array(known), shape)
            return values, Content.WORDS, "values that the model knows"
        if not self._must_be_positive and dtypes.BY_NAME[dtype].bits <= 8:
            values = self.random.integers(least, greatest, shape, endpoint=True)
            return values, Content.INTEGERS, "random"
        if self.recipe.lowest:
            return np.full(shape, int(self._must_be_positive)), Content.INTEGERS, "the smallest"
        values = self.random.integers(1, min(greatest, 4), shape, endpoint=True)
        return values, Content.INTEGERS, "small, random"

    @property
    def _must_be_positive(self) -> bool:
        return any((use.node.op_type, use.position) in operands.POSITIVE for use in self.uses)

    def _floats(self, dtype: str, shape: tuple[int, ...]) -> Drawn:
        is_setting = self.kind is InputKind.SETTING
        if is_setting or self._must_be_positive or dtype == "float8_e8m0fnu":
            values = self.random.uniform(0.5 if is_setting else 0.1, 0.9, shape)
            return values, Content.POSITIVE, "positive, random"
        if span := self.recipe.floats:
            how = "random, from {:g} to {:g}".format(*span)
            return self.random.uniform(*span, shape), Content.FLOATS, how
        if dtype.startswith("complex"):
            parts = self.random.normal(size=shape), self.random.normal(size=shape)
            return parts[0] + 1j * parts[1], Content.FLOATS, "normal"
        return self.random.standard_normal(shape, np.float32), Content.FLOATS, "normal, random"
