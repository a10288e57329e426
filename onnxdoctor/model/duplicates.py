"""Finds the tensors that hold the same bits. It needs numpy, and reads only likely ones in full."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from onnxdoctor.model import arrays
from onnxdoctor.model.arrays import Array
from onnxdoctor.model.graph import Model
from onnxdoctor.model.tensors import Stored

SAMPLE = 64  # elements


class Duplicate(NamedTuple):
    stored: Stored
    is_transposed: bool  # against the first of its group


def duplicates(tensors: Iterable[Stored], model: Model) -> Iterator[list[Duplicate]]:
    """Groups of two or more, each in the order given. Faulty data is in none."""

    def read(stored: Stored) -> Array:
        return arrays.to_array(stored.proto, model)

    for alike in _groups(tensors, _layout):
        for likely in _groups(alike, lambda stored: _sample(read(stored))):
            found: dict[bytes, list[Duplicate]] = {}
            for stored in likely:
                array = read(stored)
                digest, is_flipped = _digest(array), False
                if found and digest not in found and array.ndim == 2:
                    is_flipped = (flipped := _digest(array.T)) in found
                    digest = flipped if is_flipped else digest
                found.setdefault(digest, []).append(Duplicate(stored, is_flipped))
            yield from (group for group in found.values() if len(group) > 1)


def _groups(tensors: Iterable[Stored], key: Callable[[Stored], Hashable]) -> list[list[Stored]]:
    found: dict[Hashable, list[Stored]] = {}
    for stored in tensors:
        try:
            found.setdefault(key(stored), []).append(stored)
        except (ValueError, TypeError):
            continue  # other rules report that
    return [group for group in found.values() if len(group) > 1]


def _layout(stored: Stored) -> Hashable:
    dims = stored.proto.dims
    return stored.proto.data_type, *(sorted(dims) if len(dims) == 2 else dims)


def _sample(array: Array) -> bytes:
    """Of a matrix, elements that a transposition leaves in place."""
    line = array.diagonal() if array.ndim == 2 else array.reshape(-1)
    return line[:: max(len(line) // SAMPLE, 1)].tobytes()


def _digest(array: Array) -> bytes:
    found = hashlib.sha256(repr(array.shape).encode())
    rows = array if array.ndim == 2 else array.reshape(-1, 1)
    step = max(arrays.CHUNK // rows.shape[1], 1)
    for start in range(0, len(rows), step):
        found.update(np.ascontiguousarray(rows[start : start + step]).view(np.uint8).data)
    return found.digest()
