"""The messages that are sent to a worker process, and its answers."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple


class Portable(NamedTuple):
    content: bytes  # a serialised ModelProto
    folder: str | None  # the folder of the model's external data, if it has any
    path: str | None = None  # a file with the same model, to be loaded in place of `content`


class Ending(StrEnum):
    """How a request went wrong."""

    REFUSED = "refused"  # the backend would not load the model
    FAILED = "failed"  # the backend raised an error while running the model
    MISFIT = "misfit"  # the inputs are not of the types that the model declares
    CRASHED = "crashed"
    TIMEOUT = "timeout"


class Failure(NamedTuple):
    ending: Ending
    message: str  # the backend's error message, tidied, or how the worker ended


class NodeTime(NamedTuple):
    name: str
    op_type: str
    seconds: float  # the mean over the runs, without the time in the node's subgraphs
    provider: str | None = None
    dtype: str | None = None  # the element type of the node's first operand
    results: tuple[str, ...] = ()  # the names of the model's values that the node computes


class BackendError(Exception):
    """Carries a Failure, its only argument, from the worker to the caller."""
