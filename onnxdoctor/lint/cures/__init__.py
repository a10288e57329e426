"""The edits that `repair` tries. Each belongs to a rule, which names it as its `cure`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from types import MappingProxyType
from typing import Any, NamedTuple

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
    notes: Sequence[str] = ()


class IncurableError(Exception):
    """The model does not hold what a cure would need. The text says what is missing."""


def cure_in(module: str) -> Callable[..., Iterable[Cure | None]]:
    """The function `cure` of a module here, which `check` then need not import."""

    def cure(*arguments: Any) -> Iterable[Cure | None]:
        found: Iterable[Cure | None] = import_module(f"{__name__}.{module}").cure(*arguments)
        return found

    return cure
