"""What a run's worker is sent, and what it answers."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple


class Portable(NamedTuple):
    content: bytes  # a ModelProto
    folder: str | None  # of its external data, if it has any
    path: str | None = None  # of a file that holds the same model, and is to be preferred


class Ending(StrEnum):
    """How a request went wrong."""

    REFUSED = "refused"  # the backend would not load the model
    FAILED = "failed"  # it raised an error while running
    MISFIT = "misfit"  # the inputs are not of the types that the model declares
    CRASHED = "crashed"
    TIMEOUT = "timeout"


class Failure(NamedTuple):
    ending: Ending
    message: str  # the backend's own words, tidied; or how the worker ended


class NodeTime(NamedTuple):
    name: str
    op_type: str
    seconds: float  # its own, without that of its subgraphs; the mean over the runs
    provider: str | None = None
    dtype: str | None = None  # of its first operand
    results: tuple[str, ...] = ()  # the model's values that it computes


class BackendError(Exception):
    """Its argument is a Failure."""
