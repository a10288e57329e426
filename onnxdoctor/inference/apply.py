"""Applies one operator to the facts of its inputs."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from onnxdoctor.inference import baseline, signature
from onnxdoctor.inference.call import Call, CustomCall
from onnxdoctor.inference.describe import type_name
from onnxdoctor.inference.facts import UNKNOWN, Fact, Tensor, UndecidedError, complete, vector
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.functions import expand
from onnxdoctor.inference.registry import Operator
from onnxdoctor.inference.rules.functions.missing_argument import MISSING_ARGUMENT
from onnxdoctor.inference.rules.operators.arity import ARITY
from onnxdoctor.inference.rules.types.sequence_elem_type import SEQUENCE_ELEM_TYPE
from onnxdoctor.inference.rules.types.type_constraint import TYPE_CONSTRAINT
from onnxdoctor.inference.traits import NONE
from onnxdoctor.inference.values import FAULTY, Applied, Scope, Value
from onnxdoctor.inference.walk import Walk
from onnxdoctor.model.graph import Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.schemas import ML, Schema
from onnxdoctor.support.memo import Memo
from onnxdoctor.symbolic import TooComplexError

_PLAIN = (int, float, str, tuple)  # a tensor would keep its whole model in memory

# The attributes of each form of node that has passed its schema.
_sound: Memo[Hashable, dict[str, Any]] = Memo(1 << 12)


def apply(
    walk: Walk,
    node: Node,
    scope: Scope,
    schema: Schema,
    operator: Operator | None,
    attributes: Sequence[pb.AttributeProto],
    operands: Sequence[Value | None],
    form: Hashable | None = None,
) -> Applied:
    """After a fault, gives what is still certain. Nodes of one `form` differ only in operands."""
    opset = node.graph.opsets[node.domain]
    results: list[Fact] = [UNKNOWN] * len(node.outputs)
    knowledge = walk.knowledge
    given = [value.given(knowledge) if value else None for value in operands]
    is_builtin = operator is None or operator.is_builtin
    try:
        values = _sound.get(form) if is_builtin else None
        if values is None:
            values = signature.read_attributes(
                attributes, tables=schema.domain == ML and is_builtin
            )
            signature.check_attributes(schema, attributes, opset, given)
            signature.check_arity(schema, node, opset)
            if form and is_builtin and all(isinstance(v, _PLAIN) for v in values.values()):
                _sound.keep(form, values)
        facts = [f and signature.as_operand(schema, i, f) for i, f in enumerate(given)]
        kind = Call if is_builtin else CustomCall
        call = kind(walk, node, scope, schema, operands, facts, attributes, values)
        if None in facts:
            _check_absent(call)
        results = signature.result_types(schema, facts, opset, len(results))
        ours = _run(call, operator) if operator else None
        if ours is not None:
            results = [*map(_merge, results, ours), *results[len(ours) :]]
        wanted = not schema.deprecated and (ours is None or not (operator and operator.thorough))
        if schema.native and wanted and not call.settled and not node.subgraphs:
            results = list(
                map(complete, results, baseline.infer(schema, node.outputs, attributes, facts))
            )
        if operator is None and not (
            schema.native and schema.native.has_type_and_shape_inference_function
        ):
            body, is_sound = expand(walk, node, schema, attributes, operands, opset) or (
                None,
                False,
            )
            expanded = body.outputs[: len(results)] if body and is_sound else []
            results[: len(expanded)] = map(
                complete, results, (v.fact if v else UNKNOWN for v in expanded)
            )
            call.reason = f"there is no shape rule for {node.op_type}"
        _check_results(call, results)
    except Fault as fault:
        walk.fail(fault, node, operands, knowledge, schema)
        if fault.rule is SEQUENCE_ELEM_TYPE:  # either of the two types may be the one meant
            return Applied((), FAULTY)
        certain = [
            r if signature.accepts(schema.output(i), r) else UNKNOWN for i, r in enumerate(results)
        ]
        return Applied(certain if schema.outputs else results, FAULTY)
    traits = operator.traits if operator else NONE
    return Applied(
        results, call.reason, call.inner, traits.is_random(facts), not traits.reads_shape_only
    )


def _check_absent(call: Call) -> None:
    """Inputs that are absent though not optional: in a variadic list, or by a function's call."""
    for index, fact in enumerate(call.facts):
        parameter = call.schema.input(index)
        if (
            fact is None
            and not parameter.optional
            and (parameter.homogeneous or not parameter.variadic)
        ):
            name = call.node.inputs[index]
            raise Fault(
                MISSING_ARGUMENT if name else ARITY,
                f"the call leaves out `{name}`, which {call.node.label} cannot do without"
                if name
                else f"input {index + 1} of {call.op_type} has an empty name",
                "pass a value there",
            )


def _run(call: Call, operator: Operator) -> Sequence[Fact] | None:
    attributes, names = call.schema.defaults | call.attributes, operator.inputs
    inputs: list[Any] = list(call.facts if operator.is_variadic else call.facts[: len(names)])
    inputs += [None] * (len(names) - len(inputs))
    for position, name in enumerate(names) if attributes else ():
        if inputs[position] is None and name in attributes:
            inputs[position] = _constant(attributes[name])
    settings = {name: attributes[name] for name in operator.keywords if name in attributes}
    try:
        result = operator.function(call, *inputs, **settings)
    except (UndecidedError, TooComplexError):
        return None
    if result is None:
        return None
    return result if type(result) in (list, tuple) else [result]


def _constant(value: Any) -> Tensor:
    elements = value if isinstance(value, tuple) else (value,)
    tensor = vector(elements, "float32" if any(isinstance(e, float) for e in elements) else "int64")
    return tensor if isinstance(value, tuple) else tensor.reshaped(())


def _merge(by_schema: Fact, ours: Fact) -> Fact:
    """Where the schema fixes the element type, a shape function need not."""
    if isinstance(by_schema, Tensor) and isinstance(ours, Tensor) and by_schema.dtype:
        return Tensor(by_schema.dtype, ours.shape, ours.elements, ours.span)
    return complete(ours, by_schema)


def _check_results(call: Call, results: Sequence[Fact]) -> None:
    for index, fact in enumerate(results):
        parameter = call.schema.output(index)
        if not signature.accepts(parameter, fact):
            raise Fault(
                TYPE_CONSTRAINT,
                f"{call.op_type} cannot produce {type_name(fact)} in version {call.version}",
                f"`{parameter.name}` can be {signature.type_list(parameter.types)}",
            )
