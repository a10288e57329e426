"""A form of a model that may be faster."""

from collections.abc import Callable
from typing import NamedTuple

from onnxdoctor.model.graph import Model


class NotMadeError(Exception):
    """A candidate could not be made. The text says why."""


class Candidate(NamedTuple):
    name: str  # a few words, for the table of what was tried
    change: str  # what the report says of it if it wins
    make: Callable[[], Model | None]  # None where there is nothing to change; raises NotMadeError
    export: str | None = None  # how to get the same from the export
    is_exact: bool = True  # it is meant to compute the same function, so no gate excuses it
    starts_anew: bool = False  # it is made from the float model, not from the best so far
