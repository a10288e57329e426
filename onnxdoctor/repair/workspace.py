"""What every part of a repair works with: the settings, a clock, a scratch folder and sessions."""

from __future__ import annotations

import time
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.model.store import WeightStore
from onnxdoctor.rewrite.seed import seeded
from onnxdoctor.runtime.backend import Backend, backend_named
from onnxdoctor.runtime.messages import Ending
from onnxdoctor.runtime.precision.halves import HalfModel
from onnxdoctor.runtime.runner import Outcome, Runner
from onnxdoctor.runtime.values import Value

MAX_TIMED = 20  # runs

Feeds = Mapping[str, Value]
Run = Callable[[Feeds], Outcome]


class OutOfTimeError(Exception):
    pass


@dataclass
class Workspace:
    settings: Settings
    backend: Backend
    folder: Path
    deadline: float  # on the monotonic clock
    progress: Callable[[str], None]

    @cached_property
    def store(self) -> WeightStore:
        return WeightStore(self.folder / "weights")

    def require_time(self) -> float:
        """The seconds that are left. Raises OutOfTimeError."""
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise OutOfTimeError
        return seconds

    def subject(self, model: Model) -> Subject:
        """No size is pinned: a pin is about one use of the model, and must not be written in."""
        return Subject(analyse(model), self.settings)

    def runner(self, model: Model, backend: Backend | None = None) -> Runner:
        runner = Runner(model, backend or self.backend, self.require_time())
        runner.deadline = self.deadline
        return runner

    @contextmanager
    def session(
        self, model: Model, *, optimised: bool = True, doubting: Container[Ending] = ()
    ) -> Iterator[Run]:
        """Random nodes give the same in each run, and in each form of the model.

        After an ending that it is `doubting`, onnx's reference evaluator takes over.
        """
        steady = seeded(model)
        backend = (
            self.backend if optimised and not steady else self.backend.tuned(optimization="none")
        )
        with self.runner(steady or model, backend) as runner:

            def run(feeds: Feeds) -> Outcome:
                outcome = runner.run(feeds)
                if outcome.failure and outcome.failure.ending in doubting:
                    runner.switch(
                        backend_named("reference").tuned(custom_ops=self.settings.custom_ops)
                    )
                    outcome = outcome if (again := runner.run(feeds)).failure else again
                if steady:
                    runner.switch(runner.backend)
                if outcome.failure and outcome.failure.ending is Ending.TIMEOUT:
                    raise OutOfTimeError
                return outcome

            yield run

    @contextmanager
    def as_deployed(self, model: Model) -> Iterator[Run]:
        """Optimised; or with float16 rounded between nodes, which a CPU would not do."""
        half = HalfModel(analyse(model)) if self.backend.widens_float16 else None
        with self.session(half.rounding() if half else model, optimised=not half) as run:
            yield run

    def runs(self, model: Model, feeds: Feeds) -> bool:
        """As it is, on the backend as the user has set it."""
        return not self.timed(model, feeds).failure

    def timed(self, model: Model, feeds: Feeds, seconds: float = 0) -> Outcome:
        """The quickest of the runs that fit in so many seconds, after the first."""
        with self.runner(model) as runner:
            best, end = runner.run(feeds), time.monotonic() + seconds
            for _ in range(MAX_TIMED):
                if best.failure or time.monotonic() >= end:
                    break
                best = min(best, runner.run(feeds), key=lambda outcome: outcome.seconds)
        self.require_time()
        return best
