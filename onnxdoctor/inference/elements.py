"""Moves the elements of small tensors about. They are flat tuples, so numpy need not load."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import prod

from onnxdoctor.inference.facts import Element, Shape, Tensor, is_small

Elements = tuple[Element, ...]


def numbers(shape: Shape | None) -> list[int]:
    return [dim for dim in shape or () if isinstance(dim, int)]


def _strides(shape: Shape | None) -> list[int]:
    sizes = numbers(shape)
    return [prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


def _collect(elements: Elements, offsets: Iterable[Iterable[int]]) -> Elements:
    """The elements at every sum of one offset per axis."""
    positions = [0]
    for axis in map(list, offsets):
        positions = [position + offset for position in positions for offset in axis]
    return tuple(elements[position] for position in positions)


def take(tensor: Tensor, picks: dict[int, Sequence[int]], shape: Shape) -> Tensor:
    """The result of `shape` that keeps, on some axes, only the listed indices."""
    if tensor.elements is None or not is_small(shape):
        return tensor.with_shape(shape)
    axes = enumerate(zip(numbers(tensor.shape), _strides(tensor.shape), strict=True))
    offsets = [[i * stride for i in picks.get(axis, range(size))] for axis, (size, stride) in axes]
    return Tensor(tensor.dtype, shape, _collect(tensor.elements, offsets))


def transpose(tensor: Tensor, perm: Sequence[int]) -> Tensor:
    shape = tuple(tensor.dims[axis] for axis in perm)
    elements = tensor.elements
    if elements is not None:
        sizes, strides = numbers(tensor.shape), _strides(tensor.shape)
        elements = _collect(elements, ([i * strides[a] for i in range(sizes[a])] for a in perm))
    return Tensor(tensor.dtype, shape, elements, tensor.span)


def expand(tensor: Tensor, shape: Shape) -> Elements | None:
    if tensor.elements is None or not is_small(shape):
        return None
    if tensor.shape == shape:
        return tensor.elements
    own = (1,) * (len(shape) - tensor.rank) + tensor.dims
    axes = zip(numbers(shape), own, _strides(own), strict=True)
    offsets = ([0 if have == 1 else i * stride for i in range(size)] for size, have, stride in axes)
    return _collect(tensor.elements, offsets)


def combine(shape: Shape, function: Callable[..., Element], *tensors: Tensor) -> Elements | None:
    """Apply `function` element by element, with broadcasting."""
    if any(tensor.elements is None for tensor in tensors) or not is_small(shape):
        return None
    return tuple(map(function, *(expand(tensor, shape) or () for tensor in tensors)))


def concatenate(tensors: Sequence[Tensor], axis: int, shape: Shape) -> Elements | None:
    if not is_small(shape) or all(tensor.elements is None for tensor in tensors):
        return None
    if not all(is_small(tensor.shape) for tensor in tensors):
        return None
    joined: list[Element] = []
    for block in range(prod(numbers(shape[:axis]))):
        for tensor in tensors:
            width = prod(numbers(tensor.dims[axis:]))
            joined += (tensor.elements or ())[block * width : (block + 1) * width] or [None] * width
    return tuple(joined)


def lanes(tensor: Tensor, axes: Sequence[int]) -> list[Elements]:
    """The groups of elements that a reduction over `axes` combines."""
    kept = [axis for axis in range(tensor.rank) if axis not in axes]
    ordered = transpose(tensor, [*kept, *axes]).elements or ()
    width = prod(numbers(tuple(tensor.dims[axis] for axis in axes)))
    return [ordered[start : start + width] for start in range(0, len(ordered), width or 1)]
