"""Tensors as numpy arrays. Importing this loads numpy; only odd types need the onnx package.

An array is of an ml_dtypes type if narrow, and of `str` objects if of strings.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from math import inf, prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from onnxdoctor.model import dtypes

if TYPE_CHECKING:  # a worker needs arrays, and seldom protobuf
    from onnxdoctor.model.graph import Model
    from onnxdoctor.model.onnx_api import pb

Array: TypeAlias = np.ndarray[Any, Any]

MAPPED = 1 << 20  # bytes from which a weight is mapped, not read
CHUNK = 1 << 20  # elements that are worked on at once


def is_narrow(dtype: str) -> bool:
    """Whether numpy needs ml_dtypes for it."""
    return dtypes.BY_NAME[dtype].since_ir > 0


def numpy_dtype(dtype: str) -> np.dtype[Any]:
    if is_narrow(dtype):
        import ml_dtypes  # slow to import, and seldom needed

        scalar: type[np.generic] = getattr(ml_dtypes, dtype)
        return np.dtype(scalar)
    return np.dtype(object if dtype == "string" else dtype)


def dtype_of(array: Array) -> str:
    return "string" if array.dtype.kind in "OUS" else array.dtype.name


def is_float(array: Array) -> bool:
    return array.dtype.kind == "c" or array.dtype.name in dtypes.FLOATS


def is_uniform(array: Array) -> bool:
    return not array.size or bool((array == array.flat[0]).all())


def widened(array: Array) -> Array:
    """The same numbers, in a type that numpy computes with quickly."""
    name = dtype_of(array)
    if name == "float16" or is_narrow(name):
        return array.astype(np.float32 if name in dtypes.FLOATS else np.int8)
    return array


def as_tensor(data: Any) -> Array:
    """An array as this package holds it: in native byte order, with strings as `str`."""
    array: Array = np.asarray(data)
    if array.dtype.kind in "OUS":
        texts = [t.decode(errors="replace") if isinstance(t, bytes) else str(t) for t in array.flat]
        return np.array(texts, object).reshape(array.shape)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def to_array(tensor: pb.TensorProto, model: Model | None = None) -> Array:
    """`model` is the one that stores it. Raises ValueError where the data is faulty."""
    from onnxdoctor.model import tensors

    dtype, shape = dtypes.BY_CODE.get(tensor.data_type), tuple(tensor.dims)
    if dtype is None or min(shape, default=0) < 0:
        raise ValueError("it has no valid element type and shape")
    extent = model and tensors.raw_extent(tensor, model)
    if extent and isinstance(extent.source, Path) and extent.length >= MAPPED and dtype.bits >= 8:
        kind = numpy_dtype(dtype.name)
        if extent.length == prod(shape) * kind.itemsize:
            return np.asarray(np.memmap(extent.source, kind, "r", extent.offset, shape))
    tensor = tensors.loaded(tensor, model) if model else tensor
    if tensor.data_location == tensor.EXTERNAL:
        raise ValueError("its data is in another file")
    if dtype.bits >= 8 and (raw := tensor.raw_data):
        return np.frombuffer(raw, numpy_dtype(dtype.name)).reshape(shape)
    if dtype.name == "string":
        return as_tensor(np.array(tensor.string_data[:], object)).reshape(shape)
    if dtype.packing and dtype.name != "float16":
        return np.array(getattr(tensor, dtype.field)[:]).astype(dtype.name).reshape(shape)
    from onnx import numpy_helper

    return as_tensor(numpy_helper.to_array(tensor))


def from_array(array: Array, name: str = "") -> pb.TensorProto:
    from onnxdoctor.model.onnx_api import pb

    dtype = dtypes.BY_NAME[dtype_of(array)]
    if dtype.bits >= 8:
        raw = array.tobytes()
        return pb.TensorProto(name=name, dims=array.shape, data_type=dtype.code, raw_data=raw)
    from onnx import numpy_helper

    return numpy_helper.from_array(array, name)


def densified(tensor: pb.SparseTensorProto, model: Model) -> Array:
    values, indices = to_array(tensor.values, model), to_array(tensor.indices, model)
    dense = np.zeros(tensor.dims[:], values.dtype)
    flat = indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape)
    dense.flat[flat] = values
    return dense


def chunks(array: Array) -> Iterator[Array]:
    """The elements in order, a few at a time, in a type that numpy computes with quickly."""
    flat = array.reshape(-1)
    return (widened(flat[start : start + CHUNK]) for start in range(0, flat.size, CHUNK))


def stored_chunks(tensor: pb.TensorProto, model: Model) -> Iterator[Array]:
    """As `chunks`, in bounded memory. Nothing where the data is faulty or out of reach."""
    from onnxdoctor.model import tensors
    from onnxdoctor.model.onnx_api import pb

    dtype = dtypes.BY_CODE.get(tensor.data_type)
    extent = tensors.raw_extent(tensor, model) if dtype else None
    if dtype is None or extent is None or dtype.bits in (0, 6):
        with suppress(ValueError, TypeError):
            yield from chunks(to_array(tensor, model))
        return
    left = tensors.element_count(tensor)
    for raw in extent.chunks() if extent.length == tensors.needed_entries(tensor) else ():
        size = min(len(raw) * 8 // dtype.bits, left)
        yield from chunks(to_array(pb.TensorProto(data_type=dtype.code, dims=[size], raw_data=raw)))
        left -= size


@np.errstate(all="ignore")
def distances(a: Array, b: Array) -> Array:
    """`|a - b|`, element by element. It is 0 between two NaN, and Inf from a NaN to a number."""
    if a.dtype.kind in "OSU":
        return np.where(a == b, 0, inf)
    if a.dtype.kind in "iu" and a.dtype == b.dtype:  # float64 cannot tell large integers apart
        gaps: Array = np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)
        return gaps.astype(np.float64)
    wide = np.complex128 if a.dtype.kind == "c" else np.float64
    gaps = np.abs(a.astype(wide) - b.astype(wide))
    if (undefined := np.isnan(gaps)).any():
        gaps[undefined] = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, inf)[undefined]
    return gaps
