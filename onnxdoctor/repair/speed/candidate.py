"""A rewritten model that may be faster, as the search for speed receives it."""

from collections.abc import Callable
from typing import NamedTuple

from onnxdoctor.model.graph import Model


class NotMadeError(Exception):
    """A candidate could not be made. The message says why."""


class Candidate(NamedTuple):
    name: str  # a few words, for the table of what was tried
    change: str  # what the report says of it if it wins
    # Builds the model, or returns None if there is nothing to change; raises NotMadeError.
    make: Callable[[], Model | None]
    export: str | None = None  # advice on how to get the same result from the export
    is_exact: bool = True  # whether it must give the same outputs, rather than only meet the gate
    starts_anew: bool = False  # whether it is made from the float model, not from the best so far
