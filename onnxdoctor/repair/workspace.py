"""What all parts of a repair share: the settings, a deadline, a scratch folder and the backend."""

from __future__ import annotations

import time
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from onnxdoctor.comparison.side import ModelSide, Sample
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.model.store import WeightStore
from onnxdoctor.model.types import declared_types
from onnxdoctor.rewrite.seed import seeded
from onnxdoctor.runtime.backend import Backend
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.runtime.execution.runner import Outcome, Runner
from onnxdoctor.runtime.inputs.given import converted
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import Ending

Feeds = Mapping[str, Value]


class OutOfTimeError(Exception):
    """The time that `--timeout` allows for the whole repair has run out."""


class _TimedSide(ModelSide):
    """A side that raises OutOfTimeError at the deadline, so that the model is not blamed."""

    def run(self, sample: Sample) -> Outcome:
        outcome = super().run(sample)
        if outcome.failure and not self.runner.time_left:
            raise OutOfTimeError
        return outcome


def fitted(feeds: Feeds, model: Model) -> dict[str, Value]:
    """Returns the inputs that a model takes, converted to the types that it declares.

    A reference may take fewer inputs than the model under repair, or floats of another width.
    """
    wanted = declared_types(model.main, "input")
    return {name: converted(value, wanted[name]) for name, value in feeds.items() if name in wanted}


@dataclass
class Workspace:
    settings: Settings
    backend: Backend
    folder: Path
    deadline: float  # on the monotonic clock
    progress: Callable[[str], None]
    allows_unsafe: bool = False  # whether `--unsafe-fixes` was given

    @cached_property
    def store(self) -> WeightStore:
        return WeightStore(self.folder / "weights")

    def require_time(self) -> float:
        """Returns the seconds that are left. Raises OutOfTimeError if there are none."""
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise OutOfTimeError
        return seconds

    def subject(self, model: Model) -> Subject:
        """Analyses a model with no size pinned, so that a cure holds at every declared size."""
        return Subject(analyse(model), self.settings)

    def runner(self, model: Model, backend: Backend | None = None) -> Runner:
        runner = Runner(model, backend or self.backend, self.require_time())
        runner.deadline = self.deadline
        return runner

    @contextmanager
    def side(
        self, model: Model, *, optimised: bool = True, doubting: Container[Ending] = ()
    ) -> Iterator[ModelSide]:
        """Opens a model as one side of a comparison.

        Random nodes are seeded, so that they give the same in every run and in every edited copy.
        If a run ends in one of the ways in `doubting`, onnx's reference evaluator takes over.
        """
        steady = seeded(model)
        is_optimised = optimised and not steady
        backend = self.backend if is_optimised else self.backend.tuned(optimization="none")
        with (
            self.runner(steady or model, backend) as runner,
            _TimedSide(runner, doubting=doubting, restarts=steady is not None) as side,
        ):
            side.model = model
            yield side.fed_by(partial(fitted, model=model))

    def as_deployed(self, model: Model) -> AbstractContextManager[ModelSide]:
        """Opens a model so that it computes as it will once it is deployed.

        Usually that means with the runtime's optimisations. On a backend that computes float16 in
        float32, as a CPU does, float16 values are instead rounded between nodes, as on a GPU.
        """
        half = HalfModel(analyse(model)) if self.backend.widens_float16 else None
        return self.side(half.rounding() if half else model, optimised=not half)

    def execution(self, model: Model, feeds: Feeds) -> Execution:
        """Prepares a run of the unaltered model, with the user's settings of the backend."""
        return Execution(model, self.backend, fitted(feeds, model), self.require_time())

    def runs(self, model: Model, feeds: Feeds) -> bool:
        with self.runner(model) as runner:
            outcome = runner.run(fitted(feeds, model))
        self.require_time()
        return not outcome.failure
