"""Facts as text."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import lru_cache

from onnxdoctor.core.valuetypes import (
    MapType,
    OptionalType,
    SequenceType,
    Size,
    TensorType,
    ValueType,
)
from onnxdoctor.inference.facts import Element, Fact, Map, Maybe, Ratio, Seq, Sparse, Tensor
from onnxdoctor.symbolic import Dim, Expr, SizeKind, render, symbols_of

MAX_SHOWN_ELEMENTS = 8


def is_stated(dim: Dim) -> bool:
    """Whether a size can be said in names that the user can see."""
    return isinstance(dim, int) or all(
        s.kind in (SizeKind.NAMED, SizeKind.DATA) for s in symbols_of([dim])
    )


def show(dim: Dim) -> str:
    return render(dim) if is_stated(dim) else "?"


def show_all(dims: Iterable[Dim | None]) -> str:
    return f"[{', '.join('?' if dim is None else show(dim) for dim in dims)}]"


def type_name(fact: Fact) -> str:
    """The type without shapes, as `schemas.type_string` spells it; `?` for an unknown part."""
    if isinstance(fact, Tensor):
        return fact.dtype or "?"
    if isinstance(fact, Sparse):
        return f"sparse_tensor<{fact.dtype or '?'}>"
    if isinstance(fact, Seq | Maybe):
        return f"{'sequence' if isinstance(fact, Seq) else 'optional'}<{type_name(fact.elem)}>"
    if isinstance(fact, Map):
        return f"map<{fact.key or '?'}, {type_name(fact.value)}>"
    return "?"


def describe(fact: Fact) -> str:
    if isinstance(fact, Tensor | Sparse):
        text = (fact.dtype or "?") + ("[…]" if fact.shape is None else show_all(fact.shape))
        return f"sparse<{text}>" if isinstance(fact, Sparse) else text
    if isinstance(fact, Seq | Maybe):
        return f"{'sequence' if isinstance(fact, Seq) else 'optional'}<{describe(fact.elem)}>"
    if isinstance(fact, Map):
        return f"map<{fact.key or '?'}, {type_name(fact.value)}>"
    return "?"


def describe_content(fact: Fact) -> str:
    """As `describe`, with the elements or the length where they are known and few."""
    text = describe(fact)
    if isinstance(fact, Seq) and all(s.kind is SizeKind.NAMED for s in symbols_of([fact.length])):
        return f"{text} of {show(fact.length)}"
    is_list = isinstance(fact, Tensor) and len(fact.shape or ()) <= 1
    if is_list and isinstance(fact, Tensor) and 0 < len(fact.elements or ()) <= MAX_SHOWN_ELEMENTS:
        shown = [_element(element) for element in fact.elements or ()]
        if any(
            word != "?" and not _is_mere_name(e)
            for word, e in zip(shown, fact.elements or (), strict=True)
        ):
            return f"{text} = {shown[0] if fact.shape == () else '[' + ', '.join(shown) + ']'}"
    return text


def _is_mere_name(element: Element) -> bool:
    return isinstance(element, Expr) and all(s.is_element for s in symbols_of([element]))


def _element(element: Element) -> str:
    if isinstance(element, Ratio):
        whole = element.bottom == 1
        return show(element.top) if whole else f"({show(element.top)})/({show(element.bottom)})"
    if isinstance(element, float):
        return f"{element:g}"
    return "?" if element is None else show(element)


def spans(fact: Fact, axes: Collection[int]) -> tuple[tuple[int, int], ...]:
    """Where these axes stand in `describe(fact)`; with no axes, where the element type does."""
    if not isinstance(fact, Tensor) or not axes:
        name = type_name(fact).rstrip(">")
        return ((name.rfind("<") + 1, len(name)),)
    found, start = [], len(fact.dtype or "?") + 1
    for axis, dim in enumerate(fact.shape or ()):
        end = start + len(show(dim))
        if axis in axes or axis - fact.rank in axes:
            found.append((start, end))
        start = end + 2
    return tuple(found)


@lru_cache(maxsize=1 << 12)
def public_type(fact: Fact) -> ValueType | None:
    def size(dim: Dim) -> Size:
        return dim if isinstance(dim, int) else render(dim) if is_stated(dim) else None

    if isinstance(fact, Tensor | Sparse):
        if fact.dtype is None and fact.shape is None:
            return None
        shape = None if fact.shape is None else tuple(map(size, fact.shape))
        return TensorType(fact.dtype, shape, isinstance(fact, Sparse))
    if isinstance(fact, Seq):
        return SequenceType(public_type(fact.elem), size(fact.length))
    if isinstance(fact, Maybe):
        return OptionalType(public_type(fact.elem))
    return MapType(fact.key, public_type(fact.value)) if isinstance(fact, Map) else None
