"""Integer algebra over sizes. It knows nothing of ONNX."""

from onnxdoctor.symbolic.algebra import (
    broadcast,
    ceildiv,
    evaluate,
    exact_quotient,
    floordiv,
    is_equal,
    is_nonnegative,
    maximum,
    minimum,
    select,
    step,
    substitute,
    truncdiv,
)
from onnxdoctor.symbolic.bounds import lower, upper
from onnxdoctor.symbolic.conditions import Condition, at_least, either, equal
from onnxdoctor.symbolic.expr import (
    Dim,
    Expr,
    SizeKind,
    Symbol,
    TooComplexError,
    symbol,
    symbols_of,
    total,
)
from onnxdoctor.symbolic.knowledge import NOTHING, Knowledge
from onnxdoctor.symbolic.text import parse, render

__all__ = [
    "NOTHING",
    "Condition",
    "Dim",
    "Expr",
    "Knowledge",
    "SizeKind",
    "Symbol",
    "TooComplexError",
    "at_least",
    "broadcast",
    "ceildiv",
    "either",
    "equal",
    "evaluate",
    "exact_quotient",
    "floordiv",
    "is_equal",
    "is_nonnegative",
    "lower",
    "maximum",
    "minimum",
    "parse",
    "render",
    "select",
    "step",
    "substitute",
    "symbol",
    "symbols_of",
    "total",
    "truncdiv",
    "upper",
]
