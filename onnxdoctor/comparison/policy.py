"""How far two values may differ and still count as the same."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.axes import dtype_in
from onnxdoctor.inference.dataflow import in_main, merged, propagate
from onnxdoctor.inference.values import Value as Inferred
from onnxdoctor.model.arrays import Array, dtype_of, is_float, widened
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.runtime.values import Value, tensors_in

# (rtol, atol). Types of 8 bits or fewer are coarser than any error worth passing, so are exact.
# float64 is not held to its own precision, as attributes and some kernels are only float32.
TOLERANCES = {
    "float64": (1e-5, 1e-7),
    "complex128": (1e-5, 1e-7),
    "float32": (1e-3, 1e-5),
    "complex64": (1e-3, 1e-5),
    "float16": (1e-2, 1e-3),
    "bfloat16": (4e-2, 1e-2),
}
SAMPLED = 4096  # elements from which a tensor's typical size is taken
NOISE = 1e-5  # what float32 leaves of a sum that cancels
HALF_RTOL = 5e-3  # a tolerance above this is that of a 16-bit type


class Allowance(NamedTuple):
    rtol: float
    atol: float
    noise: float = 0.0


def allowance(expected: Value, given: Tolerance, computed_in: Iterable[str] = ()) -> Allowance:
    """It follows the coarsest float that went into the value, and the size of its elements."""
    first = next(tensors_in(expected), None)
    if first is None or not is_float(first):
        return Allowance(given.rtol or 0.0, given.atol or 0.0)
    rtol, atol = max(TOLERANCES.get(dtype, (0.0, 0.0)) for dtype in (dtype_of(first), *computed_in))
    is_half, (typical, peak) = rtol > HALF_RTOL, _magnitudes(first)
    if is_half and peak > NOISE:  # or a tensor of small numbers would match anything
        atol = min(atol, max(rtol * peak, NOISE))
    noise = rtol / (10 if is_half else 1000)
    # A sum that cancels to nearly 0 keeps the rounding error of its terms.
    scaled = max(atol, rtol * typical / (1 if is_half else 10))
    if given.rtol is not None:  # a stricter one narrows `atol` too, and 0 asks for equal values
        rtol, scaled = (
            given.rtol,
            min(scaled, max(atol, given.rtol * typical)) if given.rtol else 0.0,
        )
    return Allowance(rtol, scaled if given.atol is None else given.atol, min(noise, rtol))


def precisions(analysis: Analysis) -> dict[str, frozenset[str]]:
    """The types of float that went into each value of the main graph."""

    def own(value: Inferred | None) -> frozenset[str]:
        dtype = dtype_in(value)
        return frozenset([dtype] if dtype in TOLERANCES else ())

    def step(visit: Visit, operands: Sequence[frozenset[str]]) -> frozenset[str]:
        return merged((*operands, *map(own, visit.results)))

    return in_main(analysis, propagate(analysis, step, own))


def _magnitudes(tensor: Array) -> tuple[float, float]:
    """The median and the largest, without what looks like a mask."""
    sizes = np.abs(widened(tensor.reshape(-1)[:: tensor.size // SAMPLED + 1]))
    sizes = np.sort(sizes[sizes < 1e4])
    return (float(sizes[(sizes.size - 1) // 2]), float(sizes[-1])) if sizes.size else (0.0, 0.0)
