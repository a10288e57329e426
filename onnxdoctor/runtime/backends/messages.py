"""What the parent and its worker say to each other. They are one program, so they use pickle."""

from __future__ import annotations

import pickle
import struct
from enum import StrEnum
from typing import IO, Any, NamedTuple

_LENGTH = struct.Struct("<Q")


class Portable(NamedTuple):
    content: bytes  # a ModelProto
    folder: str | None  # of its external data, if it has any


class Ending(StrEnum):
    """How a request went wrong."""

    REFUSED = "refused"  # the backend would not load the model
    FAILED = "failed"  # it raised an error while running
    CRASHED = "crashed"
    TIMEOUT = "timeout"


class Failure(NamedTuple):
    ending: Ending
    message: str  # the backend's own words, tidied; or how the worker ended


class NodeTime(NamedTuple):
    name: str
    op_type: str
    seconds: float  # its own, without that of its subgraphs; the mean over the runs


def send(stream: IO[bytes], message: Any) -> None:
    content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    stream.write(_LENGTH.pack(len(content)))
    stream.write(content)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes:
    """One pickle. Raises EOFError once the other side is gone."""
    head = stream.read(_LENGTH.size)
    if len(head) == _LENGTH.size:
        (length,) = _LENGTH.unpack(head)
        if len(content := stream.read(length)) == length:
            return content
    raise EOFError
