"""Quantises a matrix in blocks of rows, with a scale and a zero point for each column of a block.

Given the activations that the matrix multiplies, each row's rounding error is compensated in the
rows that are not yet quantised, as in GPTQ (Frantar and others, 2022).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from onnxdoctor.model.arrays import CHUNK, Array

# The shares of a block's range to try; clipping its extremes makes the steps finer.
_CLIPS = (1.0, 0.93, 0.86)
BATCH = 64  # the number of rows whose errors are passed on in one matrix product
# The share of the activations' median power that is added to the diagonal of their moments, so that
# those can be inverted.
DAMPING = 0.01


class Scheme(NamedTuple):
    bits: int
    block: int  # the number of rows that share a scale

    @property
    def top(self) -> int:
        """The highest quantised level."""
        return (1 << self.bits) - 1


class Quantised(NamedTuple):
    scheme: Scheme
    levels: Array  # uint8, in the matrix's shape
    scales: Array  # one row for each block
    zeros: Array  # the zero points, in the shape of `scales`

    def restored(self) -> Array:
        blocks = np.arange(len(self.levels)) // self.scheme.block
        return np.asarray((self.levels - self.zeros[blocks]) * self.scales[blocks])

    def packed(self) -> tuple[Array, Array, Array]:
        """Returns the levels, the scales and the zero points in the layout of MatMulNBits."""
        bits, block = self.scheme
        levels = _packed(_padded(self.levels, block).T, bits)
        zeros = _packed(_padded(self.zeros.astype(np.uint8), 8 // bits).T, bits)
        return levels.reshape(len(levels), len(self.scales), -1), self.scales.T, zeros


def stored_bytes(rows: int, columns: int, scheme: Scheme, scale_bytes: int) -> int:
    blocks = -(-rows // scheme.block)
    return columns * (
        blocks * (scheme.block * scheme.bits // 8 + scale_bytes) + -(-blocks * scheme.bits // 8)
    )


def quantise(
    weight: Array, scheme: Scheme, inputs: Array | None = None, scale_type: str = "float32"
) -> Quantised:
    """Quantises a matrix, with GPTQ's compensation if its activations are given.

    `weight` has one row for each column of `inputs`.
    """
    moments = None if inputs is None else _moments(inputs)
    power = (
        np.ones(len(weight), np.float32)
        if moments is None
        else moments.diagonal().astype(np.float32)
    )
    # Rows with the strongest activations go first, while most rows are left to absorb their error.
    order = np.argsort(-power, kind="stable")
    spread = None
    if moments is not None:
        inverse = np.linalg.inv(moments[np.ix_(order, order)])
        spread = np.linalg.cholesky((inverse + inverse.T) / 2).T.astype(np.float32)
    step, parts = max(4 * CHUNK // len(weight), 1), []
    for start in range(0, weight.shape[1], step):  # the columns are independent
        part = weight[:, start : start + step].astype(np.float32)
        scales, zeros = _grids(part, scheme, power, scale_type)
        blocks = np.arange(len(part)) // scheme.block
        if spread is None:
            levels = (np.rint(part / scales[blocks]) + zeros[blocks]).clip(0, scheme.top)
        else:
            levels = np.empty(part.shape, np.uint8)
            levels[order] = _compensated(
                part[order], spread, blocks[order], scales, zeros, scheme.top
            )
        parts.append((levels.astype(np.uint8), scales, zeros))
    levels, scales, zeros = (np.hstack(each) for each in zip(*parts, strict=True))
    return Quantised(scheme, levels, scales, zeros)


def _moments(inputs: Array) -> Array:
    """Returns the second moments of the activations, which are GPTQ's Hessian.

    A small sample shows correlations by chance, so the fewer the rows, the more those are shrunk.
    """
    moments = (inputs.T @ inputs).astype(np.float64) / len(inputs)
    power, width = moments.diagonal().copy(), inputs.shape[1]
    moments *= len(inputs) / (len(inputs) + width / 2)
    moments[range(width), range(width)] = power + DAMPING * (np.median(power) or power.mean() or 1)
    return np.asarray(moments)


def _grids(weight: Array, scheme: Scheme, power: Array, scale_type: str) -> tuple[Array, Array]:
    """Chooses each block's scale and zero point, by the clipping with the least weighted error."""
    blocks = _padded(weight, scheme.block).reshape(-1, scheme.block, weight.shape[1])
    weights = _padded(power, scheme.block).reshape(-1, 1, scheme.block)
    low, high = blocks.min(1, keepdims=True).clip(None, 0), blocks.max(1, keepdims=True).clip(0)
    tried = []
    for clip in _CLIPS if scheme.bits < 8 else _CLIPS[:1]:
        scales = (clip * (high - low) / scheme.top).astype(scale_type).astype(np.float32)
        scales[scales == 0] = 1
        zeros = np.rint(-clip * low / scales).clip(0, scheme.top)
        errors = np.rint(blocks / scales).clip(-zeros, scheme.top - zeros) * scales - blocks
        tried.append((weights @ np.square(errors), scales, zeros))
    errors, scales, zeros = (np.concatenate(each, 1) for each in zip(*tried, strict=True))
    best = errors.argmin(1, keepdims=True)
    return np.take_along_axis(scales, best, 1)[:, 0], np.take_along_axis(zeros, best, 1)[:, 0]


def _compensated(
    weight: Array, spread: Array, blocks: Array, scales: Array, zeros: Array, top: int
) -> Array:
    """Rounds the rows in order, passing each one's error on to the later rows.

    `spread` is the upper Cholesky factor of the inverse moments. `weight` is overwritten.
    """
    levels = np.empty(weight.shape, np.uint8)
    for start in range(0, len(weight), BATCH):
        end = min(start + BATCH, len(weight))
        errors = np.empty((end - start, weight.shape[1]), np.float32)
        for done, at in enumerate(range(start, end)):
            row, scale, zero = (
                weight[at] - spread[start:at, at] @ errors[:done],
                scales[blocks[at]],
                zeros[blocks[at]],
            )
            levels[at] = level = (np.rint(row / scale) + zero).clip(0, top)
            errors[done] = (row - (level - zero) * scale) / spread[at, at]
        weight[end:] -= spread[start:end, end:].T @ errors
    return levels


def _padded(array: Array, multiple: int) -> Array:
    lacking = -len(array) % multiple
    return np.pad(array, [(0, lacking)] + [(0, 0)] * (array.ndim - 1)) if lacking else array


def _packed(levels: Array, bits: int) -> Array:
    """Packs 4-bit levels two to a byte, the first in the low half. 8-bit levels need nothing."""
    return np.ascontiguousarray(levels if bits == 8 else levels[:, 0::2] | levels[:, 1::2] << 4)
