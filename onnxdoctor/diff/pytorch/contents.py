"""Makes inputs of other sizes out of the user's inputs, so that they are just as valid."""

from __future__ import annotations

import numpy as np

from onnxdoctor.model.arrays import Array, is_float, is_uniform, widened
from onnxdoctor.runtime.inputs.contents import Content

SAMPLED = 4096  # elements from which the range and the spread of an input are taken

_FOLLOWING_SIZES = (Content.POSITIONS, Content.LENGTHS)
# For these kinds of input, the user's example shows better than the graph which values are valid.
_ARBITRARY = (Content.INTEGERS, Content.BITS, Content.FLAG, Content.RATE)


def is_varied(array: Array) -> bool:
    """Whether the array has more than two distinct values, unlike a mask or a constant."""
    flat = widened(array).reshape(-1)
    others = flat[flat != flat[0]] if flat.size else flat
    return not is_uniform(others)


def renewed(
    given: Array, generated: Array, content: Content, random: np.random.Generator
) -> Array | None:
    """Makes new values in the shape of `generated`, modelled on `given` where that helps.

    Floats are drawn afresh from the given distribution, since repeating them would create ties.
    """
    if content is Content.MASK:
        return stretched(_lengthened(given, generated), generated.shape)
    if not is_float(given) and content not in _ARBITRARY:
        return generated
    if not is_float(given) or given.size == generated.size == 1:
        return stretched(given, generated.shape)
    if is_uniform(given):  # an example of zeros or ones shows little
        return generated
    if not np.isfinite(widened(given)).all() or (given.size > 2 and not is_varied(given)):
        return stretched(given, generated.shape)
    known = np.unique(random.choice(widened(given).reshape(-1), SAMPLED).astype(np.float64))
    drawn = np.interp(random.uniform(0, known.size - 1, generated.shape), range(known.size), known)
    return np.asarray(drawn).astype(given.dtype)


def repeated(given: Array, generated: Array, content: Content) -> Array | None:
    """Stretches the given values to the shape of `generated`, for a module that refuses others."""
    if content is Content.MASK:
        given = _lengthened(given, generated)
    return generated if content in _FOLLOWING_SIZES else stretched(given, generated.shape)


def _lengthened(mask: Array, generated: Array) -> Array:
    """Lengthens a mask without adding padding, which could fill a whole attention window."""
    if mask.ndim != 2 or not mask.size or (more := generated.shape[1] - mask.shape[1]) <= 0:
        return mask
    counts = np.ones(mask.shape[1], int)
    counts[(mask == generated.flat[0]).sum(0).argmax()] += more
    return mask.repeat(counts, 1)


def stretched(given: Array, shape: tuple[int, ...]) -> Array | None:
    """Resizes an array to `shape` by taking the nearest elements.

    Gives None if the array is empty or of another rank, or if a mask would get a new kind of
    uniform row, which may hide every position.
    """
    if given.shape == shape:
        return given
    if given.ndim != len(shape) or not given.size:
        return None
    places = (
        np.linspace(0, old - 1, new).round().astype(int)
        for old, new in zip(given.shape, shape, strict=True)
    )
    found: Array = given[np.ix_(*places)]
    is_mask = given.ndim > 1 and not is_varied(given)
    return None if is_mask and _whole_rows(found) - _whole_rows(given) else found


def _whole_rows(mask: Array) -> set[object]:
    """Gives each value that fills some row of the mask entirely."""
    return (
        set(widened(mask[..., 0][(mask == mask[..., :1]).all(-1)]).tolist()) if mask.size else set()
    )
