"""Holds the outputs of a run against what the model declares, and what inference says."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.facts import Tensor
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.inputs.choose import Inputs
from onnxdoctor.runtime.inputs.given import misfit
from onnxdoctor.runtime.protos import declared_type
from onnxdoctor.runtime.values import OptionalValue, Value, is_float, tensors_in, type_of
from onnxdoctor.symbolic import Dim, evaluate, parse
from onnxdoctor.valuetypes import OptionalType, TensorType, ValueType

_SHAPED_BY_FLOATS = {
    *("NonZero", "Unique", "Compress", "NonMaxSuppression", "Range", "Resize", "Upsample"),
    *("OneHot", "Cast", "If", "Loop"),
}


def find(analysis: Analysis, inputs: Inputs, outputs: Mapping[str, Value]) -> Iterator[Finding]:
    main = analysis.model.main
    for entry in analysis.model.proto.graph.output:
        name, value, declared = entry.name, outputs[entry.name], declared_type(entry.type)
        inferred = _inferred(analysis, name, inputs) if inputs.sizes.are_consistent else None
        rule, cure = "output-shape", "correct the declaration, or the node that makes it"
        if aspect := _misfit(value, declared):
            claim = f"is declared {declared}"
            if aspect != "shape" or _is_binding(analysis, name, declared, inputs):
                rule = "output-type"
        elif inputs.sizes.are_consistent and (wrong := _wrong_label(value, declared, inputs)):
            claim, cure = f"is declared {declared}, and {wrong}", "give the axis a name of its own"
        elif _misfit(value, inferred):
            claim = f"by inference it is {inferred}"
        else:
            continue
        if _misfit(value, inferred):
            cure = "the backend and onnxdoctor disagree; see what the other `--backend` gives"
        message = f"the output `{name}` is {type_of(value)}, but {claim}"
        yield Finding(message, cure, main.producers.get(name, main), name, rule=rule)


def _is_binding(analysis: Analysis, name: str, declared: ValueType | None, inputs: Inputs) -> bool:
    """A shape may be declared for the inputs that the model is meant for, and ours may not be."""
    verdicts = {finding.rule for finding in analysis.findings if finding.value == name}
    is_tested = not _is_shaped_by_us(analysis, inputs) and "loose-annotation" not in verdicts
    return isinstance(declared, TensorType) and (is_tested or "declared-type" in verdicts)


def _is_shaped_by_us(analysis: Analysis, inputs: Inputs) -> bool:
    """Generated floats of a fixed size decide no shape, but through a few operators."""
    tensors = [tensor for name in inputs.generated for tensor in tensors_in(inputs.values[name])]
    counts = any(node.op_type in _SHAPED_BY_FLOATS for node in analysis.model.nodes)
    return bool(tensors) and bool(inputs.sizes.values or counts or not all(map(is_float, tensors)))


def _misfit(value: Value, wanted: ValueType | None) -> str | None:
    """Runtimes pass a filled optional and its content for each other."""
    if isinstance(value, OptionalValue) and value.item is not None:
        value = value.item
    if isinstance(wanted, OptionalType) and not isinstance(value, OptionalValue):
        wanted = wanted.elem
    return misfit(value, wanted)


def _wrong_label(value: Value, declared: ValueType | None, inputs: Inputs) -> str | None:
    if isinstance(value, np.ndarray) and isinstance(declared, TensorType):
        for label, size in zip(declared.shape or (), value.shape, strict=False):
            stated = (
                parse(label.strip("`"), inputs.sizes.values) if isinstance(label, str) else None
            )
            if stated not in (None, size):
                return f"`{str(label).strip('`')}` is {stated}"
    return None


def _inferred(analysis: Analysis, name: str, inputs: Inputs) -> ValueType | None:
    """At the sizes of this run. It rests on no declaration and no default."""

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
