"""The fault that `reduce` keeps when two ways to run a model disagree."""

from __future__ import annotations

from pathlib import Path

from onnxdoctor.commands.diff import Run, run_both
from onnxdoctor.comparison.locate.optimiser import without
from onnxdoctor.comparison.pair import Pair, on_second_side
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import ModelSide, Sample, StoredSide
from onnxdoctor.core.settings import Settings
from onnxdoctor.diff.running.explaining import Explanation
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.model.graph import Model
from onnxdoctor.reduce import faults
from onnxdoctor.reduce.cases import Case, NodeKey
from onnxdoctor.reduce.results import FaultKind, Symptom
from onnxdoctor.runtime.execution.run import Execution, run_all
from onnxdoctor.runtime.execution.runner import Ending
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import series

NO_FAULT = "there is no fault to keep"


class Disagreement:
    """It stays the same while the node where the two part is there, and the same passes mend it."""

    needs_feeds = True

    def __init__(self, model: Model, settings: Settings, run: Run) -> None:
        self._settings, self._run = settings, run
        paired = run_both(model, model, settings, run)
        outputs = paired.outputs
        self._endings = [o.failure and o.failure.ending for o in paired.worst[1:3]]
        if all(self._endings):
            raise DoctorError("the model runs in neither way; reduce it with one of them")
        if not any(self._endings) and False not in (o.match for o in outputs.values()):
            agree = any(output.match for output in outputs.values())
            raise DoctorError(
                f"{NO_FAULT}: {'the two agree' if agree else 'no output is comparable'}"
            )
        divergence, self._passes = Explanation(paired).divergence()
        at = divergence.first and divergence.first.a
        parting = (
            n for n in model.nodes if at and (n.graph.path, n.index) == (at.graph, at.node_index)
        )
        # An optimiser's fault may show only at a later node, so its passes are the better witness.
        self.culprit = None if self._passes else next(map(NodeKey.of, parting), None)
        self.start = Case(model, paired.worst.sample.feeds)

    def shown_by(self, case: Case) -> Symptom | None:
        model, run = case.model, self._run
        culprit = next((node for node in model.nodes if NodeKey.of(node) == self.culprit), None)
        if self.culprit and culprit is None:
            return None
        sides = [
            Execution(model, backend, case.feeds or {}, run.timeout) for backend in run.backends
        ]
        endings, difference = self._compared(sides)
        if endings != self._endings or difference is None:
            return None
        if self._passes:
            if self._compared([without(side, self._passes) for side in sides])[1] is not None:
                return None
            difference += f"; they agree with {series(self._passes)} switched off"
        message = f"{run.backends[0]} and {run.backends[1]} disagree: {difference}"
        return Symptom(
            FaultKind.DISAGREEMENT, message, None, culprit.location() if culprit else None
        )

    def _compared(self, sides: list[Execution]) -> tuple[list[Ending | None], str | None]:
        """How each side ended, and how the two differ."""
        a, b = outcomes = run_all(*sides)
        endings = [o.failure.ending if o.failure else None for o in outcomes]
        if failure := a.failure or b.failure:
            return endings, f"the {'first' if a.failure else 'second'} fails: {failure.message}"
        analysis = analyse(sides[0].model)
        pair = Pair(analysis, analysis, self._run.tolerance)
        policies = {name: pair.policy(name) for name in a.values}
        with sides[0].runner() as runner, ModelSide(runner, analysis) as first:
            comparator = Comparator(StoredSide(a.values, first), StoredSide(b.values), policies)
            outputs = comparator.run([Sample("", sides[0].feeds)]).outputs()
        for name, found in outputs.items():
            if found.match is False:
                return endings, f"in `{name}` {on_second_side(found).detail}"
        return endings, None

    def command(self, case: Case, model: Path, inputs: Path | None) -> list[str]:
        run = self._run
        words = [faults.PROGRAM, "diff", faults.as_argument(model), *faults.fed(inputs)]
        limits = {**run.tolerance._asdict(), "timeout": run.timeout}
        words += faults.ways([*run.backends]) + faults.custom_ops(self._settings)
        return words + [
            f"--{name}={value!r}" for name, value in limits.items() if value is not None
        ]
