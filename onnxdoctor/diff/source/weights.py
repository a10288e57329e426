"""Finds the weights of an export that are not the checkpoint's, though the outputs may agree.

Outputs alone can miss such a weight: a layer may add almost nothing to them, and in a mixture of
experts the inputs may never reach some expert.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from onnxdoctor.diff.source.checkpoint import Checkpoint
from onnxdoctor.inference.cost.modules import module_of
from onnxdoctor.model import constants, dtypes
from onnxdoctor.model.arrays import Array, to_array, widened
from onnxdoctor.model.graph import Model, Node

READ, LEAST_READ = 64, 8  # the most and fewest elements compared, of a weight's first channel
# The correlation above which two channels count as the same. Unlike the values, it does not change
# when the exporter folds a scale into the channel.
ALIKE = 0.999
# If a larger share of the weights differs, the exporter is taken to have transformed them, and none
# is reported.
MOST_DIFFERING = 0.25


class Stranger(NamedTuple):
    """A node whose weight is not in the checkpoint."""

    node: Node
    stored_as: list[str]  # the checkpoint's weights that belong to the node's module, by name


def strangers(model: Model, checkpoint: Checkpoint) -> list[Stranger]:
    stored = {
        name.removesuffix(".weight"): (sorted(shape), _first_channels(read()))
        for name, shape, read in checkpoint.stored_weights(READ)
        if name.endswith(".weight") and len(shape) > 1
    }
    found, compared = [], 0
    for node, weight in _weights(model):
        path, shape = ".".join(module_of(node)), sorted(weight.shape)
        starts = _first_channels(weight)
        alike = {name: theirs for name, (sizes, theirs) in stored.items() if sizes == shape}
        named = [name for name in alike if path and _is_one_module(name, path)]
        if named and starts and all(alike[name] for name in named):
            compared += 1
            # An exporter keeps one of several equal weights, under any of their names.
            pairs = ((a, b) for theirs in alike.values() for a in starts for b in theirs)
            if not any(len(a) == len(b) and abs(a @ b) > ALIKE for a, b in pairs):
                found.append(Stranger(node, [f"{name}.weight" for name in named]))
    return found if len(found) <= max(MOST_DIFFERING * compared, 1) else []


def _is_one_module(stored: str, exported: str) -> bool:
    """Whether two paths name one module. The export may be of a submodule, or of a wrapper."""
    return f".{stored}".endswith(f".{exported}") or exported.endswith(f".{stored}")


def _weights(model: Model) -> Iterator[tuple[Node, Array]]:
    for node in model.nodes:
        is_product = node.op_type in ("MatMul", "Gemm", "Conv", "ConvTranspose") and node.inputs[1:]
        tensor = constants.named(node.graph, node.inputs[1]) if is_product else None
        if tensor and len(tensor.dims) > 1 and dtypes.name_of(tensor.data_type) in dtypes.FLOATS:
            with suppress(ValueError):  # `check` reports faulty data
                yield node, to_array(tensor, model)


def _first_channels(weight: Array) -> list[Array]:
    """Gives the start of a weight's first channel, centred and scaled to length 1.

    A matrix may be stored transposed, so both its first row and its first column are given.
    """
    lines = [weight[0].reshape(-1)[:READ], *([weight[:READ, 0]] if weight.ndim == 2 else [])]
    centred = (line - line.mean() for line in (widened(line).astype(float) for line in lines))
    return [
        line / length
        for line in centred
        if len(line) >= LEAST_READ and (length := np.linalg.norm(line)) > 0
    ]
