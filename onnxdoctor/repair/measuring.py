"""Measures a model's size, time and kind of arithmetic, before and after its repair."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from onnxdoctor.comparison import timing
from onnxdoctor.core.speed import Speed, Timing
from onnxdoctor.examination.rules.speed.slower_model import slower
from onnxdoctor.model import writer
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.repair.results import Figures
from onnxdoctor.repair.work import Work, in_float16, in_integers
from onnxdoctor.repair.workspace import Feeds, Workspace
from onnxdoctor.runtime.execution.profiling import kernels_of
from onnxdoctor.runtime.execution.stopwatch import NotTimedError

ORIGINAL, REFERENCE = "original", "reference"


@dataclass
class Measurement:
    """Times the repaired model against the original and the reference."""

    workspace: Workspace
    result: Model
    # The models to compare the result with, by role: ORIGINAL or REFERENCE.
    others: Mapping[str, Model]
    feeds: Feeds
    # The result's speed against each of `others`.
    speeds: dict[str, Speed] = field(default_factory=dict)
    _timings: dict[Model, Timing] = field(default_factory=dict)

    def take(self, seconds: float = timing.USUAL_SECONDS, margin: float = timing.MARGIN) -> None:
        """Times the models and fills in `speeds`.

        A model that fails on the inputs is left out, since the original may well be broken.
        """
        models = [*dict.fromkeys((self.result, *self.others.values()))]
        try:
            self._time(models, seconds)
        except NotTimedError:
            with suppress(NotTimedError):
                self._time([m for m in models if self.workspace.runs(m, self.feeds)], seconds)
        self.workspace.require_time()
        self.speeds = {
            role: timing.compared(self._timings[other], self._timings[self.result], margin)
            for role, other in self.others.items()
            if self._timings.keys() >= {other, self.result}
        }

    def _time(self, models: list[Model], seconds: float) -> None:
        if runs := [self.workspace.execution(model, self.feeds) for model in models]:
            self._timings = dict(zip(models, timing.in_turns(runs, seconds), strict=True))

    def figures(self, model: Model) -> Figures:
        timed, work = self._timings.get(model), Work(model, self.feeds)
        fallen = self._in_float(model, timed.seconds) if timed and work.share(in_integers) else ()
        return Figures(
            writer.stored_size(model),
            timed.seconds if timed else None,
            float16_share=work.share(in_float16),
            integer_share=work.share(lambda visit: in_integers(visit) and visit.node not in fallen),
        )

    def _in_float(self, model: Model, seconds: float) -> set[Node | None]:
        """Returns the quantised nodes that the runtime's profiler shows to have run in float."""
        if any(node.op_type == "QuantizeLinear" for node in model.operators):
            with suppress(NotTimedError):
                kernels = kernels_of(self.workspace.execution(model, self.feeds), seconds)
                return {kernel.node for kernel in kernels if kernel.is_in_float}
        return set()

    def warnings(self, *, was_for_speed: bool) -> Iterator[Finding]:
        """Yields a warning for each model that is noticeably faster than the result."""
        lost = {r: speed for r, speed in self.speeds.items() if timing.is_noticeably_slower(speed)}
        if not lost:
            return
        who = "the result" if ORIGINAL in self.others else "the model"
        cure = (
            "loosen the gate, or run the faster model"
            if was_for_speed
            else "`onnxdoctor repair --speed` looks for a faster form that meets the same gate"
        )
        if self.workspace.backend.widens_float16 and Work(self.result, self.feeds).share(
            in_float16
        ):
            cure = "time it where it will run, with --provider: a CPU computes float16 in float32"
        for role, speed in lost.items():
            yield slower(speed, who, f"the {role}", cure)
