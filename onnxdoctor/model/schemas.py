"""Operator signatures in one form, whether onnx, onnxruntime or a user supplies them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from onnxdoctor.model import attributes, dtypes, onnx_api, ort_api
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.release_table import Release, load_table, operator_key

ML = "ai.onnx.ml"
MICROSOFT = "com.microsoft"
UNLIMITED = 2**31 - 1
RUNTIME_SCHEMAS = Path(__file__).with_name("onnxruntime_schemas.json")

_withdrawn: set[str] = set()  # domains that only a user's file had; onnx cannot forget a domain


class Parameter(NamedTuple):
    name: str
    variable: str  # parameters that share it have one type
    types: frozenset[str]  # as `type_string` spells them; empty for any type
    optional: bool = False
    variadic: bool = False
    homogeneous: bool = True


class Attribute(NamedTuple):
    type: int
    required: bool = False


@dataclass(eq=False)
class Schema:
    domain: str
    name: str
    since: int
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    input_counts: range
    output_counts: range
    attributes: dict[str, Attribute]
    defaults: dict[str, Any] = field(default_factory=dict)
    deprecated: bool = False
    native: Any = None  # onnx's own schema, which can infer

    def input(self, index: int) -> Parameter:
        return self.inputs[index if index < len(self.inputs) else -1]

    def output(self, index: int) -> Parameter:
        return self.outputs[index if index < len(self.outputs) else -1]

    def function(
        self, node: pb.NodeProto, types: list[pb.TypeProto], opset: int
    ) -> pb.FunctionProto | None:
        """The operator in terms of others, where the standard defines it so."""
        source = self.native
        if source is None:
            return None
        fixed = [v for v in source.function_opset_versions if v <= opset]
        built = [v for v in source.context_dependent_function_opset_versions if v <= opset]
        try:
            if built:
                given = (node.SerializeToString(), [t.SerializeToString() for t in types])
                content = source.get_context_dependent_function_with_opset_version(
                    max(built), *given
                )
            else:
                content = source.get_function_with_opset_version(max(fixed)) if fixed else b""
        except (RuntimeError, ValueError, IndexError):
            return None
        function = pb.FunctionProto.FromString(content)
        for name in self.defaults:
            function.attribute_proto.append(onnx_api.default_of(source.attributes[name]))
        return function if function.node else None


@cache
def type_string(spelled: str) -> str:
    """`seq(tensor(float))` as `sequence<float32>`."""
    text = re.sub(r"(?<!_)tensor\((\w+)\)", r"\1", spelled.replace(" ", ""))
    text = re.sub(r"\w+", lambda m: d.name if (d := dtypes.BY_SPELLING.get(m[0])) else m[0], text)
    return text.replace("seq(", "sequence(").replace("(", "<").replace(")", ">").replace(",", ", ")


@cache
def latest_opsets() -> dict[str, int]:
    """The domains of the standard, each with the newest version that the installed onnx knows."""
    return {d: opset for d, opset in onnx_api.newest_opsets().items() if d not in _withdrawn}


@cache
def standard(domain: str, name: str, opset: int) -> Schema | None:
    try:
        found = onnx_api.definitions().get_schema(name, max(0, min(opset, UNLIMITED)), domain)
    except onnx_api.definitions().SchemaError:
        return None
    if found.since_version != opset:
        return standard(domain, name, found.since_version)
    return _convert(found)


def history(domain: str, name: str) -> list[Schema]:
    """Every version of a standard operator, oldest first."""
    versions = {standard(domain, name, v) for v in range(1, latest_opsets().get(domain, 0) + 1)}
    return sorted(filter(None, versions), key=lambda schema: schema.since)


@cache
def standard_names() -> dict[str, str]:
    """The domain of each standard operator."""
    return {schema.name: schema.domain for schema in onnx_api.definitions().get_all_schemas()}


def runtime(domain: str, name: str, opset: int, release: Release | None = None) -> Schema | None:
    """Of an operator that onnxruntime adds to the standard, by default in the installed release."""
    if domain not in ("", ML) and not domain.startswith(("com.microsoft", "com.ms.")):
        return None
    history = _runtime_history(domain, name, release or ort_api.installed_release())
    return next((schema for schema in history if schema.since <= opset), None)


@cache
def _runtime_history(domain: str, name: str, release: Release | None) -> list[Schema]:
    """Newest first."""
    table = load_table(RUNTIME_SCHEMAS)
    facts = table.facts("schemas", operator_key(domain, name), table.nearest(release))
    if release and release > table.releases[-1] and (live := _installed_schemas()):
        facts = [fact for *key, fact in live if key == [domain, name]]
    return sorted((_from_fact(domain, name, fact) for fact in facts), key=lambda s: -s.since)


@cache
def _installed_schemas() -> list[Any]:
    """For a release that is newer than the table: its operators may have grown."""
    from onnxdoctor.support.worker import Worker, WorkerEndedError

    worker = Worker("onnxdoctor.model.ort_api:SchemaRegistry")
    try:
        return list(worker.ask(60, "facts"))
    except (WorkerEndedError, ImportError, AttributeError):  # it crashed, or it hides them
        return []
    finally:
        worker.stop()


def _from_fact(domain: str, name: str, fact: dict[str, Any]) -> Schema:
    def parameter(called: str, variable: str, option: str, homogeneous: bool) -> Parameter:
        types = frozenset(map(type_string, fact["types"][variable]))
        return Parameter(
            called, variable, types, option == "Optional", option == "Variadic", homogeneous
        )

    declared = fact["attributes"]
    defaults = {
        key: attributes.value_of(pb.AttributeProto.FromString(bytes.fromhex(default)))
        for key, (_, _, default) in declared.items()
    }
    least_in, most_in, least_out, most_out = fact["counts"]
    return Schema(
        domain,
        name,
        fact["since"],
        tuple(parameter(*formal) for formal in fact["inputs"]),
        tuple(parameter(*formal) for formal in fact["outputs"]),
        range(least_in, most_in + 1),
        range(least_out, most_out + 1),
        {key: Attribute(code, required) for key, (code, required, _) in declared.items()},
        {key: value for key, value in defaults.items() if value is not None},
        fact["deprecated"],
    )


def of(node: Node) -> Schema | None:
    key = (node.domain, node.op_type, node.graph.opsets.get(node.domain, 0))
    return standard(*key) or runtime(*key)


@contextmanager
def collected(found: list[Any]) -> Iterator[None]:
    """Takes the schemas that are registered with onnx in here out of it again, and into `found`."""
    every = onnx_api.definitions().get_all_schemas_with_history
    before = {(s.domain, s.name, s.since_version) for s in every()}
    try:
        yield
    finally:
        found += (s for s in every() if (s.domain, s.name, s.since_version) not in before)
        _set_registered(found, is_on=False)


@contextmanager
def registered(own: list[Any]) -> Iterator[None]:
    fresh = [
        s
        for s in own
        if getattr(standard(s.domain, s.name, s.since_version), "since", 0) != s.since_version
    ]
    _set_registered(fresh, is_on=True)
    try:
        yield
    finally:
        _set_registered(fresh, is_on=False)


def _set_registered(own: list[Any], *, is_on: bool) -> None:
    definitions = onnx_api.definitions()
    for schema in own:
        if is_on:
            definitions.register_schema(schema)
        else:
            definitions.deregister_schema(schema.name, schema.since_version, schema.domain)
    if own:
        _withdrawn.update(schema.domain for schema in own)
        _withdrawn.difference_update(schema.domain for schema in definitions.get_all_schemas())
        for table in (standard, latest_opsets, standard_names):
            table.cache_clear()


def _convert(source: Any) -> Schema:
    def parameter(formal: Any) -> Parameter:
        return Parameter(
            formal.name,
            formal.type_str,
            frozenset(map(type_string, formal.types)),
            formal.option.name == "Optional",
            formal.option.name == "Variadic",
            formal.is_homogeneous,
        )

    declared = source.attributes
    defaults = {
        name: attributes.value_of(onnx_api.default_of(attribute))
        for name, attribute in declared.items()
    }
    return Schema(
        source.domain,
        source.name,
        source.since_version,
        tuple(map(parameter, source.inputs)),
        tuple(map(parameter, source.outputs)),
        range(source.min_input, source.max_input + 1),
        range(source.min_output, source.max_output + 1),
        {name: Attribute(int(a.type.value), a.required) for name, a in sorted(declared.items())},
        {name: value for name, value in defaults.items() if value is not None},
        source.deprecated,
        source,
    )
