"""Checks the outputs of a run against their declared types and their inferred types."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from onnxdoctor.core.valuetypes import OptionalType, TensorType, ValueType
from onnxdoctor.examination.rules.runtime.output_shape import OUTPUT_SHAPE
from onnxdoctor.examination.rules.runtime.output_type import OUTPUT_TYPE
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.blame import holder_before
from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.rules.portability.loose_annotation import LOOSE_ANNOTATION
from onnxdoctor.inference.rules.types.declared_type import DECLARED_TYPE
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import is_float
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.types import from_proto
from onnxdoctor.runtime.inputs.choose import Inputs
from onnxdoctor.runtime.inputs.given import misfit
from onnxdoctor.runtime.values import OptionalValue, Value, tensors_in, type_of
from onnxdoctor.symbolic import Dim, evaluate, parse


def find(subject: Subject, inputs: Inputs, outputs: Mapping[str, Value]) -> Iterator[Finding]:
    analysis, main, roles = subject.analysis, subject.model.main, subject.roles
    # After its first step, a merged decoder returns empty cross-attention caches, since the caller
    # keeps those of the first step.
    kept = roles.cross_caches.values() if roles.cache_switch else ()
    for entry in analysis.model.proto.graph.output:
        name, value, declared = entry.name, outputs[entry.name], from_proto(entry.type)
        if name in kept and not getattr(value, "size", 1):
            continue
        inferred = _inferred(analysis, name, inputs) if not inputs.sizes.clashes else None
        rule, cure = OUTPUT_SHAPE, "correct the declaration, or the node that makes it"
        if aspect := _misfit(value, declared):
            claim = f"is declared {declared}"
            if aspect != "shape" or _is_binding(analysis, name, declared, inputs):
                rule = OUTPUT_TYPE
        elif not inputs.sizes.clashes and (wrong := _wrong_label(value, declared, inputs)):
            claim, cure = (
                f"is declared {declared}, and {wrong[1]}",
                _label_cure(analysis, name, wrong[0]),
            )
        elif _misfit(value, inferred):
            claim = f"by inference it is {inferred}"
        else:
            continue
        if _misfit(value, inferred):
            cure = "the backend and onnxdoctor disagree; see what the other `--backend` gives"
        message = f"the output `{name}` is {type_of(value)}, but {claim}"
        yield Finding(rule, message, cure, main.producers.get(name, main), name)


def _is_binding(analysis: Analysis, name: str, declared: ValueType | None, inputs: Inputs) -> bool:
    """Whether a mismatch with the declared shape proves the declaration wrong.

    It may not: the declaration may hold for the inputs that the model is meant for, and generated
    inputs may be unlike those.
    """
    verdicts = {finding.rule for finding in analysis.findings if finding.value == name}
    is_tested = not _may_shape_outputs(analysis, inputs) and LOOSE_ANNOTATION not in verdicts
    return isinstance(declared, TensorType) and (is_tested or DECLARED_TYPE in verdicts)


def _may_shape_outputs(analysis: Analysis, inputs: Inputs) -> bool:
    """Whether the choices made in generating the inputs could have affected an output's shape.

    Generated floats of a fixed shape cannot, unless the model has an operator such as NonZero.
    """
    tensors = [tensor for name in inputs.generated for tensor in tensors_in(inputs.values[name])]
    counts = any(traits_of(node).sized_by_values for node in analysis.model.nodes)
    return bool(tensors) and bool(inputs.sizes.values or counts or not all(map(is_float, tensors)))


def _misfit(value: Value, wanted: ValueType | None) -> str | None:
    """Returns what contradicts the `wanted` type: the kind, the dtype, the shape, or None.

    A filled optional and its content count as the same, since runtimes return either for the other.
    """
    if isinstance(value, OptionalValue) and value.item is not None:
        value = value.item
    if isinstance(wanted, OptionalType) and not isinstance(value, OptionalValue):
        wanted = wanted.elem
    return misfit(value, wanted)


def _wrong_label(
    value: Value, declared: ValueType | None, inputs: Inputs
) -> tuple[str, str] | None:
    if isinstance(value, np.ndarray) and isinstance(declared, TensorType):
        for label, size in zip(declared.shape or (), value.shape, strict=False):
            is_formula = isinstance(label, str) and not label.strip().isdigit()
            stated = parse(str(label), inputs.sizes.values) if is_formula else None
            if stated not in (None, size):
                return str(label), f"`{label}` is {stated}"
    return None


def _label_cure(analysis: Analysis, name: str, label: str) -> str:
    value = analysis.proven.value(analysis.model.main, name)
    if value and (holder := holder_before(value, [label])):
        return (
            f"`{label}` is lost in {holder.node.label}, to {holder.what}: "
            "read it from a shape there"
        )
    return (
        f"if the output should follow `{label}`, `infer --why` shows where it "
        "stops; if not, rename the axis"
    )


def _inferred(analysis: Analysis, name: str, inputs: Inputs) -> ValueType | None:
    """Returns an output's type at this run's sizes, inferred without trusting declared types or the
    inputs' defaults."""

    def size(dim: Dim) -> int | None:
        with suppress(KeyError, ZeroDivisionError):
            return evaluate(dim, inputs.sizes.values)
        return None

    value = analysis.proven.value(analysis.model.main, name)
    if value is None:
        return None
    if isinstance(value.fact, Tensor) and value.fact.shape is not None:
        return TensorType(value.fact.dtype, tuple(map(size, value.fact.shape)))
    return public_type(value.fact)
