"""What is known of a value. A fact holds in every run that succeeds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from onnxdoctor.symbolic import Dim, Expr, SizeKind, lower, maximum, minimum, symbol, upper

MAX_ELEMENTS = 256  # of a tensor whose elements are followed
MAX_ITEMS = 256  # of a sequence whose items are followed

# Stands for a size of which nothing is known; two of them need not be equal. An operator may
# return it, but never receives it in a tensor's shape, where the engine gives each its own symbol.
ANY_SIZE = symbol("?", SizeKind.LOST)

Shape: TypeAlias = tuple[Dim, ...]
Element: TypeAlias = "int | float | Expr | Ratio | None"
Fact: TypeAlias = "Tensor | Sparse | Seq | Maybe | Map | Unknown"


class UndecidedError(Exception):
    """An operator needs something that is not known, so the rest of it is skipped."""


class Ratio(NamedTuple):
    """A float that was computed from sizes. `bottom` is positive."""

    top: Dim
    bottom: Dim = 1


class Tensor(NamedTuple):
    dtype: str | None = None
    shape: Shape | None = None
    elements: tuple[Element, ...] | None = None  # flat; only with a shape of plain numbers
    span: tuple[Dim, Dim] | None = None  # its least and its greatest element, unless it is empty

    @property
    def dims(self) -> Shape:
        if self.shape is None:
            raise UndecidedError
        return self.shape

    @property
    def rank(self) -> int:
        return len(self.dims)

    @property
    def size(self) -> Dim:
        return product(self.dims)

    @property
    def sizes(self) -> tuple[Dim, ...]:
        """The elements of an integer tensor."""
        found = tuple(e for e in self.elements or () if isinstance(e, int | Expr))
        if self.elements is None or len(found) != len(self.elements):
            raise UndecidedError
        return found

    @property
    def ints(self) -> tuple[int, ...]:
        found = self.known_ints
        if found is None:
            raise UndecidedError
        return found

    @property
    def known_ints(self) -> tuple[int, ...] | None:
        found = tuple(e for e in self.elements or () if isinstance(e, int))
        return found if self.elements is not None and len(found) == len(self.elements) else None

    @property
    def scalar(self) -> Dim | None:
        """The one element of an integer tensor."""
        only = self.elements[0] if self.elements and len(self.elements) == 1 else None
        return only if isinstance(only, int | Expr) else None

    @property
    def extremes(self) -> tuple[Dim, Dim] | None:
        if self.span is not None or not self.elements:
            return self.span
        if ints := self.known_ints:
            return min(ints), max(ints)
        sizes = [e for e in self.elements if isinstance(e, int | Expr)]
        return (minimum(*sizes), maximum(*sizes)) if len(sizes) == len(self.elements) <= 8 else None

    def lies_within(self, least: float, most: float) -> bool:
        """Whether every element is proven to be between these two."""
        ends = self.extremes
        return bool(ends and least <= lower(ends[0]) and upper(ends[1]) <= most)

    def with_shape(self, shape: Iterable[Dim] | None) -> Tensor:
        """The same element type, with other elements."""
        return Tensor(self.dtype, None if shape is None else tuple(shape))

    def reshaped(self, shape: Iterable[Dim]) -> Tensor:
        """The same elements, in the same order."""
        dims = tuple(shape)
        return Tensor(self.dtype, dims, self.elements if is_small(dims) else None, self.span)


class Sparse(NamedTuple):
    dtype: str | None
    shape: Shape | None


class Unknown(NamedTuple):
    opaque: bool = False


class Seq(NamedTuple):
    elem: Fact = Unknown()  # holds for every item
    length: Dim = ANY_SIZE
    items: tuple[Fact, ...] | None = None


class Maybe(NamedTuple):
    elem: Fact = Unknown()
    present: bool | None = None


class Map(NamedTuple):
    key: str | None = None
    value: Fact = Unknown()


UNKNOWN = Unknown()


def shaped(*dims: Dim) -> Tensor:
    """A result whose element type follows from the operator's schema."""
    return Tensor(None, dims)


def vector(elements: Iterable[Element], dtype: str = "int64") -> Tensor:
    found = tuple(elements)
    return Tensor(dtype, (len(found),), found)


def product(dims: Iterable[Dim]) -> Dim:
    total: Dim = 1
    for dim in dims:
        total *= dim
    return total


def is_small(shape: Shape | None) -> bool:
    """Whether a tensor of this shape can have its elements followed."""
    if shape is None:
        return False
    count = 1
    for dim in shape:
        if not isinstance(dim, int) or dim < 0 or (count := count * (dim or 1)) > MAX_ELEMENTS:
            return False
    return True


def map_dims(fact: Fact, change: Callable[[Dim], Dim]) -> Fact:
    """Apply `change` to every symbolic size and element."""
    if isinstance(fact, Tensor):
        dtype, shape, elements, span = fact
        if shape:
            shape = tuple([d if isinstance(d, int) else change(d) for d in shape])
        if elements:
            elements = tuple([_map_element(element, change) for element in elements])
        return Tensor(dtype, shape, elements, span and (change(span[0]), change(span[1])))
    if isinstance(fact, Seq):
        items = fact.items and tuple(map_dims(item, change) for item in fact.items)
        return Seq(map_dims(fact.elem, change), change(fact.length), items)
    if isinstance(fact, Maybe):
        return Maybe(map_dims(fact.elem, change), fact.present)
    if isinstance(fact, Map):
        return Map(fact.key, map_dims(fact.value, change))
    if isinstance(fact, Sparse):
        return Sparse(fact.dtype, fact.shape and tuple(map(change, fact.shape)))
    return fact


def _map_element(element: Element, change: Callable[[Dim], Dim]) -> Element:
    if isinstance(element, Expr):
        return change(element)
    if isinstance(element, Ratio):
        return Ratio(change(element.top), change(element.bottom))
    return element


def dims_in(fact: Fact) -> Iterator[Dim]:
    """The sizes of a fact's type, without its elements."""
    if isinstance(fact, Tensor | Sparse):
        yield from fact.shape or ()
    elif isinstance(fact, Seq | Maybe):
        yield from dims_in(fact.elem)
    elif isinstance(fact, Map):
        yield from dims_in(fact.value)


def every_dim(fact: Fact) -> list[Dim]:
    """The symbolic sizes of a fact, with those among its elements."""
    seen: list[Dim] = []

    def note(dim: Dim) -> Dim:
        seen.append(dim)
        return dim

    map_dims(fact, note)
    return seen


def bare(fact: Fact) -> Fact:
    """The type and shape, without what is known of the content."""
    if isinstance(fact, Tensor):
        return Tensor(fact.dtype, fact.shape)
    if isinstance(fact, Seq):
        return Seq(bare(fact.elem), fact.length)
    return Maybe(bare(fact.elem)) if isinstance(fact, Maybe) else fact


def unshaped(fact: Fact) -> Fact:
    """The type alone."""
    if isinstance(fact, Tensor | Sparse):
        return type(fact)(fact.dtype, None)
    if isinstance(fact, Seq | Maybe):
        return type(fact)(unshaped(fact.elem))
    return fact


def _differ(_a: Dim, _b: Dim) -> Dim:
    return ANY_SIZE


def join(a: Fact, b: Fact, merge: Callable[[Dim, Dim], Dim] = _differ) -> Fact:
    """What holds for a value that is either. `merge` settles two sizes that differ."""
    if a == b:
        return a

    def either(x: Dim, y: Dim) -> Dim:
        return x if x == y else ANY_SIZE if ANY_SIZE in (x, y) else merge(x, y)

    if isinstance(a, Tensor | Sparse) and isinstance(b, Tensor | Sparse) and type(a) is type(b):
        alike = a.shape is not None and b.shape is not None and len(a.shape) == len(b.shape)
        shape = tuple(map(either, a.shape or (), b.shape or ())) if alike else None
        return type(a)(a.dtype if a.dtype == b.dtype else None, shape)
    if isinstance(a, Seq) and isinstance(b, Seq):
        elem = join(a.elem, b.elem)
        if 0 in (a.length, b.length) and unshaped(a.elem) == unshaped(b.elem):
            elem = b.elem if a.length == 0 else a.elem  # an empty one has no item to disagree
        return Seq(elem, either(a.length, b.length))
    if isinstance(a, Maybe) and isinstance(b, Maybe):
        return Maybe(join(a.elem, b.elem), a.present if a.present == b.present else None)
    if isinstance(a, Map) and isinstance(b, Map):
        return Map(a.key if a.key == b.key else None, join(a.value, b.value))
    return UNKNOWN


def complete(fact: Fact, other: Fact, is_gap: Callable[[Dim], bool] = ANY_SIZE.__eq__) -> Fact:
    """`fact`, with what it lacks taken from `other`, which describes the same value."""
    if isinstance(fact, Unknown):
        return other
    if isinstance(fact, Tensor) and isinstance(other, Tensor):
        shape = other.shape if fact.shape is None else fact.shape
        if fact.shape and other.shape and len(fact.shape) == len(other.shape):
            pairs = zip(fact.shape, other.shape, strict=True)
            shape = tuple([a if b in (ANY_SIZE, a) or not is_gap(a) else b for a, b in pairs])
        return Tensor(fact.dtype or other.dtype, shape, fact.elements, fact.span)
    if isinstance(fact, Seq | Maybe) and isinstance(other, Seq | Maybe):
        same_kind = type(fact) is type(other)
        return fact._replace(elem=complete(fact.elem, other.elem, is_gap)) if same_kind else fact
    if isinstance(fact, Map) and isinstance(other, Map):
        return Map(fact.key or other.key, complete(fact.value, other.value, is_gap))
    return fact


def types_clash(a: Fact, b: Fact) -> bool:
    """Whether the two are proven to differ in kind or in element type."""
    if isinstance(a, Unknown) or isinstance(b, Unknown):
        return False
    if isinstance(a, Tensor | Sparse) and isinstance(b, Tensor | Sparse):
        return a.dtype != b.dtype and None not in (a.dtype, b.dtype)
    if isinstance(a, Map) and isinstance(b, Map):
        return len({a.key, b.key} - {None}) > 1 or types_clash(a.value, b.value)
    if isinstance(a, Seq | Maybe) and isinstance(b, Seq | Maybe) and type(a) is type(b):
        return types_clash(a.elem, b.elem)
    return True
