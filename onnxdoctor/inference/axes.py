"""The axes of a model's inputs whose size the caller chooses."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from onnxdoctor.inference.facts import Element, Fact, Maybe, Shape, Tensor
from onnxdoctor.inference.values import Value
from onnxdoctor.symbolic import Dim, Expr, SizeKind, Symbol, symbols_of


class FreeAxis(NamedTuple):
    input: str
    position: int
    tensor: Tensor
    symbol: Symbol

    @property
    def is_named(self) -> bool:
        """By a person: converters number the axes that they know nothing of."""
        return self.symbol.kind is SizeKind.NAMED and not _NUMBERED.search(self.symbol.name)


_NUMBERED = re.compile(r"^unk_*\d+$|_dim_\d+$|_dynamic_axes_\d+$")


def tensor_of(fact: Fact) -> Tensor | None:
    inner = fact.elem if isinstance(fact, Maybe) else fact
    return inner if isinstance(inner, Tensor) else None


def shape_in(value: Value | None) -> Shape:
    """Empty unless it is a tensor of known rank."""
    return (value.fact.shape or ()) if value and isinstance(value.fact, Tensor) else ()


def dtype_in(value: Value | None) -> str:
    """Empty unless it is a tensor of known type."""
    return (value.fact.dtype or "") if value and isinstance(value.fact, Tensor) else ""


def elements_in(value: Value | None) -> tuple[Element, ...]:
    """Empty unless it is a tensor whose elements are followed."""
    return (value.fact.elements or ()) if value and isinstance(value.fact, Tensor) else ()


def scalar_in(value: Value | None) -> float | None:
    """Its one element, if that is a known number."""
    only = elements[0] if len(elements := elements_in(value)) == 1 else None
    return only if isinstance(only, int | float) else None


def plain_symbol(dim: Dim) -> Symbol | None:
    return dim.atom if isinstance(dim, Expr) and isinstance(dim.atom, Symbol) else None


def names_in(dims: Iterable[Dim]) -> set[str]:
    return {symbol.name for symbol in symbols_of(dims)}


def free_axes(facts: Mapping[str, Fact]) -> Iterator[FreeAxis]:
    for name, fact in facts.items():
        if tensor := tensor_of(fact):
            for index, dim in enumerate(tensor.shape or ()):
                if symbol := plain_symbol(dim):
                    yield FreeAxis(name, index, tensor, symbol)
