"""The edits that `repair` tries. Each belongs to a rule, which names it as its `cure`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from onnxdoctor.model.graph import Model, Node


class Cure(NamedTuple):
    model: Model
    change: str
    nodes: Sequence[Node]  # of the model before it
    traced: Mapping[str, int] = MappingProxyType({})  # the only sizes at which that model worked
    differs: str | None = None  # why the results are meant to change, if they are
    mends_shapes: bool = False  # that model gave wrong shapes for some inputs, which prove nothing
    is_guess: bool = False  # only outputs that are known to be right can bear it out
    doubt: str | None = None  # why it may be only better, unless such outputs say that it is right
    risk: str | None = None  # on which inputs it changes the results; the user must ask for it
    notes: Sequence[str] = ()


class Reading(NamedTuple):
    """One way in which the numbers in a traced graph may have come from the example's sizes."""

    formulas: Mapping[str, str]  # by the place of a number; one that is a constant is left out
    doubts: Sequence[str]  # what else a number may be, which no edit can express
    cure: Callable[[], Cure]


# A list has all the readings of a graph, of which one is right. None only lets the clock be read.
Cures: TypeAlias = Iterable[Cure | list[Reading] | None]


class IncurableError(Exception):
    """The model does not hold what a cure would need. The text says what is missing."""


def cure_in(module: str) -> Callable[..., Cures]:
    """The function `cure` of a module here, which `check` then need not import."""

    def cure(*arguments: Any) -> Cures:
        found: Cures = import_module(f"{__name__}.{module}").cure(*arguments)
        return found

    return cure
