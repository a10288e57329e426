"""Finds out what a node's operator is."""

from __future__ import annotations

from typing import NamedTuple

from onnxdoctor.inference import leftovers, registry
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.registry import Operator
from onnxdoctor.inference.rules.operators.operator_too_new import OPERATOR_TOO_NEW
from onnxdoctor.inference.rules.operators.removed_operator import REMOVED_OPERATOR
from onnxdoctor.inference.rules.operators.unknown_operator import UNKNOWN_OPERATOR
from onnxdoctor.inference.rules.portability.deprecated_operator import DEPRECATED_OPERATOR
from onnxdoctor.inference.rules.portability.runtime_only_operator import RUNTIME_ONLY_OPERATOR
from onnxdoctor.model import schemas
from onnxdoctor.model.schemas import Schema
from onnxdoctor.support.wording import did_you_mean

# The shape functions were written against these opsets. A later version of an operator may allow
# what they would call a fault, so it is left to onnx's own inference.
REVIEWED = {"": 29, schemas.ML: 5}

# Deprecated, and refused by onnxruntime as well as by onnx's checker.
_REMOVED = {"Upsample": "Resize", "Scatter": "ScatterElements"}
_SUCCESSORS = {
    "GroupNormalization": "its version 21, which takes a scale and a bias per channel",
    "TreeEnsembleClassifier": "TreeEnsemble, or import ai.onnx.ml at version 3",
    "TreeEnsembleRegressor": "TreeEnsemble, or import ai.onnx.ml at version 3",
}


class Definition(NamedTuple):
    """With no schema, the node cannot be checked, and `remark` is a fault or absent."""

    schema: Schema | None = None
    operator: Operator | None = None
    remark: Fault | None = None


def look_up(domain: str, name: str, opset: int) -> Definition:
    if not name:
        return Definition(remark=Fault(UNKNOWN_OPERATOR, "the node has no op_type", "set it"))
    operator = registry.find(domain, name, opset)
    if schema := schemas.standard(domain, name, opset):
        if schema.since > REVIEWED.get(domain, schema.since) and operator and operator.is_builtin:
            operator = None
        return Definition(schema, operator, _deprecation(schema) if schema.deprecated else None)
    if schema := schemas.runtime(domain, name, opset):
        if schema.deprecated:
            return Definition(remark=_deprecation(schema))
        return Definition(schema, operator, None if domain else _runtime_only(name, opset))
    latest = schemas.latest_opsets().get(domain)
    if operator and not schemas.history(domain, name):
        return Definition(operator.schema(domain, name), operator)
    if latest is None or not 0 < opset <= latest:  # the import itself is reported
        return Definition()
    return Definition(remark=_unknown(domain, name, opset))


def _deprecation(schema: Schema) -> Fault:
    if schema.name in _SUCCESSORS:
        return Fault(
            DEPRECATED_OPERATOR,
            f"{schema.name} is deprecated at version {schema.since}, and onnx's checker refuses it",
            f"use {_SUCCESSORS[schema.name]}",
        )
    return Fault(
        REMOVED_OPERATOR,
        f"{schema.name} was removed in opset {schema.since}",
        f"use {_REMOVED.get(schema.name, 'standard operators')} instead",
        detail=_REMOVED.get(schema.name),
    )


def _runtime_only(name: str, opset: int) -> Fault:
    later = schemas.history("", name)
    return Fault(
        RUNTIME_ONLY_OPERATOR,
        f"{name} is onnxruntime's own, not part of ONNX" + (f" at opset {opset}" if later else ""),
        f"it is standard from opset {later[0].since} on"
        if later
        else "for any other runtime, export the model without onnxruntime's fusions",
    )


def _unknown(domain: str, name: str, opset: int) -> Fault:
    if versions := schemas.history(domain, name):
        return Fault(
            OPERATOR_TOO_NEW,
            f"{name} exists from opset {versions[0].since} on, but the model imports {opset}",
            f"export at opset {versions[0].since} or later, "
            "or convert with `onnx.version_converter`",
        )
    known = schemas.standard_names()
    home = known.get(name)
    if home is None and schemas.runtime(schemas.MICROSOFT, name, 1):
        home = schemas.MICROSOFT
    if home is not None:
        remedy = f"it belongs to the domain `{home or 'ai.onnx'}`: set the node's `domain`"
    else:
        own = f"a custom operator needs a domain of its own{did_you_mean(name, known)}"
        remedy = leftovers.advice(name) or own
    return Fault(UNKNOWN_OPERATOR, f"`{domain or 'ai.onnx'}` has no operator `{name}`", remedy)
