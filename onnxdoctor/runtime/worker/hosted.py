"""A session in a child process of the worker: another Python environment, or Node."""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

from onnxdoctor.runtime.backend import Session
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import BackendError, Ending, Failure, NodeTime, Portable
from onnxdoctor.support.worker import WorkerEndedError

_keys = count()


class Host(ABC):
    """A process that holds sessions by number. It counts towards its worker's time and memory."""

    def __init__(self) -> None:
        # The numbers of sessions to close. A session may be garbage-collected in the middle of a
        # call, so closing it waits until the next call.
        self.unused: list[int] = []

    @property
    @abstractmethod
    def is_alive(self) -> bool: ...

    @abstractmethod
    def call(self, method: str, key: int, *arguments: Any) -> Any:
        """Calls `open`, `close` or a method of Session for the session with the number `key`.

        Raises whatever that method raises, or WorkerEndedError if the process dies.
        """


_hosts: dict[object, Host] = {}


class HostedSession(Session):
    """A session in a Host. Sessions with the same `place` share one host.

    If the host has crashed, a session starts a new one and reopens itself at its next call.
    """

    def __init__(
        self, place: object, start: Callable[[], Host], model: Portable, options: Mapping[str, Any]
    ) -> None:
        self._place, self._start, self._arguments = place, start, (model, options)
        self._key = next(_keys)
        self._open()

    def _open(self) -> None:
        if not ((host := _hosts.get(self._place)) and host.is_alive):
            host = _hosts[self._place] = self._start()
        self._host = host
        self._call("open", *self._arguments)
        weakref.finalize(self, host.unused.append, self._key)

    def _call(self, method: str, *arguments: Any) -> Any:
        if not self._host.is_alive and method != "open":
            self._open()
        try:
            while self._host.unused:
                self._host.call("close", self._host.unused.pop())
            return self._host.call(method, self._key, *arguments)
        except WorkerEndedError as error:
            raise BackendError(Failure(Ending.CRASHED, f"it {error}")) from None

    def run(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        return dict(self._call("run", dict(feeds)))

    def time_runs(self, feeds: Mapping[str, Value], runs: int) -> list[float]:
        return [*self._call("time_runs", dict(feeds), runs)]

    def time_nodes(self, feeds: Mapping[str, Value], runs: int) -> list[NodeTime]:
        return [*self._call("time_nodes", dict(feeds), runs)]
