"""Lists the formulas of the example's sizes from which a traced number may have come."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from math import e, isclose, log, pi
from typing import NamedTuple

from onnxdoctor.inference.axes import names_in
from onnxdoctor.lint.cures.sizes.example import TracedSizes
from onnxdoctor.symbolic import Dim, Expr, ceildiv, evaluate, floordiv, render, symbol

# The largest offset from a size, as in n - 2; an index may lie further from the end of its own
# axis.
MAX_OFFSET = 2
MAX_FACTOR = 8  # the largest multiple of a size, as in 8 * n
FLOAT32_ERROR = 5e-7  # the relative error of a number that went through a few float32 roundings
_PROBES = (37, 50, 64, 99, 1000)  # formulas that agree at all these sizes count as equal
# Too common to suspect as arbitrary multiples of a size.
_EVERYDAY = (1, 2, 0.5, 10, 0.1, 100, 0.01)


class Formulas(NamedTuple):
    example: TracedSizes
    traced: Collection[str]  # the names of the traced sizes, whether or not their values are known
    batch: Collection[str]  # the names of the batch sizes

    @property
    def lengths(self) -> list[Dim]:
        """The traced sizes whose values are known, other than the batch."""
        return [symbol(name) for name in self.example.sizes if name not in self.batch]

    def position(self, number: int, length: Dim) -> list[Dim]:
        """Returns the formulas for a number that is an index or a count on an axis of `length`."""
        if not isinstance(length, Expr) or number <= 0:
            return []
        found: list[Dim] = []
        for size in self.example.values_of(length):
            reach = MAX_OFFSET if number == 1 else max(2 * number, MAX_FACTOR)
            found += _near(length, size, number, reach)
        is_open = not self.example.values_of(length) and names_in([length]) & {*self.traced}
        if is_open and number > MAX_OFFSET:
            found += [length - offset for offset in range(MAX_OFFSET + 2)]
            found += [floordiv(length, 2), ceildiv(length, 2), floordiv(length, 3)]
        return self.fitting(number, [*found, *self.amount(number)])

    def amount(self, number: int) -> list[Dim]:
        """Returns the formulas for a number that belongs to no particular axis."""
        found: list[Dim] = [dim for dim, was in self.example.numbers.items() if was == number > 1]
        for length in self.lengths if number > 1 else ():
            for size in self.example.values_of(length):
                found += _near(length, size, number, MAX_OFFSET)
        return self.fitting(number, found)

    def fitting(self, number: int, dims: Iterable[Dim]) -> list[Dim]:
        """Returns those of `dims` that can have given `number`, without equivalent duplicates."""
        distinct: dict[object, Dim] = {}
        for dim in dims:
            if isinstance(dim, Expr) and self.example.adding({dim: number}):
                names = sorted(names_in([dim]))
                probes = (
                    {name: size + 3 * at for at, name in enumerate(names)} for size in _PROBES
                )
                distinct.setdefault((*names, *(evaluate(dim, sizes) for sizes in probes)), dim)
        return [*distinct.values()]


def _near(dim: Dim, size: int, number: int, reach: int) -> Iterator[Dim]:
    """Yields the offsets, multiples and fractions of `dim` that give `number` when it is `size`.

    Any number is some formula of 1, so for a size of 1 only the size itself counts.
    """
    if size == number or (size > 1 and -MAX_OFFSET <= size - number <= reach):
        yield dim - (size - number)
    if size <= 1:
        return
    if not number % size and number // size <= MAX_FACTOR:
        yield dim * (number // size)
    shares = [floordiv(dim, k) for k in (2, 3, 4) if size // k == number]
    yield from shares + [ceildiv(dim, k) for k in (2, 3) if -(-size // k) == number]
    if number > 1:
        yield from (floordiv(dim, k) for k in (8, 16) if size // k == number > MAX_OFFSET)
        yield from (dim - floordiv(dim, k) for k in (3, 4) if size - size // k == number)
        yield from (floordiv(dim * (k - 1), k) for k in (3, 4) if size * (k - 1) // k == number)
        yield from (floordiv(dim, 2) + step for step in (1, -1) if size // 2 + step == number)


class Real(NamedTuple):
    """A formula for a float: `factor * dim ** power`, or `factor ** dim` if `is_exponent`.

    A power of 0 stands for `factor * log(dim)`.
    """

    dim: Dim
    size: int  # the value of `dim` in the example
    power: float
    factor: float
    is_exponent: bool = False

    def __str__(self) -> str:
        inner, factor = render(self.dim), f"{self.factor:.6g}"
        term = {1: inner, 0.5: f"sqrt({inner})", 0: f"log({inner})"}[abs(self.power)]
        term = f"({term})" if " " in inner and term == inner else term
        if self.is_exponent:
            return f"{factor} ** {term}"
        if self.power < 0:
            return f"{factor} / {term}"
        return (inner if self.power == 1 else term) if self.factor == 1 else f"{factor} * {term}"


def reals(number: float, dim: Dim, size: int, factors: Collection[float] | None) -> Iterator[Real]:
    """Yields the formulas of `dim` that give the float `number` when `dim` is `size`.

    Any number is some multiple of a size, so only a few factors count: 1, those in `factors`, and
    round ones that explain a number with many digits. If `factors` is None, the number must be the
    size itself or its reciprocal.
    """
    for power in (1, -1) if factors is None else (1, -1, 0.5, -0.5, 0):
        base = size**power if power else log(size)
        if not base or not (factor := number / base):
            continue
        usual = [1.0]
        if factors and abs(power) == 1 and abs(number) not in _EVERYDAY:
            usual += (f**sign for f in factors for sign in (1, -1))
            usual += range(2, MAX_FACTOR) if power < 0 else ()
        if factors and not is_short(number, 5):  # many digits suggest a computed number, like 3 / 7
            usual += (_rounded(abs(factor) / unit, 2) * unit for unit in (1, pi))
        for wanted in usual:
            if isclose(abs(factor), wanted, rel_tol=FLOAT32_ERROR):
                yield Real(dim, size, power, wanted if factor > 0 else -wanted)
                break
    if factors and number > 0 and not is_short(number, 5):  # a decay per step, like 0.9 ** n
        base = _rounded(number ** (1 / size), 3)
        if base != 1 and isclose(base**size, number, rel_tol=FLOAT32_ERROR):
            yield Real(dim, size, 1, base, is_exponent=True)


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def is_short(number: float, digits: int) -> bool:
    """Returns whether a number has at most `digits` significant digits, as if a person typed it."""
    return isclose(number, _rounded(number, digits), rel_tol=FLOAT32_ERROR / 4)


def is_familiar(number: float) -> bool:
    """Returns whether a number looks typed, or computed from a typed one.

    Examples are 1 / 255, sqrt(2 / pi) and log(10000).
    """
    size = abs(number)
    if not 1e-30 < size < 1e15 or is_short(size, 5):
        return True
    forms = [1 / size, size**2, size**-2, size**-4, size / pi, size * pi, size**2 * pi]
    forms += [e**size, e ** (1 / size)] if 0.02 < size < 50 else []
    return any(isclose(form, _rounded(form, 3), rel_tol=4 * FLOAT32_ERROR) for form in forms)
