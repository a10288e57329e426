"""The checks that many operators share, each with its diagnostic."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import inf
from typing import Any

from onnxdoctor.core import catalogue
from onnxdoctor.core.rule import Rule
from onnxdoctor.inference.context import Context
from onnxdoctor.inference.describe import show, show_all
from onnxdoctor.inference.facts import Shape, Tensor
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.shapes.axis import AXIS
from onnxdoctor.inference.rules.shapes.broadcast import BROADCAST
from onnxdoctor.inference.rules.shapes.index_range import INDEX_RANGE
from onnxdoctor.inference.rules.shapes.operand_rank import OPERAND_RANK
from onnxdoctor.inference.rules.shapes.operand_shape import OPERAND_SHAPE
from onnxdoctor.inference.rules.shapes.shape_operand import SHAPE_OPERAND
from onnxdoctor.inference.symbols import is_raw
from onnxdoctor.model import dtypes
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean, plural, series
from onnxdoctor.symbolic import Dim, at_least, equal, lower


class Call(Context):
    """What a shape function receives first."""

    def rank(self, tensor: Tensor, *ranks: int, least: int | None = None) -> None:
        """Require one of `ranks`, or at least `least`."""
        if (
            tensor.shape is None
            or tensor.rank in ranks
            or tensor.rank >= (inf if least is None else least)
        ):
            return
        wanted = series(ranks, "or") if ranks else f"{least} or more"
        raise self.fault(
            OPERAND_RANK,
            f"{self.name(tensor)} of {self.op_type} must have rank {wanted}, not {tensor.rank}",
            "reshape it first, with Squeeze, Unsqueeze or Reshape",
            (tensor, range(tensor.rank)),
        )

    def unpack(self, tensor: Tensor, rank: int) -> Shape:
        """Require this rank, and give the sizes even where the shape is unknown."""
        self.rank(tensor, rank)
        return tuple(self.lost() for _ in range(rank)) if tensor.shape is None else tensor.shape

    def expect(self, rule: Rule, tensor: Tensor | None, why: str, *wanted: Dim | None) -> Shape:
        """Require a shape, None being any size, and give it. An absent input passes."""
        if tensor is None:
            return ()
        if tensor.shape is None:
            return tuple(self.lost() if dim is None else dim for dim in wanted)
        pairs = zip(tensor.shape, wanted, strict=False)
        fits = tensor.rank == len(wanted)
        agreed = [have if want is None else self.same(have, want) for have, want in pairs if fits]
        if fits and None not in agreed:
            return tuple(dim for dim in agreed if dim is not None)
        raise self.fault(
            rule,
            f"{self.name(tensor)} must have shape {show_all(wanted)}, not {show_all(tensor.shape)}",
            f"{self.op_type} needs {why}",
            (tensor, [i for i, dim in enumerate(agreed) if dim is None] or range(tensor.rank)),
        )

    def single(self, *tensors: Tensor | None) -> None:
        """Require each to hold one element. Runtimes take [1] for a scalar, and the reverse."""
        for tensor in tensors:
            if tensor is not None and tensor.shape and self.same(tensor.size, 1) is None:
                raise self.fault(
                    OPERAND_SHAPE,
                    f"{self.name(tensor)} must hold one element, not {show(tensor.size)}",
                    "pass a scalar",
                    (tensor, range(tensor.rank)),
                )

    def broadcast(self, *tensors: Tensor, skip: int = 0) -> Shape:
        """The shape that the tensors broadcast to, without the last `skip` axes of each."""
        result: list[Dim] = []  # from the last axis backwards
        owners: list[Tensor] = []
        for tensor in [t for t in tensors if t.shape is not None]:
            for back, dim in enumerate(tensor.dims[::-1][skip:]):
                if back == len(result):
                    result.append(dim)
                    owners.append(tensor)
                    continue
                size = self.stretch(result[back], dim)
                if size is None:
                    axis = -1 - back - skip
                    raise self.fault(
                        BROADCAST,
                        f"cannot broadcast {show(result[back])} with {show(dim)} on axis {axis}",
                        "shapes line up from their last axes, where sizes must be equal or 1; "
                        "Unsqueeze or Transpose can line up other axes",
                        (owners[back], [axis]),
                        (tensor, [axis]),
                    )
                if size != result[back]:
                    result[back], owners[back] = size, tensor
        for tensor in tensors:
            _ = tensor.dims  # the known ones are checked, but one unknown rank hides the result
        return tuple(reversed(result))

    def broadcast_onto(
        self, tensor: Tensor | None, target: Sequence[Dim], what: str, rule: Rule = BROADCAST
    ) -> None:
        """Require one-way broadcasting."""
        if tensor is None or tensor.shape is None:
            return
        pairs = zip(tensor.shape[::-1], target[::-1], strict=False)
        bad = [
            -1 - back
            for back, (have, want) in enumerate(pairs)
            if not self.require(equal(have, want), equal(have, 1))
        ]
        if bad or tensor.rank > len(target):
            raise self.fault(
                rule,
                f"cannot broadcast {self.name(tensor)} {show_all(tensor.shape)} "
                f"onto {what} {show_all(target)}",
                f"counting from the last axis, each size of {self.name(tensor)} "
                "must be 1 or the one that it meets",
                (tensor, bad or range(tensor.rank)),
            )

    def axis(self, axis: int, rank: int, of: Tensor | None = None, *, edge: bool = False) -> int:
        """Check an axis and count it from the front. With `edge`, the rank itself is allowed."""
        if not -rank <= axis < rank + edge:
            raise self.fault(
                AXIS,
                f"axis {axis} is out of range for rank {rank}",
                f"use an axis from {-rank} to {rank + edge - 1}"
                if rank
                else "a scalar has no axes",
                (of, range(rank)),
            )
        return axis + rank if axis < 0 else axis

    def axes(self, axes: Sequence[int], rank: int | None, of: Tensor | None = None) -> list[int]:
        """As `axis` for each; none may come twice."""
        found = list(axes) if rank is None else [self.axis(axis, rank, of) for axis in axes]
        if (twice := first_repeat(found)) is not None:
            raise self.fault(
                AXIS,
                f"the axes {list(axes)} name axis {twice} twice",
                "list each axis once",
                (of, [twice]),
            )
        return found

    def positive(self, **attributes: int | Sequence[int] | None) -> None:
        for name, value in attributes.items():
            values = [value] if isinstance(value, int) else list(value or ())
            if any(number < 1 for number in values):
                shown = value if isinstance(value, int) else values
                raise self.fault(
                    ATTRIBUTE_VALUE, f"`{name}` must be positive, not {shown}", "use 1 or more"
                )

    def size(self, dim: Dim, source: Tensor, hint: str = "sizes must be 0 or more") -> Dim:
        """Require an element of `source` to be a valid size."""
        if lower(dim) < 0 and not self.require(at_least(dim, 0)):
            raise self.fault(
                SHAPE_OPERAND, f"{self.name(source)} holds the negative size {show(dim)}", hint
            )
        return self.walk.knowledge.simplify(dim)

    def within(
        self,
        tensor: Tensor | None,
        low: Dim,
        high: Dim,
        noun: str = "index",
        source: Tensor | None = None,
    ) -> None:
        """Require every element to lie from `low` to `high`, as far as the elements are known."""
        extremes = tensor and tensor.extremes
        if tensor is None or extremes is None or any(map(is_raw, extremes)):
            return
        empty = self.empty(tensor.shape or ())
        for value, holds in zip(
            extremes[::-1], (at_least(high, extremes[1]), at_least(extremes[0], low)), strict=True
        ):
            if tensor.shape is not None and not self.require(holds, *empty):
                raise self.fault(
                    INDEX_RANGE,
                    f"the {noun} {show(value)} in {self.name(source or tensor)} is out of range",
                    f"it must be from {show(low)} to {show(high)}"
                    if high != low - 1
                    else "the axis is empty, so there is no valid index",
                )

    def length(self, rule: Rule, what: str, have: int, want: int, why: str) -> None:
        """Require a list, given as an attribute or as an input, to be this long."""
        if have != want:
            raise self.fault(
                rule, f"{what} has {plural(have, 'value')}, but needs {want:,}", f"give {why}"
            )

    def dtype(self, attribute: str, default: str | None = None) -> str | None:
        """The element type that an attribute names."""
        code = self.attributes.get(attribute, self.schema.defaults.get(attribute))
        if isinstance(code, str):  # Cast, in its first version
            spelled = dtypes.BY_SPELLING.get(code.lower())
            code = spelled.code if spelled else -1
        if code is None or (code == 0 and self.schema.defaults.get(attribute) == 0):
            return default
        if code not in dtypes.BY_CODE:
            raise self.fault(
                ATTRIBUTE_VALUE,
                f"`{attribute}` is {code}, which is not an element type",
                "use a TensorProto.DataType, such as 1 for float32 or 7 for int64",
            )
        return dtypes.name_of(code)


class CustomCall(Call):
    """What a user's shape function receives. It may give a rule by its name."""

    def fault(self, rule: Rule | str, *words: Any, **evidence: Any) -> Fault:
        return super().fault(_rule(rule), *words, **evidence)

    def expect(
        self, rule: Rule | str, tensor: Tensor | None, why: str, *wanted: Dim | None
    ) -> Shape:
        return super().expect(_rule(rule), tensor, why, *wanted)


def _rule(given: Rule | str) -> Rule:
    if isinstance(given, Rule):
        return given
    if given not in (names := catalogue.families()):
        raise DoctorError(
            f"a custom operator names no rule with `{given}`{did_you_mean(given, names)}"
        )
    return catalogue.named(given)


def first_repeat(items: Iterable[int]) -> int | None:
    seen = set()
    for item in items:
        if item in seen:
            return item
        seen.add(item)
    return None
