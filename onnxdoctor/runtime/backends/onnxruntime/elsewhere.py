"""Runs sessions on a fetched release of onnxruntime, in a process of its own environment."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from importlib import import_module
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from onnxdoctor.runtime.backends.onnxruntime.session import OrtSession
from onnxdoctor.runtime.worker.complaints import tidy
from onnxdoctor.runtime.worker.hosted import Host
from onnxdoctor.runtime.worker.messages import Portable
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.worker import Worker


class Environment(Host):
    def __init__(self, python: Path) -> None:
        super().__init__()
        self._worker = Worker(f"{__name__}:Sessions", python=python)

    @property
    def is_alive(self) -> bool:
        return self._worker.is_alive

    def call(self, method: str, key: int, *arguments: Any) -> Any:
        return self._worker.ask(inf, "call", method, key, *arguments)


class Sessions:
    """The sessions, by number. This class runs in the Python environment of the fetched release."""

    def __init__(self) -> None:
        self._sessions: dict[int, OrtSession] = {}
        if np.__version__.startswith("1."):  # numpy 2's pickles name a module that numpy 1 lacks
            sys.modules["numpy._core.numeric"] = import_module("numpy.core.numeric")

    def call(self, method: str, key: int, *arguments: Any) -> Any:
        try:
            if method in ("open", "close"):
                return getattr(self, method)(key, *arguments)
            return getattr(self._sessions[key], method)(*arguments)
        except DoctorError:
            raise
        except Exception as error:  # noqa: BLE001 - the caller may not have the error's class
            raise RuntimeError(tidy(error)) from None

    def open(self, key: int, model: Portable, options: Mapping[str, Any]) -> None:
        self._sessions[key] = OrtSession(model, options)

    def close(self, key: int) -> None:
        del self._sessions[key]
