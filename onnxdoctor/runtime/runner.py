"""Runs one model on one backend, in a worker process and within a time limit."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from onnxdoctor.model.external import ExternalDataError
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.runtime.backends import process
from onnxdoctor.runtime.backends.messages import Ending, Failure, NodeTime
from onnxdoctor.runtime.options import REFERENCE, Backend
from onnxdoctor.runtime.portable import portable
from onnxdoctor.settings import DEFAULT_TIMEOUT

if TYPE_CHECKING:  # the session starts to load before numpy is imported
    from onnxdoctor.runtime.values import Value

__all__ = ["Ending", "Failure", "Outcome", "Runner"]


class Outcome(NamedTuple):
    values: dict[str, Value]  # empty after a failure
    seconds: float = 0.0  # of the run, without loading
    failure: Failure | None = None


class Runner:
    """A context manager. After a crash or a time-out, the next call gets a new worker."""

    def __init__(
        self, model: Model, backend: Backend | None = None, timeout: float | None = None
    ) -> None:
        backend = backend or Backend()
        self.model = model
        self.backend = backend._replace(custom_ops=tuple(p.absolute() for p in backend.custom_ops))
        self.timeout = timeout or DEFAULT_TIMEOUT  # for each call, with its loading
        self.deadline = inf  # on the monotonic clock, for all calls together
        self._worker: process.Worker | None = None
        self._loaded: tuple[str, ...] | None = None  # the outputs of the worker's session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def time_left(self) -> float:
        """For the next call."""
        return max(min(self.timeout, self.deadline - time.monotonic()), 0)

    def close(self) -> None:
        if self._worker is not None:
            self._worker.release()
        self._worker = self._loaded = None

    def preload(self) -> None:
        """Have the worker load the model while the caller works out the inputs."""
        with suppress(ExternalDataError):  # `run` meets it again
            self._load(tuple(self.model.main.outputs))

    def run(self, feeds: Mapping[str, Value], names: Sequence[str] | None = None) -> Outcome:
        """The model's outputs, or else `names`. A value that is exposed is not fused away."""
        wanted = tuple(self.model.main.outputs if names is None else dict.fromkeys(names))
        answer = self._ask(wanted, "run", dict(feeds))
        if isinstance(answer, Failure):
            return Outcome({}, failure=answer)
        values, seconds = answer
        return Outcome(self._typed({name: values[name] for name in wanted}, self.model), seconds)

    def run_part(
        self, part: pb.ModelProto, feeds: Mapping[str, Value], seconds: float
    ) -> dict[str, Value] | Failure:
        """Run, unoptimised, a small model made of this one's nodes and tensors. It is changed."""
        backend = self.backend._replace(optimization="none", threads=self.backend.threads or 1)
        try:
            message = portable(part, self.model)
        except ExternalDataError as error:
            return Failure(Ending.REFUSED, error.cause)
        answer = self._living_worker().ask(seconds, "once", message, backend, dict(feeds))
        return answer if isinstance(answer, Failure) else self._typed(answer, part)

    def profile(
        self, feeds: Mapping[str, Value], warmup: int, runs: int
    ) -> tuple[list[float], list[NodeTime]] | Failure:
        """The seconds of each run, and of each node that the backend really ran."""
        outputs = tuple(self.model.main.outputs)
        answer = self._ask(outputs, "profile", dict(feeds), warmup, runs)
        self._loaded = None  # the profiler has changed the session
        return answer if isinstance(answer, Failure) else (answer[0], answer[1])

    def _living_worker(self) -> process.Worker:
        if self._worker is None or not self._worker.is_usable:
            self.close()
            self._worker = process.acquire()
        return self._worker

    def _ask(self, outputs: tuple[str, ...], *request: Any) -> Any:
        try:
            answer = self._load(outputs).ask(self.time_left, *request)
        except ExternalDataError as error:
            return Failure(Ending.REFUSED, error.cause)
        if isinstance(answer, Failure) and answer.ending is Ending.REFUSED:
            self._loaded = None
        return answer

    def _load(self, outputs: tuple[str, ...]) -> process.Worker:
        worker = self._living_worker()
        if outputs != self._loaded:
            proto = pb.ModelProto()
            proto.CopyFrom(self.model.proto)
            own = set(self.model.main.outputs)
            proto.graph.output.extend(pb.ValueInfoProto(name=n) for n in outputs if n not in own)
            for node, copy in zip(self.model.main.nodes, proto.graph.node, strict=True):
                copy.name = node.name or f"#{node.index}"  # so that a profile can tell them apart
            worker.post("load", portable(proto, self.model), self.backend)
            self._loaded = outputs
        return worker

    def _typed(self, values: dict[str, Value], source: Model | pb.ModelProto) -> dict[str, Value]:
        if self.backend.name != REFERENCE:
            return values
        from onnxdoctor.runtime.retyping import retyped

        return retyped(values, source, self.model)
