"""Measures how much each node of lower precision harms the outputs.

The error that arises at a node is added to the reference model's value there, and the reference
runs on. If the errors are independent, the harm equals what the outputs would regain if that node
alone had its precision back. Unlike restoring the node, this method also shows one overflow among
several, and no other node's rounding blurs the result.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onnxdoctor.comparison.harm import RUINED, harm
from onnxdoctor.comparison.policy import MASKED, Meaning, Policy
from onnxdoctor.comparison.side import Sample, Values
from onnxdoctor.diff.flow import Op
from onnxdoctor.diff.running.locating import Survey
from onnxdoctor.diff.running.measuring import CannotWatchError, Checkpoint
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, dtype_of, is_float
from onnxdoctor.rewrite.disturb import disturbed
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.support.files import scratch_folder

# Limits on samples, runs and time. As many of the worst samples are used as all three allow, and at
# least one.
MAX_SAMPLES, MAX_RUNS, SECONDS = 8, 250, 40
SINGLY = 40  # up to this many nodes are tried one by one
# More nodes are tried in groups. The costliest group is split into PARTS again and again, until
# MAX_TRIALS groups have been tried.
MAX_TRIALS, PARTS = 96, 8


class Suspect(NamedTuple):
    """A node of the reference, its counterpart, and the checkpoints where the latter adds error."""

    a: Op
    b: Op
    points: list[Checkpoint]


Group = tuple[int, ...]  # indexes of suspects
# Runs a decoder: takes a sample's name and the encoder's outputs, and gives the decoder's scores.
Onward = Callable[[str, Values], Array]
_SCORES = Policy(meaning=Meaning.SCORES)


def suspects_of(survey: Survey) -> list[Suspect]:
    found: dict[Op, Suspect] = {}
    for point in survey.points.values():
        is_measured = point.local is not None and point.local.is_measured
        if is_measured and point.introduced and point.dtype in dtypes.FLOATS:
            a, b = survey.blame.culprits(point)
            if not _only_requantises(a, point):
                found.setdefault(a, Suspect(a, b, [])).points.append(point)
    return [*found.values()]


def _only_requantises(a: Op, point: Checkpoint) -> bool:
    """Whether the node only moves data and requantises it at the same scale, losing nothing."""
    ours, before = (
        {op.node.inputs[1] for op in ops if op.node and op.op_type == kind}
        for ops, kind in (
            (point.span.ops, "QuantizeLinear"),
            ((start.op for start in point.span.starts), "DequantizeLinear"),
        )
    )
    return bool(a.node and traits_of(a.node).moves and ours and ours == before)


def rank(
    survey: Survey,
    suspects: Sequence[Suspect],
    samples: Sequence[tuple[Sample, Values]],
    outputs: Mapping[str, Policy],
    onward: Onward | None,
    progress: Callable[[str], None],
) -> tuple[dict[Group, float], int]:
    """Gives the mean harm of each suspect, or of each group left unsplit, and the number of runs.

    Each sample comes with its inputs for the second model. Raises CannotWatchError if a model
    cannot be run with its inner values exposed.
    """
    with scratch_folder() as folder:
        injector = _Injector(folder, suspects, outputs, onward, progress)
        runs = 1 + (len(suspects) if len(suspects) <= SINGLY else MAX_TRIALS)  # for each sample
        for sample, theirs in samples[: MAX_RUNS // runs]:
            progress(f"measuring the error that each node adds on `{sample.name or 'the inputs'}`")
            injector.record(survey, sample, theirs)
        side = survey.a
        model, injector.inputs = disturbed(side.model, injector.types)
        with side._replace(model=model).runner() as runner:
            injector.keep_within(runner, SECONDS / runs)
            harms = by_groups(len(suspects), lambda groups: injector.costs(runner, groups))
    return harms, injector.runs


def by_groups(count: int, measure: Callable[[list[Group]], list[float]]) -> dict[Group, float]:
    """Measures the cost of `count` items: singly if they are few, otherwise in groups.

    The costliest groups are split further, so that only the cheap items stay in groups.
    """
    groups = _split(tuple(range(count)), count if count <= SINGLY else 2 * PARTS)
    costs: dict[Group, float] = {}
    trials = 0
    while groups:
        costs |= zip(groups, measure(groups), strict=True)
        trials += len(groups)
        costliest = max((g for g in costs if len(g) > 1), key=costs.__getitem__, default=None)
        if costliest is None or not costs[costliest] or trials + PARTS > MAX_TRIALS:
            break
        del costs[costliest]
        groups = _split(costliest, PARTS)
    return costs


def _split(group: Group, parts: int) -> list[Group]:
    size = -(-len(group) // parts)
    return [group[start : start + size] for start in range(0, len(group), size)]


class _Injector:
    """Records the error that each suspect adds, and runs the reference with those errors added.

    The errors are kept on disk, so that memory does not grow with the number of samples.
    """

    def __init__(
        self,
        folder: Path,
        suspects: Sequence[Suspect],
        outputs: Mapping[str, Policy],
        onward: Onward | None,
        progress: Callable[[str], None],
    ) -> None:
        self._onward, self._progress = onward, progress
        self._folder, self._outputs = folder, outputs
        self._owners = {p: n for n, suspect in enumerate(suspects) for p in suspect.points}
        self._samples: list[tuple[Sample, dict[int, list[tuple[str, Path]]]]] = []
        self.types: dict[str, str] = {}  # the element type of each value that gets an error added
        self.inputs: dict[str, str] = {}  # the new model input that carries each value's error
        self.runs = 0

    def record(self, survey: Survey, sample: Sample, theirs_fed: Values) -> None:
        number, files = len(self._samples), defaultdict(list)
        made = survey.measurer(sample.feeds, theirs_fed).forced([*self._owners], survey.points)
        for index, (point, ours, theirs) in enumerate(made):
            if not isinstance(ours, np.ndarray) or not isinstance(theirs, np.ndarray):
                continue
            if ours.shape == theirs.shape and is_float(ours):
                with np.errstate(all="ignore"):
                    # The difference of two masks would unmask the position.
                    is_masked = (ours <= MASKED) & (theirs <= MASKED)
                    error = np.where(
                        is_masked | (ours == theirs), 0, theirs.astype(ours.dtype) - ours
                    )
                np.save(path := self._folder / f"{number}-{index}.npy", error)
                files[self._owners[point]].append((point.a.name, path))
                self.types[point.a.name] = dtype_of(ours)
        self._samples.append((sample, files))

    def keep_within(self, runner: Runner, seconds: float) -> None:
        """Keeps as many samples as can each be run once in `seconds` in all, and at least one."""
        if self._samples[1:]:
            taken = runner.run(self._feeds(self._samples[0][0], [])).seconds
            del self._samples[max(int(seconds / taken), 1) if taken else MAX_SAMPLES :]

    def costs(self, runner: Runner, groups: list[Group]) -> list[float]:
        totals = [0.0] * len(groups)
        policies = {"": _SCORES} if self._onward else self._outputs
        for sample, files in self._samples:
            if not (expected := self._run(runner, sample, [])):
                raise CannotWatchError("the reference does not run with errors added")
            for index, group in enumerate(groups):
                actual = self._run(runner, sample, [entry for n in group for entry in files[n]])
                harms = (
                    harm(actual[n], expected[n], rules, by_choices=True)
                    for n, rules in policies.items()
                )
                totals[index] += (sum(harms) if actual else RUINED) / len(self._samples)
        return totals

    def _feeds(self, sample: Sample, errors: list[tuple[str, Path]]) -> Values:
        added = {self.inputs[name]: np.zeros((), dtype) for name, dtype in self.types.items()}
        for name, path in errors:
            added[self.inputs[name]] = np.asarray(added[self.inputs[name]] + np.load(path))
        return {**sample.feeds, **added}

    def _run(self, runner: Runner, sample: Sample, errors: list[tuple[str, Path]]) -> Values:
        self.runs += 1
        self._progress(f"measuring what each node costs the outputs: run {self.runs:,}")
        wanted = None if self._onward else [*self._outputs]
        outputs = runner.run(self._feeds(sample, errors), wanted).values
        return {"": self._onward(sample.name, outputs)} if self._onward and outputs else outputs
