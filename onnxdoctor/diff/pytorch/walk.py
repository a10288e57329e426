"""Runs the model a node at a time, and finds the module's tensors among its values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress

import numpy as np

from onnxdoctor.comparison.judge import compare_inner
from onnxdoctor.diff.pytorch.recording import Seen
from onnxdoctor.diff.pytorch.source import Arrays
from onnxdoctor.diff.pytorch.wiring import flattened
from onnxdoctor.model.arrays import Array, dtype_of, widened
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.stepping.stepper import StepError, Stepper

SAMPLED = 64  # elements compared first, which is enough to rule out most pairs of tensors


class Sightings:
    """Records which values of the ONNX model equal which tensors of the PyTorch run.

    Elements are compared in order, whatever the shapes, so a Reshape that the exporter moved hides
    nothing.
    """

    def __init__(self, tensors: Iterable[Seen], near: float) -> None:
        """A value equals one of `tensors` if their relative error is at most `near`."""
        self.names: dict[Seen, set[str]] = defaultdict(set)  # the values that equal each tensor
        self.found: set[str] = set()  # the values that equal some tensor
        self.computed: set[str] = set()
        self.kept: Arrays = {}
        self.outputs: Arrays = {}  # empty if a node failed
        self._near = near
        self._by_size: dict[int, list[Seen]] = defaultdict(list)
        for seen in dict.fromkeys(tensors):
            self._by_size[seen.array.size].append(seen)
        self._samples = {
            size: np.stack([_sample(seen.array) for seen in group])
            for size, group in self._by_size.items()
        }

    def walk(self, runner: Runner, feeds: Arrays, keep: Container[str]) -> None:
        stepper = Stepper(runner)
        for name, array in feeds.items():
            self._meet(name, array, keep)
        with suppress(StepError):  # the values before a failing node may explain it
            for step in stepper.steps(feeds):
                node = step.node
                for name, item in zip(
                    (*node.reads, *node.outputs), (*step.operands, *step.results), strict=False
                ):
                    # A weight counts too, since an exporter folds what is constant.
                    is_new = item and (name not in self.computed or name in node.outputs)
                    if item and is_new and isinstance(value := item.value, np.ndarray):
                        self._meet(name, value, keep)
        self.outputs = flattened({name: item.value for name, item in stepper.outputs.items()})

    @np.errstate(all="ignore")
    def _meet(self, name: str, array: Array, keep: Container[str]) -> None:
        self.computed.add(name)
        if name in keep:
            self.kept[name] = array
        if array.size not in self._samples or dtype_of(array) == "string":
            return
        samples = self._samples[array.size]
        gaps = np.linalg.norm(samples - _sample(array), axis=1)
        is_close = gaps <= 100 * self._near * np.linalg.norm(samples, axis=1)
        for index in np.flatnonzero(is_close):
            seen = self._by_size[array.size][index]
            if error_between(array, seen.array) <= self._near:
                self.names[seen].add(name)
                self.found.add(name)


def error_between(value: Array, tensor: Array) -> float:
    """Gives the relative error between two arrays of equal size, of any shapes and types."""
    if value.dtype != tensor.dtype:
        value, tensor = value.astype(float), tensor.astype(float)
    return compare_inner(value.reshape(-1), tensor.reshape(-1)).error


def _sample(array: Array) -> Array:
    places = np.random.default_rng(0).integers(0, array.size or 1, SAMPLED if array.size else 0)
    sample = widened(array.reshape(-1)[places]).real.astype(float)
    return np.where(np.isfinite(sample), sample, 0)
