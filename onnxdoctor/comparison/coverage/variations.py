"""Inputs that differ from the usual ones in one way each: sizes, padding, flags or values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from onnxdoctor.comparison.side import Sample, Values
from onnxdoctor.core.comparison import PaddingSide
from onnxdoctor.inference.roles.kinds import AxisKind
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, dtype_of, widened
from onnxdoctor.runtime.inputs.choose import CannotGenerateError, Chooser, Inputs
from onnxdoctor.runtime.inputs.contents import Content

PADDED = 2  # how many positions a padded mask hides
MAX_FLAGS = 4  # how many flags are flipped one at a time
MANY_ROWS = 256
MAX_SIZE = 2100  # the largest axis that is tried because an edit suggests its size
MAX_ELEMENTS = 1 << 22  # in all the inputs together, unless the usual inputs are large too
MILD = 100  # floats up to this size are plausible for most models
_WHOLE = (Content.INDICES, Content.INTEGERS, Content.LENGTHS, Content.POSITIONS, Content.WORDS)


class Variation(NamedTuple):
    sample: Sample
    sizes: Mapping[str, int]
    padding: PaddingSide | None = None  # None unless the inputs are padded
    is_mild: bool = True  # whether the values are plausible enough to expect equal models to agree


def other_size(usual: Inputs, name: str, *, is_large: bool) -> int:
    """Returns a larger or a smaller value for the size `name`.

    Sizes of one kind that were equal stay equal, since the model may need that.
    """
    size = usual.sizes.values[name]
    match usual.sizes.kinds[name]:
        case AxisKind.SIDE:
            return size + 64 if is_large else max(size - 32, 64)
        case AxisKind.SAMPLES:
            return size * 2 if is_large else size // 2
        case AxisKind.BATCH:
            return size + 1 if is_large else 1
    return size + min(30, 6 * size) if is_large else max(2, size // 2)


class Variations:
    def __init__(self, chooser: Chooser, usual: Inputs, held: Mapping[str, int] | None) -> None:
        """The `held` sizes are never varied. None holds all sizes, for when some inputs are
        given."""
        self._chooser, self._usual, self._kinds = chooser, usual, usual.sizes.kinds
        self._keeps_given = held is None
        self._free = [] if held is None else [n for n in usual.sizes.values if n not in held]
        self._seen = [usual.sizes.values]
        self._random = np.random.default_rng(chooser.seed)
        self._seed = 0

    def basic(self, sides: Sequence[PaddingSide]) -> Iterator[Variation]:
        """Yields the variations that every comparison runs. `sides` are the ends to pad at."""
        usual, sizes = self._usual, self._usual.sizes.values
        yield from self._padded(sides)
        for name, is_large in (("small sizes", False), ("large sizes", True)):
            yield from self._sized(
                name, {n: other_size(usual, n, is_large=is_large) for n in self._free}
            )
        least = {AxisKind.BATCH: 1, AxisKind.OTHER: 1, AxisKind.PAST: 0}
        yield from self._sized(
            "the least sizes", {n: least.get(self._kinds[n], sizes[n]) for n in self._free}
        )
        yield from self._sized("odd sizes", {name: self._mirrored(name) + 1 for name in self._free})
        flags = usual.holding(Content.FLAG)
        groups = [[name] for name in islice(flags, MAX_FLAGS)] + (
            [[*flags]] if len(flags) > 1 else []
        )
        no_past = {name: 0 for name in self._free if self._kinds[name] is AxisKind.PAST}
        for group in groups:
            flipped, name = {n: np.asarray(~flags[n]) for n in group}, f"{', '.join(group)} flipped"
            yield from self._made(name, {}, flipped)
            yield from self._made(f"{name}, with no cache", no_past, flipped) if no_past else ()
        if len(self._seen) == 1:
            yield from self.drawn_again(2)

    def _mirrored(self, name: str) -> int:
        """Reverses the order of the sizes of one kind, so that the smallest becomes the largest."""
        sizes, kind = self._usual.sizes.values, self._kinds[name]
        alike = sorted({sizes[other] for other in self._free if self._kinds[other] is kind})
        return alike[-1 - alike.index(sizes[name])] + (2 if kind is AxisKind.BATCH else 0)

    def drawn_again(self, count: int) -> Iterator[Variation]:
        for _ in range(count):
            yield from self._made("other values", {})

    def many_rows(self) -> Iterator[Variation]:
        batch = [name for name in self._free if self._kinds[name] is AxisKind.BATCH]
        for rows in (MANY_ROWS // 8, MANY_ROWS) if batch else ():
            for made in self._made(f"a batch of {rows}", dict.fromkeys(batch, rows)):
                yield made
                yield from self._floats("many rows of floats of all sizes", self._spread, made)

    def other_values(self) -> Iterator[Variation]:
        for name, change in (
            ("larger floats", lambda x: 8 * x),
            ("smaller floats", lambda x: x / 100),
            ("positive floats", lambda x: abs(x) + 0.1),
            ("negative floats", lambda x: -abs(x) - 0.1),
            ("floats round 0", lambda x: x / 1e4),
            ("whole floats", np.round),
        ):
            yield from self._floats(name, change)
        for name, low, high in (
            ("zeros and ones", 0, 2),
            ("larger integers", 0, 40),
            ("signed integers", -9, 10),
        ):
            yield from self._changed(
                name,
                (Content.INTEGERS,),
                lambda x, a=low, b=high: self._random.integers(a, b, x.shape),
            )

    def extremes(self) -> Iterator[Variation]:
        for scale in (30, 1e3, 1e6, 1e-7):
            yield from self._scaled(scale)

    def at_sizes(self, numbers: Sequence[float]) -> Iterator[Variation]:
        """Yields inputs whose sizes are at, and one above, each number that could be a size."""
        usual = self._usual.sizes.values
        wholes = {abs(int(n)) + more for n in numbers if n == int(n) for more in (0, 1)}
        batch = [name for name in self._free if self._kinds[name] is AxisKind.BATCH]
        others = [name for name in self._free if name not in batch]
        for size in sorted(size for size in wholes if 1 < size <= MAX_SIZE):
            yield from self._sized(
                f"sizes of {size}", dict.fromkeys(batch, 1) | dict.fromkeys(others, size)
            )
            if batch and (size <= MANY_ROWS or not others):
                yield from self._sized(f"a batch of {size}", usual | dict.fromkeys(batch, size))

    def at_values(self, numbers: Sequence[float]) -> Iterator[Variation]:
        """Yields inputs whose elements are at or near each number."""
        for number in numbers:
            yield from self._floats(f"floats at {number:g}", lambda x, n=number: self._mixed(x, n))
            if number:
                yield from self._scaled(abs(number))
            for whole in (int(number) + step for step in (0, 1, -1) if number == int(number)):
                yield from self._changed(
                    f"integers of {whole}", _WHOLE, lambda x, n=whole: self._mixed(x, n)
                )

    def _scaled(self, scale: float) -> Iterator[Variation]:
        yield from self._floats(f"floats round ±{2 * scale:g}", lambda x: 2 * scale * x)
        yield from self._floats(f"floats above {scale:g}", lambda x: scale * (1 + abs(x)))
        yield from self._floats(f"floats below {-scale:g}", lambda x: -scale * (1 + abs(x)))

    def _mixed(self, values: Array, number: float) -> Array:
        """Returns `values` with `number` in the first place, and in about half of the others."""
        is_replaced = np.asarray(self._random.random(values.shape) < 0.5)
        is_replaced.flat[:1] = True
        return np.where(is_replaced, number, values)

    def _spread(self, values: Array) -> Array:
        return np.asarray(values * 10 ** self._random.uniform(-1.5, 1.2, values.shape))

    def _floats(
        self, name: str, change: Callable[..., Array], base: Variation | None = None
    ) -> Iterator[Variation]:
        return self._changed(name, (Content.FLOATS,), change, base)

    def _changed(
        self,
        name: str,
        contents: Sequence[Content],
        change: Callable[..., Array],
        base: Variation | None = None,
    ) -> Iterator[Variation]:
        names = [n for n, x in self._usual.holding(*contents).items() if x.dtype.kind not in "Oc"]
        for made in () if not names else [base] if base else self._made(name, {}):
            feeds, peak = dict(made.sample.feeds), 0.0
            for key in names:
                old = np.asarray(feeds[key])
                new = np.asarray(change(widened(old).astype(np.float64)), np.float64)
                if span := dtypes.INTEGER_RANGE.get(dtype_of(old)):
                    new = new.clip(max(span[0], -(2**53)), min(span[1], 2**53))
                else:
                    peak = max(peak, float(np.abs(new).max(initial=0)))
                with np.errstate(all="ignore"):
                    feeds[key] = np.asarray(new).astype(old.dtype)
            sample = Sample(name, feeds, is_optional=True, is_extreme=True)
            yield Variation(sample, made.sizes, is_mild=peak <= MILD)

    def _sized(self, name: str, sizes: Mapping[str, int]) -> Iterator[Variation]:
        for made in self._made(name, sizes) if self._free else ():
            elements = sum(getattr(value, "size", 0) for value in made.sample.feeds.values())
            usual = sum(getattr(value, "size", 0) for value in self._usual.values.values())
            if made.sizes not in self._seen and elements <= max(MAX_ELEMENTS, 8 * usual):
                self._seen.append(dict(made.sizes))
                yield made

    def _made(
        self, name: str, sizes: Mapping[str, int], fixed: Values | None = None
    ) -> Iterator[Variation]:
        self._seed += 1
        wanted = None if self._keeps_given else self._usual.sizes.values | dict(sizes)
        with suppress(CannotGenerateError):
            made = self._chooser.make(self._usual.recipe, wanted, self._seed, fixed=fixed)
            yield Variation(Sample(name, made.values, is_optional=True), made.sizes.values)

    def _padded(self, sides: Sequence[PaddingSide]) -> Iterator[Variation]:
        """Yields inputs whose last row is padded, by its mask or its length, at each of `sides`."""
        roles, usual = self._chooser.roles, self._usual
        masks = {n: m for n, m in usual.holding(Content.MASK).items() if m.ndim and m.shape[-1] > 1}
        lengths = {
            n: v for n, v in usual.holding(Content.LENGTHS).items() if v.size and v.min() > PADDED
        }
        for side in sides if masks else sides[:1]:
            feeds, padded = dict(usual.values), {}
            for name, mask in masks.items():
                length = mask.shape[-1]
                count = min(PADDED, length - 1)
                feeds[name] = changed = mask.copy()
                row = changed[-1] if mask.ndim > 1 else changed
                row[..., slice(count) if side == "left" else slice(-count, None)] = roles.kinds[
                    name
                ].hides
                padded[length] = count
            for name, full in lengths.items() if side == "right" else ():
                feeds[name] = changed = full.copy()
                changed.flat[-1] -= PADDED
            if masks or lengths:
                ignored = tuple(padded.items()) if side == "left" else ()
                sample = Sample(f"padding on the {side}", feeds, is_optional=True, padded=ignored)
                yield Variation(sample, usual.sizes.values, side)
