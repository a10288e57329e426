"""The edits that `repair` tries. Each belongs to a rule, which names it as its `cure`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from onnxdoctor.model.graph import Model, Node


class Cure(NamedTuple):
    """An edited model that a rule offers to `repair`, with what is needed to verify it."""

    model: Model
    change: str  # what was changed, in words for the report
    nodes: Sequence[Node]  # the affected nodes, in the model before the edit
    # The only sizes at which the model worked before the edit: those of its trace.
    traced: Mapping[str, int] = MappingProxyType({})
    differs: str | None = None  # why the outputs are meant to change, if they are
    # Whether the old model gave wrong shapes for some inputs; those inputs are not compared.
    mends_shapes: bool = False
    is_guess: bool = False  # whether only known right outputs can verify the edit
    doubt: str | None = None  # why the model may still be wrong; known right outputs overrule this
    # How the edit may change the outputs; if set, it needs `--unsafe-fixes`.
    risk: str | None = None
    notes: Sequence[str] = ()


class Reading(NamedTuple):
    """One way in which the numbers in a traced graph may have come from the example's sizes."""

    # The formula for each number, by its place in words; constants are left out.
    formulas: Mapping[str, str]
    doubts: Sequence[str]  # other possible origins of numbers, which no edit can express
    cure: Callable[[], Cure]  # builds the model for this reading


# What a rule's cure yields. A list holds all the readings of a traced graph, of which one is right.
# None offers nothing: a long search yields it so that the caller can check the deadline.
Cures: TypeAlias = Iterable[Cure | list[Reading] | None]


class IncurableError(Exception):
    """The model lacks the information that a cure would need. The message says what is missing."""


def cure_in(module: str) -> Callable[..., Cures]:
    """Returns the function `cure` of a module in this package, imported only when it is called.

    This way a rule can name its cure without `check` paying for the import.
    """

    def cure(*arguments: Any) -> Cures:
        found: Cures = import_module(f"{__name__}.{module}").cure(*arguments)
        return found

    return cure
