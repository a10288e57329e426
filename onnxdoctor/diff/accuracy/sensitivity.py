"""What each node of lower precision costs the outputs, as measured.

The error that arises at a node is added to the reference's value there, and the reference runs on.
For independent errors, that is what the outputs would regain if the node had its precision back.
Unlike that, it also shows one overflow among several, and no other node's rounding blurs it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onnxdoctor.comparison.harm import RUINED, harm
from onnxdoctor.comparison.policy import MASKED, Policy
from onnxdoctor.comparison.side import Values
from onnxdoctor.diff.flow import Op
from onnxdoctor.diff.results import Cost, Sensitivity
from onnxdoctor.diff.running.locating import Survey
from onnxdoctor.diff.running.measuring import CannotWatchError, Checkpoint
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import dtype_of, is_float
from onnxdoctor.rewrite.disturb import disturbed
from onnxdoctor.runtime.runner import Runner
from onnxdoctor.runtime.values import Value
from onnxdoctor.support.files import scratch_folder

MAX_SAMPLES, MAX_RUNS = 8, 250  # the worst samples are taken, as many as both allow
SINGLY = 40  # up to this many nodes are tried one by one
MAX_TRIALS, PARTS = 96, 8  # beyond that, the costliest group is split until these are spent


class Suspect(NamedTuple):
    """A node of the reference, with the checkpoints at which its twin adds error."""

    a: Op
    b: Op
    points: list[Checkpoint]


Group = tuple[int, ...]  # indexes of suspects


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
    """Data that is moved and keeps its scale loses nothing that it had not lost before."""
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
    samples: Iterable[tuple[Values, Values]],
    outputs: Mapping[str, Policy],
) -> Sensitivity:
    """Each sample has the feeds of both sides. `outputs` are those to judge by.

    Raises CannotWatchError."""
    with scratch_folder() as folder:
        injector = _Injector(folder, suspects, outputs)
        trials = len(suspects) if len(suspects) <= SINGLY else MAX_TRIALS
        for sample in islice(samples, min(MAX_SAMPLES, MAX_RUNS // (trials + 1))):
            injector.record(survey, sample)
        side = survey.a
        model, injector.inputs = disturbed(side.model, injector.types)
        with side._replace(model=model).runner() as runner:
            costs = by_groups(len(suspects), lambda groups: injector.costs(runner, groups))
    total = sum(costs.values())
    singles = sorted((g for g in costs if len(g) == 1), key=lambda group: -costs[group])
    ranked = (
        Cost(suspects[n].a.location(), suspects[n].b.location(), costs[n,] / total)
        for (n,) in (singles if total else ())
    )
    return Sensitivity(tuple(ranked), len(suspects), injector.runs)


def by_groups(count: int, measure: Callable[[list[Group]], list[float]]) -> dict[Group, float]:
    """The cost of each of `count` things, or of the groups of those that cost little."""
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
    """Keeps each sample's errors on disk, so that memory does not grow with them."""

    def __init__(
        self, folder: Path, suspects: Sequence[Suspect], outputs: Mapping[str, Policy]
    ) -> None:
        self._folder, self._outputs = folder, outputs
        self._owners = {p: n for n, suspect in enumerate(suspects) for p in suspect.points}
        self._samples: list[tuple[Mapping[str, Value], dict[int, list[tuple[str, Path]]]]] = []
        self.types: dict[str, str] = {}  # of the reference's values that are disturbed
        self.inputs: dict[str, str] = {}  # for each of those, the input that is added to it
        self.runs = 0

    def record(self, survey: Survey, sample: tuple[Values, Values]) -> None:
        number, files = len(self._samples), defaultdict(list)
        made = survey.measurer(*sample).forced([*self._owners], survey.points)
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
        self._samples.append((sample[0], files))

    def costs(self, runner: Runner, groups: list[Group]) -> list[float]:
        totals = [0.0] * len(groups)
        for feeds, files in self._samples:
            if not (expected := self._run(runner, feeds, [])):
                raise CannotWatchError("the reference does not run with errors added")
            for index, group in enumerate(groups):
                actual = self._run(runner, feeds, [entry for n in group for entry in files[n]])
                harms = (
                    harm(actual[n], expected[n], rules, by_choices=True)
                    for n, rules in self._outputs.items()
                )
                totals[index] += sum(harms) if actual else RUINED
        return totals

    def _run(
        self, runner: Runner, feeds: Mapping[str, Value], errors: list[tuple[str, Path]]
    ) -> dict[str, Value]:
        added = {self.inputs[name]: np.zeros((), dtype) for name, dtype in self.types.items()}
        for name, path in errors:
            added[self.inputs[name]] = np.asarray(added[self.inputs[name]] + np.load(path))
        self.runs += 1
        return runner.run({**feeds, **added}, [*self._outputs]).values
