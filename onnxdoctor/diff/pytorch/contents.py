"""Inputs of other sizes that are as valid as the given ones, since they are made from those."""

from __future__ import annotations

import numpy as np

from onnxdoctor.model.arrays import Array, is_float, is_uniform, widened

SAMPLED = 4096  # elements from which the range and the spread of an input are taken

_STRUCTURED = ("positions", "full lengths")  # they must follow the sizes, as generated ones do


def is_varied(array: Array) -> bool:
    """Whether it holds more than a mask or a constant does."""
    flat = widened(array).reshape(-1)
    others = flat[flat != flat[0]] if flat.size else flat
    return not is_uniform(others)


def renewed(given: Array, generated: Array, how: str, random: np.random.Generator) -> Array | None:
    """Other values in the shape of `generated`. Repeating the given ones would make ties."""
    if how.startswith(("indices", *_STRUCTURED)):
        return generated
    if not is_float(given) or "mask" in how or given.size == generated.size == 1:
        return stretched(given, generated.shape)
    if is_uniform(given):  # an example of zeros or ones shows little
        return generated
    if not np.isfinite(widened(given)).all() or (given.size > 2 and not is_varied(given)):
        return stretched(given, generated.shape)
    known = np.sort(random.choice(widened(given).reshape(-1), SAMPLED).astype(np.float64))
    known = np.unique(known)
    drawn = np.interp(random.uniform(0, known.size - 1, generated.shape), range(known.size), known)
    return np.asarray(drawn).astype(given.dtype)


def repeated(given: Array, generated: Array, how: str) -> Array | None:
    """The given values as far as they can be, for a module that refuses others."""
    return generated if how.startswith(_STRUCTURED) else stretched(given, generated.shape)


def stretched(given: Array, shape: tuple[int, ...]) -> Array | None:
    """By the nearest element. None if a mask would get a row that may hide everything."""
    if given.shape == shape:
        return given
    if given.ndim != len(shape) or not given.size:
        return None
    places = (np.linspace(0, old - 1, new).round().astype(int) for old, new in zip(given.shape, shape, strict=True))
    found: Array = given[np.ix_(*places)]
    is_mask = given.ndim > 1 and not is_varied(given)
    return None if is_mask and _whole_rows(found) - _whole_rows(given) else found


def _whole_rows(mask: Array) -> set[object]:
    """The values that fill a row."""
    return set(widened(mask[..., 0][(mask == mask[..., :1]).all(-1)]).tolist()) if mask.size else set()
