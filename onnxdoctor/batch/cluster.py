"""Workers on a Dask cluster that shares the file system.

Each of Dask's threads hands its models to a worker process of ours, so the limits hold there as
they do here, and a model that crashes never takes a Dask worker with it.
"""

from __future__ import annotations

import logging
import os
import threading
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import uuid4

from onnxdoctor.batch.examiner import Examiner
from onnxdoctor.batch.task import Batch, Task
from onnxdoctor.batch.versions import versions
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.rules.model.crashed import CRASHED
from onnxdoctor.support.errors import DoctorError

try:
    import distributed
except ImportError:
    raise DoctorError(
        "--scheduler needs Dask; in a clone of onnxdoctor, run `pip install '.[cluster]'`"
    ) from None

CONNECT_TIMEOUT = 10  # seconds
WORKER_TIMEOUT = 300  # for the first worker, which a cluster that scales may have to start
IDLE_TIMEOUT = 5  # after which a process on the cluster ends


class Cluster:
    def __init__(self, batch: Batch, address: str) -> None:
        self._batch, self._address = batch, address
        self._token = uuid4().hex
        self._versions = versions()
        self._running: set[Any] = set()  # Dask drops a task when nothing refers to its future
        for name in ("distributed", "distributed.client"):  # they log tracebacks
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client: Any = distributed.Client(
                address, timeout=CONNECT_TIMEOUT, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise DoctorError(f"cannot reach a Dask scheduler at `{address}`: {error}") from None
        try:
            self._require_workers()
        except BaseException:
            self._client.close()
            raise

    def _require_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=WORKER_TIMEOUT)
            self._client.run(versions)
        except TimeoutError:
            raise DoctorError(f"the cluster at `{self._address}` has no workers") from None
        except ImportError:
            raise DoctorError("onnxdoctor is not installed on the cluster's workers") from None

    def submit(self, task: Task) -> Future[ModelResult]:
        # In a partial, since Dask would search plain arguments for tasks of its own.
        job = partial(_examine, self._token, self._batch, self._versions, task)
        remote = self._client.submit(job, key=f"onnxdoctor-{uuid4().hex}")
        local: Future[ModelResult] = Future()
        self._running.add(remote)
        remote.add_done_callback(partial(self._collect, task.path, local))
        return local

    def _collect(self, path: str, local: Future[ModelResult], remote: Any) -> None:
        """Fetches a result at once, before the worker that holds it can die."""
        try:
            local.set_result(remote.result())
        except distributed.KilledWorker:
            message = "each Dask worker that took up the model died"
            local.set_result(self._batch.lost(path, CRASHED, message, "see the workers' logs"))
        except (CancelledError, OSError):
            local.set_exception(DoctorError(f"the cluster at `{self._address}` was lost"))
        except Exception as error:  # noqa: BLE001 - raised again where the result is awaited
            local.set_exception(error)
        self._running.discard(remote)

    def close(self) -> None:
        with suppress(Exception):  # a cluster that is gone has nothing left to stop
            if self._client.status == "running":
                self._client.cancel(list(self._running))
                self._client.run(_end_batch, self._token, on_error="ignore")
        self._client.close()


# The rest runs on the cluster.

_lock = threading.Lock()
_busy: dict[Examiner, str] = {}  # with the token of the batch that each belongs to
_idle: dict[Examiner, tuple[str, threading.Timer]] = {}


def _examine(token: str, batch: Batch, expected: dict[str, str], task: Task) -> ModelResult:
    for name, version in versions().items():
        if version != expected[name]:
            raise DoctorError(f"a Dask worker has {name} {version}, and we have {expected[name]}")
    if not os.path.isdir(batch.folder):
        raise DoctorError(f"a Dask worker cannot see `{batch.folder}`; share the file system")
    worker = _take_worker(token, batch)
    try:
        return worker.examine(task)
    finally:
        _return_worker(worker)


def _take_worker(token: str, batch: Batch) -> Examiner:
    with _lock:
        worker = next((w for w, (owner, _) in _idle.items() if owner == token), None)
        if worker is None:
            worker = Examiner(batch)
        else:
            _idle.pop(worker)[1].cancel()
        _busy[worker] = token
        return worker


def _return_worker(worker: Examiner) -> None:
    """A timer ends the process, since a client that is killed says no goodbye."""
    timer = threading.Timer(IDLE_TIMEOUT, _end_idle_worker, [worker])
    timer.daemon = True
    with _lock:
        _idle[worker] = _busy.pop(worker), timer
    timer.start()


def _end_idle_worker(worker: Examiner) -> None:
    with _lock:
        if _idle.pop(worker, None) is None:
            return
    worker.close()


def _end_batch(token: str) -> None:
    with _lock:
        for worker, owner in _busy.items():
            if owner == token:
                worker.cancel()
