"""Checks a node against its schema: attributes, arity and type constraints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from onnxdoctor.inference.choices import choices
from onnxdoctor.inference.describe import type_name
from onnxdoctor.inference.facts import UNKNOWN, Fact, Map, Maybe, Seq, Sparse, Tensor, unshaped
from onnxdoctor.inference.faults import Fault, role_of
from onnxdoctor.inference.rules.operators.arity import ARITY
from onnxdoctor.inference.rules.operators.attribute_became_input import ATTRIBUTE_BECAME_INPUT
from onnxdoctor.inference.rules.operators.attribute_type import ATTRIBUTE_TYPE
from onnxdoctor.inference.rules.operators.attribute_value import ATTRIBUTE_VALUE
from onnxdoctor.inference.rules.operators.malformed_attribute import MALFORMED_ATTRIBUTE
from onnxdoctor.inference.rules.operators.missing_attribute import MISSING_ATTRIBUTE
from onnxdoctor.inference.rules.operators.unknown_attribute import UNKNOWN_ATTRIBUTE
from onnxdoctor.inference.rules.types.type_constraint import TYPE_CONSTRAINT
from onnxdoctor.model import attributes, dtypes, schemas
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import UNLIMITED, Parameter, Schema
from onnxdoctor.support.memo import Memo
from onnxdoctor.support.wording import did_you_mean, plural, quoted, series

# Their schemas allow any attribute.
_OPEN_SCHEMAS = {"LayerNormalization", "SimplifiedLayerNormalization"}
_A = pb.AttributeProto
_NEVER_EMPTY = {_A.UNDEFINED, _A.TENSOR, _A.GRAPH, _A.SPARSE_TENSOR, _A.TYPE_PROTO}
_INPUT_NAMES = {"value": "constant_value", "k": "K", "paddings": "pads"}

# For inputs that were found right.
_results: Memo[tuple[object, ...], tuple[Fact, ...]] = Memo(1 << 12)


def read_attributes(given: Iterable[pb.AttributeProto], *, tables: bool = False) -> dict[str, Any]:
    """Raises for an attribute that is malformed whatever the operator.

    With `tables`, lists may be very long, and so are not copied.
    """
    read = attributes.view_of if tables else attributes.value_of
    values = {}
    for attribute in given:
        name, filled = attribute.name, attributes.filled_types(attribute)
        problem = None
        if not name:
            problem = "an attribute has no name"
        elif name in values:
            problem = f"the attribute `{name}` is set twice"
        elif attribute.ref_attr_name:
            problem = f"`{name}` refers to `@{attribute.ref_attr_name}` outside any function"
        elif filled != [attribute.type] and (filled or attribute.type in _NEVER_EMPTY):
            held = series(map(attributes.type_name, filled)) or "nothing"
            problem = (
                f"`{name}` is marked as {attributes.type_name(attribute.type)} but holds {held}"
            )
        if problem:
            raise Fault(MALFORMED_ATTRIBUTE, problem, "build it with `onnx.helper.make_attribute`")
        values[name] = read(attribute)
    return values


def check_attributes(
    schema: Schema, given: Sequence[pb.AttributeProto], opset: int, facts: Sequence[Fact | None]
) -> None:
    names = [attribute.name for attribute in given]
    unknown = [n for n in names if n not in schema.attributes and not n.startswith("__")]
    if unknown and schema.name not in _OPEN_SCHEMAS:
        raise _moved(schema, unknown, facts) or _unknown(schema, unknown[0], opset)
    for name, wanted in schema.attributes.items():
        if wanted.required and name not in names:
            raise Fault(
                MISSING_ATTRIBUTE,
                f"{schema.name} needs the attribute `{name}`",
                f"set `{name}`; it has no default",
            )
    for attribute in given:
        wanted_type = schema.attributes.get(attribute.name, schemas.Attribute(0)).type
        if wanted_type and attribute.type != wanted_type:
            want, have = attributes.type_name(wanted_type), attributes.type_name(attribute.type)
            example = {"float": ", as in 1.0 and not 1", "ints": ", a list even of one"}.get(
                want, ""
            )
            raise Fault(
                ATTRIBUTE_TYPE,
                f"`{attribute.name}` must be of type {want}, not {have}",
                f"store it as {want}{example}",
                detail=attributes.converted(attribute, wanted_type),
            )
        if attribute.type in (_A.STRING, _A.INT):
            _check_choice(schema, attribute.name, str(attributes.value_of(attribute)), opset)


def _check_choice(schema: Schema, name: str, value: str, opset: int) -> None:
    options = choices(schema, name)
    if options is None or options.get(value) or (name, value) == ("auto_pad", ""):
        return
    valid = [option for option, allowed in options.items() if allowed]
    when = f" at opset {opset}" if value in options else ""
    hint = "" if value.lstrip("-").isdigit() else did_you_mean(value, valid)
    raise Fault(
        ATTRIBUTE_VALUE,
        f"`{name}` of {schema.name} cannot be `{value}`{when}",
        f"use {quoted(valid, 'or')}{hint}",
    )


def _moved(schema: Schema, unknown: list[str], facts: Sequence[Fact | None]) -> Fault | None:
    inputs = [parameter.name for parameter in schema.inputs]
    versions = schemas.history(schema.domain, schema.name)
    had = [v.since for v in versions if v.since < schema.since and unknown[0] in v.attributes]
    spelled = {name: name if name in inputs else _INPUT_NAMES.get(name) for name in unknown}
    positions = {name: inputs.index(to) for name, to in spelled.items() if to and to in inputs}
    if not had or unknown[0] not in positions:
        return None
    since = next(v.since for v in versions if v.since > had[-1])
    places = series(f"`{name}` as input {index + 1}" for name, index in positions.items())
    return Fault(
        ATTRIBUTE_BECAME_INPUT,
        f"{schema.name} takes {quoted(positions)} as "
        f"{'an input' if len(positions) == 1 else 'inputs'} from opset {since} on",
        f"remove the attribute, and pass {places}",
        detail=(positions, getattr(next(iter(facts), None), "dtype", None)),
    )


def _unknown(schema: Schema, name: str, opset: int) -> Fault:
    having = [v.since for v in schemas.history(schema.domain, schema.name) if name in v.attributes]
    if having and having[-1] > opset:
        remedy = f"it exists from opset {min(v for v in having if v > opset)} on: "
        remedy += "remove it, or convert the model"
    elif having:
        remedy = "it belongs to an older opset: remove it, or convert the model"
    elif schema.attributes:
        remedy = f"it has {quoted(schema.attributes)}{did_you_mean(name, schema.attributes)}"
    else:
        remedy = "remove it; the operator has no attributes"
    return Fault(
        UNKNOWN_ATTRIBUTE,
        f"{schema.name} has no attribute `{name}` at opset {opset}",
        remedy + _release_hint(schema),
    )


def _release_hint(schema: Schema) -> str:
    """onnxruntime adds to its own operators without raising their opset."""
    if schema.domain != schemas.MICROSOFT:
        return ""
    return "; that is how the installed onnxruntime defines it, and a later one may take more"


def check_arity(schema: Schema, node: Node, opset: int) -> None:
    for noun, names, counts, parameters in (
        ("input", node.inputs, schema.input_counts, schema.inputs),
        ("output", node.outputs, schema.output_counts, schema.outputs),
    ):
        if len(names) in counts and "" not in names:
            continue
        listing = ", ".join(
            p.name + ("?" if p.optional else "") + ("…" if p.variadic else "") for p in parameters
        )
        remedy = f"at opset {opset}, its {noun}s are ({listing})"
        if len(names) not in counts:
            raise Fault(
                ARITY,
                f"{schema.name} has {_range(counts, noun)}, not {len(names)}",
                remedy + (_release_hint(schema) if len(names) > counts[-1] else ""),
            )
        for name, parameter in zip(names, parameters, strict=False):
            if not name and not parameter.optional and not parameter.variadic:
                raise Fault(
                    ARITY,
                    f"the {noun} `{parameter.name}` of {schema.name} is required, "
                    "but its name is empty",
                    remedy,
                )


def _range(counts: range, noun: str) -> str:
    if counts[-1] >= UNLIMITED:
        return f"at least {plural(counts[0], noun)}"
    return (f"{counts[0]} to " if len(counts) > 1 else "") + plural(counts[-1], noun)


def result_types(
    schema: Schema, facts: Sequence[Fact | None], opset: int, count: int
) -> list[Fact]:
    """Checks the types of the inputs, and gives what follows for those of the outputs."""
    types = tuple([f.dtype or "" if type(f) is Tensor else f and unshaped(f) for f in facts])
    known = _results.get(key := (schema, count, types))
    if known is None:
        bound = _check_types(schema, facts, opset)
        known = _results.keep(key, tuple(_output_types(schema, bound, count)))
    return list(known)


def _check_types(schema: Schema, facts: Sequence[Fact | None], opset: int) -> dict[str, Fact]:
    """Gives the type that each of the schema's type variables stands for."""
    bound: dict[str, Fact] = {}
    first: dict[str, int] = {}
    for index, fact in enumerate(facts):
        if fact is None:
            continue
        parameter, name = schema.input(index), type_name(fact)
        if not accepts(parameter, fact):
            shown = "a tensor" if name == "?" else name
            raise Fault(
                TYPE_CONSTRAINT,
                f"`{role_of(schema, index)}` of {schema.name} cannot be {shown}",
                _accepted(schema, index, name, opset),
                {index: ()},
            )
        if "?" in name or not parameter.homogeneous:
            continue
        other = first.setdefault(parameter.variable, index)
        known = bound.setdefault(parameter.variable, unshaped(fact))
        if type_name(known) != name:
            raise Fault(
                TYPE_CONSTRAINT,
                f"{schema.name} cannot mix {type_name(known)} and {name}",
                f"`{role_of(schema, other)}` and `{role_of(schema, index)}` must have one type: "
                "Cast one of them, since ONNX never converts by itself",
                {other: (), index: ()},
            )
    return bound


def accepts(parameter: Parameter, fact: Fact) -> bool:
    name = type_name(fact)
    if name in parameter.types or not parameter.types:
        return True
    if name == "?":
        return not isinstance(fact, Tensor) or any("<" not in option for option in parameter.types)
    return "?" in name and any(option.startswith(name.split("?")[0]) for option in parameter.types)


def _accepted(schema: Schema, index: int, name: str, opset: int) -> str:
    remedy = f"it takes {type_list(schema.input(index).types)}"
    for later in schemas.history(schema.domain, schema.name):
        if later.since > opset and later.inputs and name in later.input(index).types:
            return f"{remedy}; {name} is allowed from opset {later.since} on"
    return remedy if "<" in name else f"{remedy}; Cast it first"


def type_list(types: Iterable[str]) -> str:
    order = {name: rank for rank, name in enumerate(("float32", "int64", "float16", "int32"))}
    return series(sorted(types, key=lambda t: (order.get(t, 9), "<" in t, len(t), t)), "or")


def _output_types(schema: Schema, bound: dict[str, Fact], count: int) -> Iterator[Fact]:
    for index in range(count):
        parameter = schema.output(index)
        known = bound.get(parameter.variable) if parameter.homogeneous else None
        yield known or implied_by(parameter)


@cache
def implied_by(parameter: Parameter) -> Fact:
    """What any value of this parameter is."""
    kinds = {option.partition("<")[0] if "<" in option else "" for option in parameter.types}
    if kinds == {""}:
        only = next(iter(parameter.types))
        return Tensor(only if len(parameter.types) == 1 and only in dtypes.BY_NAME else None)
    containers: dict[str, Fact] = {"sequence": Seq(), "optional": Maybe(), "map": Map()}
    return containers.get(kinds.pop(), UNKNOWN) if len(kinds) == 1 else UNKNOWN


def as_operand(schema: Schema, index: int, fact: Fact) -> Fact:
    """The fact as the shape function receives it: its own object, of the kind it expects."""
    if type(fact) is Tensor:
        return tuple.__new__(Tensor, fact)
    parameter = schema.input(index)
    if fact == UNKNOWN:
        return unshaped(implied_by(parameter))
    if isinstance(fact, Sparse) and not accepts(parameter, fact):
        return Tensor(fact.dtype, fact.shape)  # runtimes make a sparse initializer dense
    return fact
