"""Compares one graph with its checkpoint, and names the first module where they differ."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from onnxdoctor.comparison.pair import is_coarse
from onnxdoctor.core.comparison import Comparison, Coverage, pooled
from onnxdoctor.core.diagnostics import Related, Severity
from onnxdoctor.core.settings import Gates
from onnxdoctor.diff.pytorch import findings
from onnxdoctor.diff.pytorch.judging import Compared, Export
from onnxdoctor.diff.pytorch.sizing import Variant
from onnxdoctor.diff.pytorch.source import ModuleError, SourceModule
from onnxdoctor.diff.source.adapter import AsGraph
from onnxdoctor.diff.source.checkpoint import Checkpoint
from onnxdoctor.diff.source.trials import Trial
from onnxdoctor.diff.source.weights import strangers
from onnxdoctor.examination.outcomes import Match
from onnxdoctor.model.arrays import Array
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.rules.folder.stale_graph import STALE_GRAPH
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.options import Tolerance
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import quoted


@dataclass
class SourceComparison:
    checkpoint: Checkpoint
    ends: Ends
    runner: Runner
    tolerance: Tolerance
    gates: Gates
    progress: Callable[[str], None]
    finding: Finding | None = None  # explains the first failing trial, or a stale weight
    module: str | None = None
    _runs: list[tuple[Trial, Compared]] = field(default_factory=list)
    _refused: list[str] = field(default_factory=list)

    def run(self, trials: Iterable[Trial], *, blames: bool) -> None:
        """Compares the graph with the checkpoint on each trial, until one fails or differs.

        Raises DoctorError if the checkpoint fails on a trial that is not optional.
        """
        subject, module = self.ends.subject, AsGraph(self.checkpoint, self.ends)
        for trial in trials:
            self.progress(f"comparing with the checkpoint, with {trial.name}")
            source = SourceModule(module, (), trial.feeds)
            try:
                results = source.run({}).arrays
            except ModuleError as error:
                if not trial.is_optional:
                    raise DoctorError(
                        f"the checkpoint cannot take the graph's inputs: {error}"
                    ) from None
                self._refused.append(f"{trial.name}, which the checkpoint refuses")
                continue
            export = Export(
                source,
                self.runner,
                subject.analysis,
                self.tolerance,
                self.gates,
                partial(_without_padding, trial.real),
            )
            self._runs.append((trial, run := export.compare(Variant({}, trial.feeds, {}), results)))
            if run.match is Match.FAILS or (run.match is Match.DIFFERS and blames):
                self.progress("looking for the first module at which the two part")
                self.module, found = findings.explain(export, subject, run, None)
                when = f"with {trial.name}, " if self._runs[1:] else ""
                self.finding = replace(found, message=when + found.message).with_notes(
                    *self._stored_as()
                )
            if run.match in (Match.FAILS, Match.DIFFERS):
                break
        self._add_strangers()

    def _add_strangers(self) -> None:
        """Reports weights that are not the checkpoint's. A quantised or 16-bit graph is exempt."""
        subject = self.ends.subject
        if is_coarse(subject.analysis) or not (found := strangers(subject.model, self.checkpoint)):
            return
        (node, stored_as), *others = found
        said = f"the weight of {node.label} is not the checkpoint's {quoted(stored_as, 'or')}"
        said += f", and it is so with {len(others):,} more" if others else ""
        if self.finding:
            self.finding = self.finding.with_notes(Related(said, node.location()))
        else:
            cure = "export it again from this checkpoint; other inputs may show the difference"
            self.finding = Finding(STALE_GRAPH, said, cure, node, severity=Severity.ERROR)

    def _stored_as(self) -> Iterator[Related]:
        stored = [*self.checkpoint.stored_names(self.module)] if self.module else []
        if stored:
            yield Related(f"the checkpoint stores its weight as {quoted(stored)}")

    @property
    def outputs(self) -> dict[str, Comparison]:
        """Each output's comparison, pooled over all trials. It differs if it does in any trial."""
        found = {}
        for name in self.ends.outputs:
            each = [run.comparisons[name] for _, run in self._runs if name in run.comparisons]
            ranked = sorted(each, key=lambda c: (False, True, None).index(c.match))
            absent = Comparison(doubt="the checkpoint has no such result" if self._has_run else "")
            found[name] = pooled(*ranked) if ranked else absent
        return found

    @property
    def _has_run(self) -> bool:
        return any(not run.failure for _, run in self._runs)

    @property
    def coverage(self) -> Coverage:
        trials = [trial for trial, run in self._runs if not run.failure]
        spans: dict[str, list[int]] = {}
        for name, size in (pair for trial in trials for pair in trial.sizes.items()):
            spans.setdefault(name, []).append(size)
        return Coverage(
            len(trials),
            not any(trial.is_real for trial in trials),
            tuple((name, min(sizes), max(sizes)) for name, sizes in spans.items()),
            tuple(filter(None, (trial.padding for trial in trials))),
            gaps=tuple(self._refused),
        )


def _without_padding(real: Array | None, value: Array) -> Array:
    """Zeroes a result at the padded positions, where its values mean nothing."""
    if real is None or value.shape[:1] != real.shape[:1]:
        return value
    value = value.copy()
    for axis in range(1, value.ndim - 1):
        if value.shape[axis] == real.shape[1]:
            np.moveaxis(value, axis, 1)[~real] = 0
    return value
