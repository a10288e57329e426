"""The `op` decorator, which ties a shape function to an operator."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from typing import Any, TypeVar

from onnxdoctor.inference.sized import Macs, Packed
from onnxdoctor.inference.traits import NONE, Traits
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import UNLIMITED, Attribute, Parameter, Schema
from onnxdoctor.support.errors import DoctorError

Function = TypeVar("Function", bound=Callable[..., Any])

_A = pb.AttributeProto
_ANNOTATIONS = {
    "int": (_A.INT, _A.INTS),
    "float": (_A.FLOAT, _A.FLOATS),
    "str": (_A.STRING, _A.STRINGS),
}


@dataclass(eq=False)
class Operator:
    function: Callable[..., Any]
    since: int
    thorough: bool  # it checks all that onnx's inference does, so that need not be asked
    outputs: int = 1
    types: Mapping[str, Iterable[str]] = field(default_factory=dict)
    traits: Traits = NONE
    macs: Macs | None = None
    packed: Packed | None = None

    @cached_property
    def is_builtin(self) -> bool:
        return self.function.__module__.startswith("onnxdoctor.")

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())[1:]

    @cached_property
    def inputs(self) -> list[str]:
        return [p.name for p in self._parameters if p.kind is p.POSITIONAL_OR_KEYWORD]

    @cached_property
    def is_variadic(self) -> bool:
        return any(p.kind is p.VAR_POSITIONAL for p in self._parameters)

    @cached_property
    def keywords(self) -> list[str]:
        return [p.name for p in self._parameters if p.kind is p.KEYWORD_ONLY]

    def schema(self, domain: str, name: str) -> Schema:
        """For an operator that no library knows, the function's signature is the schema."""
        inputs = tuple(
            Parameter(
                p.name,
                p.name,
                frozenset(self.types.get(p.name, _implied_types(p))),
                optional=p.default is not p.empty,
                variadic=p.kind is p.VAR_POSITIONAL,
                homogeneous=False,
            )
            for p in self._parameters
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.VAR_POSITIONAL)
        )
        attributes = {
            p.name: Attribute(_attribute_type(p), required=p.default is p.empty)
            for p in self._parameters
            if p.kind is p.KEYWORD_ONLY
        }
        required = sum(not (p.optional or p.variadic) for p in inputs)
        counts = range(required, (UNLIMITED if self.is_variadic else len(inputs)) + 1)
        result = Parameter(
            "output", "", frozenset(), optional=True, variadic=True, homogeneous=False
        )
        outputs = range(1, self.outputs + 1)
        return Schema(domain, name, self.since, inputs, (result,), counts, outputs, attributes)


def _words(parameter: inspect.Parameter) -> list[str]:
    return re.findall(r"\w+", str(parameter.annotation).removeprefix("<class "))


def _implied_types(parameter: inspect.Parameter) -> Iterable[str]:
    return dtypes.BY_NAME if "Tensor" in _words(parameter) else ()


def _attribute_type(parameter: inspect.Parameter) -> int:
    words = _words(parameter)
    many = bool({"Sequence", "tuple", "list"} & set(words))
    return next((_ANNOTATIONS[word][many] for word in words if word in _ANNOTATIONS), 0)


Table = dict[tuple[str, str], list[Operator]]

_everywhere: Table = {}  # the built-in operators, and those that a program registers itself
_tables: ContextVar[tuple[Table, ...]] = ContextVar("tables", default=(_everywhere,))


@contextmanager
def using(table: Table) -> Iterator[None]:
    """Meanwhile its operators come first, and new ones are registered in it."""
    load_builtins()
    token = _tables.set((table, *_tables.get()))
    try:
        yield
    finally:
        _tables.reset(token)


def op(
    *names: str,
    domain: str = "",
    since: int = 1,
    outputs: int = 1,
    types: Mapping[str, Iterable[str]] | None = None,
    thorough: bool = False,
    traits: Traits = NONE,
    macs: Macs | None = None,
    packed: Packed | None = None,
) -> Callable[[Function], Function]:
    """Register a shape function for `names`, from opset `since` until a later one takes over.

    It receives the `Call`, then one fact per input (None where absent), and the attributes that it
    names as keyword-only parameters. An attribute that has the name of an input arrives there, as
    a constant. `outputs` and `types` matter only for an operator that has no schema elsewhere.
    `macs` counts its multiply-accumulates, and `packed` the weights that it keeps several a byte.
    """
    if not names or not all(isinstance(name, str) for name in names):
        raise DoctorError('`op` takes the names of operators, as in `@op("Scale", domain="my")`')

    def register(function: Function) -> Function:
        operator = Operator(function, since, thorough, outputs, types or {}, traits, macs, packed)
        if not operator.is_builtin:
            load_builtins()  # first, so that this one takes their place
        for name in names:
            _tables.get()[0].setdefault((domain, name), []).insert(0, operator)
        return function

    return register


@cache
def load_builtins() -> None:
    import_module("onnxdoctor.inference.ops")


def find(domain: str, name: str, opset: int) -> Operator | None:
    """Of two for the same opset, the one that was registered last."""
    load_builtins()
    best = None
    for table in _tables.get():
        for operator in table.get((domain, name), ()):
            if operator.since <= opset and (best is None or operator.since > best.since):
                best = operator
    return best


def operator_of(node: Node) -> Operator | None:
    found = find(node.domain, node.op_type, node.graph.opsets.get(node.domain, UNLIMITED))
    return None if node.callee else found


def traits_of(node: Node) -> Traits:
    return found.traits if (found := operator_of(node)) else NONE
