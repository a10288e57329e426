"""Arithmetic on the elements of small tensors, exactly as a runtime would do it, or not at all."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from onnxdoctor.inference.facts import Element, Ratio, product
from onnxdoctor.inference.symbols import is_raw
from onnxdoctor.model.dtypes import BY_NAME, INTEGER_RANGE
from onnxdoctor.symbolic import (
    Dim,
    Expr,
    ceildiv,
    exact_quotient,
    floordiv,
    is_equal,
    lower,
    maximum,
    minimum,
    select,
    step,
    truncdiv,
    upper,
)

MAX_DENOMINATOR = 1 << 10  # of a float constant whose product with a size is still exact
MAX_EXPONENT = 4

_WIDE_FLOATS = ("float32", "float64")  # these hold any realistic size exactly


def fit(value: Element, dtype: str | None) -> Element:
    """A result as `dtype` stores it."""
    if value is None or dtype is None:
        return None
    if dtype == "bool":
        return value
    if dtype in INTEGER_RANGE:
        low, high = INTEGER_RANGE[dtype]
        if isinstance(value, int):
            return int((value - low) % (high - low + 1) + low)
        if not isinstance(value, Expr):
            return None
        # A size is taken to fit in 32 bits; an arbitrary element is not.
        roomy = dtype == "int64" or (high >= 2**31 - 1 and not is_raw(value))
        fits = (lower(value) >= low or (roomy and low < 0)) and (roomy or upper(value) <= high)
        return value if fits else None
    if isinstance(value, Ratio):
        if not (isinstance(value.top, int) and isinstance(value.bottom, int)):
            return value if dtype in _WIDE_FLOATS else None
        value = value.top / value.bottom
    packing = BY_NAME[dtype].packing
    if packing is None or not isinstance(value, int | float):
        return None
    try:
        return float(struct.unpack(packing, struct.pack(packing, value))[0])
    except OverflowError:
        return None


def cast(value: Element, dtype: str | None) -> Element:
    if value is None or dtype == "string":
        return None
    if dtype == "bool":
        return logical_not(compare("==", value, 0.0 if isinstance(value, float | Ratio) else 0))
    if dtype not in INTEGER_RANGE:
        if isinstance(value, Expr):
            return None if is_raw(value) else fit(Ratio(value), dtype)
        return fit(value, dtype)
    if isinstance(value, float):
        low, high = INTEGER_RANGE[dtype]
        return int(value) if low <= value <= high else None  # out of range is undefined
    return fit(truncdiv(*value) if isinstance(value, Ratio) else value, dtype)


def exact(value: Element) -> Ratio | None:
    """The float as a ratio, if no rounding has gone into it."""
    if isinstance(value, float) and math.isfinite(value):
        top, bottom = value.as_integer_ratio()
        return Ratio(top, bottom) if bottom <= MAX_DENOMINATOR and abs(value) < 2**24 else None
    if isinstance(value, Ratio) and isinstance(value.bottom, int):
        return value if value.bottom.bit_count() == 1 else None
    return None


def _ratio(top: Dim, bottom: Dim) -> Ratio | None:
    if upper(bottom) < 0:
        top, bottom = -top, -bottom
    if bottom == 0 or lower(bottom) < 0:
        return None
    quotient = exact_quotient(top, bottom)
    return Ratio(top, bottom) if quotient is None else Ratio(quotient)


def _remainder(a: Dim, b: Dim) -> Dim | None:
    quotient = truncdiv(a, b)
    return None if quotient is None else a - b * quotient


def _power(a: Dim, b: Dim) -> Dim | None:
    return product([a] * b) if isinstance(b, int) and 0 <= b <= MAX_EXPONENT else None


_ON_INTEGERS: dict[str, Callable[[Dim, Dim], Dim | None]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": truncdiv,
    "Mod": lambda a, b: a - b * floordiv(a, b),
    "FMod": _remainder,
    "Pow": _power,
    "Min": minimum,
    "Max": maximum,
    "And": operator.mul,
    "Or": maximum,
    "Xor": lambda a, b: a + b - 2 * a * b,
}
_ON_FLOATS: dict[str, Callable[[float, float], float]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "FMod": math.fmod,
    "Min": min,
    "Max": max,
}


def binary(name: str, a: Element, b: Element, dtype: str | None) -> Element:
    try:
        if name == "Pow" and isinstance(b, float) and b.is_integer():
            b = int(b)
        if isinstance(a, int | Expr) and isinstance(b, int | Expr):
            return fit(_ON_INTEGERS[name](a, b), dtype)
        if isinstance(a, float) and isinstance(b, int | float) and name == "Pow":
            power = a**b  # runtimes agree only where it is exact
            return fit(power, dtype) if isinstance(power, float) and exact(power) else None
        if isinstance(a, float) and isinstance(b, float):
            return None if math.isnan(a + b) else fit(_ON_FLOATS[name](a, b), dtype)
        x, y = exact(a), exact(b)
        return fit(_on_ratios(name, x, y), dtype) if x and y else None
    except (ArithmeticError, ValueError, KeyError):
        return None


def _on_ratios(name: str, x: Ratio, y: Ratio) -> Ratio | None:
    if name == "Mul":
        return _ratio(x.top * y.top, x.bottom * y.bottom)
    left, right = x.top * y.bottom, y.top * x.bottom
    if name == "Div":
        return _ratio(left, right)
    top = _ON_INTEGERS[name](left, right) if name in _ON_FLOATS else None
    return None if top is None else _ratio(top, x.bottom * y.bottom)


_UNARY_ON_FLOATS: dict[str, Callable[[float], Any]] = {
    "Neg": operator.neg,
    "Abs": abs,
    "Floor": math.floor,
    "Ceil": math.ceil,
    "Round": round,
    "Relu": lambda x: max(x, 0.0),
    "Sqrt": math.sqrt,
    "Reciprocal": lambda x: 1 / x,
}
_UNARY_ON_INTEGERS: dict[str, Callable[[Dim], Dim]] = {
    "Neg": operator.neg,
    "Abs": lambda x: maximum(x, -x),
    "Relu": lambda x: maximum(x, 0),
    "Sign": lambda x: minimum(1, maximum(-1, x)),
    "Not": lambda x: 1 - x,
}
UNARY = frozenset({*_UNARY_ON_FLOATS, *_UNARY_ON_INTEGERS})


def unary(name: str, value: Element, dtype: str | None) -> Element:
    try:
        if isinstance(value, float):
            return fit(_UNARY_ON_FLOATS[name](value), dtype)
        if not isinstance(value, Ratio):
            return None if value is None else fit(_UNARY_ON_INTEGERS[name](value), dtype)
        if name in ("Floor", "Ceil"):
            return fit(Ratio((floordiv if name == "Floor" else ceildiv)(*value)), dtype)
        if name == "Round":
            return value if value.bottom == 1 else None
        return Ratio(_UNARY_ON_INTEGERS[name](value.top), value.bottom) if name != "Sign" else None
    except (ArithmeticError, ValueError, KeyError):
        return None


def compare(relation: str, a: Element, b: Element) -> Element:
    """`==`, `>=` or `>`, as 0, 1 or an expression that is one of those."""
    if isinstance(a, float) and isinstance(b, float):
        return int({"==": a == b, ">=": a >= b, ">": a > b}[relation])
    if isinstance(a, int | Expr) and isinstance(b, int | Expr):
        gap = a - b
    elif (x := exact(a)) and (y := exact(b)):
        gap = x.top * y.bottom - y.top * x.bottom
    else:
        return None
    if is_raw(gap):
        return None
    if relation != "==":
        return step(gap if relation == ">=" else gap - 1)
    known = is_equal(gap, 0)
    return step(gap) - step(gap - 1) if known is None else int(known)


def logical_not(flag: Element) -> Element:
    return unary("Not", flag, "bool")


def where(flag: Element, a: Element, b: Element) -> Element:
    if isinstance(flag, int) or a == b:
        return a if flag else b
    if isinstance(flag, Expr) and isinstance(a, int | Expr) and isinstance(b, int | Expr):
        return select(flag, a, b)
    return None
