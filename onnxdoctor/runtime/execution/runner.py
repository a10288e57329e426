"""Runs one model on one backend, in a worker process and within a time limit."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from onnxdoctor.core.settings import DEFAULT_TIMEOUT
from onnxdoctor.model.external import ExternalDataError
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.rewrite.expose import exposed
from onnxdoctor.runtime.backend import Backend, backend_named
from onnxdoctor.runtime.worker import pool
from onnxdoctor.runtime.worker.messages import Ending, Failure, NodeTime
from onnxdoctor.runtime.worker.portable import portable, stored_path
from onnxdoctor.support.log import log
from onnxdoctor.support.worker import Worker

if TYPE_CHECKING:  # numpy is imported late, so that a session can start loading before it
    from onnxdoctor.runtime.values import Value

__all__ = ["Ending", "Failure", "Outcome", "Runner"]


class Outcome(NamedTuple):
    values: dict[str, Value]  # empty after a failure
    seconds: float = 0.0  # of the run alone, without loading the model
    failure: Failure | None = None


class Runner:
    """A model's session in a worker process. Use it in a `with` block, which frees the worker.

    After a crash or a time-out, the next call gets a new worker.
    """

    def __init__(
        self, model: Model, backend: Backend | None = None, timeout: float | None = None
    ) -> None:
        backend = backend or backend_named()
        self.model = model
        self.backend = backend.tuned(custom_ops=tuple(p.absolute() for p in backend.custom_ops))
        self.timeout = timeout or DEFAULT_TIMEOUT  # seconds for each call, including any loading
        self.deadline = inf  # on the monotonic clock, for all calls together
        self.memory_limit: int | None = None  # bytes, for the worker
        self._worker: Worker | None = None
        self._loaded: tuple[str, ...] | None = None  # the outputs that the open session gives

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def time_left(self) -> float:
        """The seconds that the next call may take, within both `timeout` and `deadline`."""
        return max(min(self.timeout, self.deadline - time.monotonic()), 0)

    def restart_clock(self) -> None:
        """Sets the deadline, so that all further calls together may take `timeout` seconds."""
        self.deadline = time.monotonic() + self.timeout

    def close(self) -> None:
        if self._worker is not None:
            pool.release(self._worker)
        self._worker = self._loaded = None

    def switch(self, backend: Backend) -> None:
        """Makes the next run open a new session on `backend`, in place of the current session."""
        self.backend, self._loaded = backend, None

    def like(self, model: Model) -> Runner:
        """Returns a Runner for another form of the model, with the same limits and no optimiser.

        This Runner frees its worker first, so that the new one can reuse it.
        """
        self.close()
        other = Runner(model, self.backend.tuned(optimization="none"), self.timeout)
        other.deadline, other.memory_limit = self.deadline, self.memory_limit
        return other

    def preload(self) -> None:
        """Starts to load the model in the worker, so that the caller can choose inputs
        meanwhile."""
        with suppress(ExternalDataError):  # `run` meets the same error, and reports it
            self._load(tuple(self.model.main.outputs))

    def run(self, feeds: Mapping[str, Value], names: Sequence[str] | None = None) -> Outcome:
        """Runs the model and returns its outputs, or the values of the main graph in `names`.

        A value in `names` becomes an output of the graph, so the optimiser cannot fuse it away.
        """
        wanted = tuple(self.model.main.outputs if names is None else dict.fromkeys(names))
        answer = self._ask(wanted, "run", dict(feeds))
        if isinstance(answer, Failure):
            log.info("the run ended badly (%s): %s", *answer)
            return Outcome({}, failure=answer)
        values, seconds = answer
        return Outcome({name: values[name] for name in wanted}, seconds)

    def run_part(
        self, part: pb.ModelProto, feeds: Mapping[str, Value], seconds: float
    ) -> dict[str, Value] | Failure:
        """Runs a small model made of this model's nodes and tensors, without the optimiser.

        `part` is modified in place.
        """
        backend = self.backend.tuned(
            optimization="none", threads=self.backend.options.get("threads") or 1
        )
        try:
            message = portable(part, self.model)
        except ExternalDataError as error:
            return Failure(Ending.REFUSED, error.cause)
        answer = pool.ask(
            self._living_worker(),
            seconds,
            "once",
            message,
            backend,
            dict(feeds),
            memory_limit=self.memory_limit,
        )
        return answer if isinstance(answer, Failure) else dict(answer)

    def profile(self, feeds: Mapping[str, Value], runs: int) -> list[NodeTime] | Failure:
        """Returns the mean time of each node that the backend really ran, after optimisation."""
        answer = self._ask(tuple(self.model.main.outputs), "profile", dict(feeds), runs)
        self._loaded = None  # profiling has changed the session, so the next run opens a new one
        return answer if isinstance(answer, Failure) else [*answer]

    def _living_worker(self) -> Worker:
        if self._worker is None or not (self._worker.is_alive or self._worker.is_busy):
            self.close()
            self._worker = pool.acquire(self.backend)
        return self._worker

    def _ask(self, outputs: tuple[str, ...], *request: Any) -> Any:
        try:
            answer = pool.ask(
                self._load(outputs), self.time_left, *request, memory_limit=self.memory_limit
            )
        except ExternalDataError as error:
            return Failure(Ending.REFUSED, error.cause)
        if isinstance(answer, Failure) and answer.ending is Ending.REFUSED:
            self._loaded = None
        return answer

    def _load(self, outputs: tuple[str, ...]) -> Worker:
        worker = self._living_worker()
        if outputs != self._loaded:
            message = portable(exposed(self.model, outputs), self.model)
            if outputs == tuple(self.model.main.outputs):
                message = message._replace(path=stored_path(self.model))
            log.info("loading %d nodes on %s", len(self.model.main.nodes), self.backend)
            worker.post("load", message, self.backend)
            self._loaded = outputs
        return worker
