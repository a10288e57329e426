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
from onnxdoctor.runtime.values import OptionalValue, Value, type_of
from onnxdoctor.symbolic import Dim, evaluate, parse
from onnxdoctor.valuetypes import OptionalType, TensorType, ValueType


def find(analysis: Analysis, inputs: Inputs, outputs: Mapping[str, Value]) -> Iterator[Finding]:
    main = analysis.model.main
    judged = {
        f.value: f.rule
        for f in analysis.findings
        if f.rule in ("declared-type", "loose-annotation")
    }
    is_our_choice = inputs.steers_shapes or bool(inputs.generated and inputs.sizes.values)
    for entry in analysis.model.proto.graph.output:
        name, value, declared = entry.name, outputs[entry.name], declared_type(entry.type)
        at, said = main.producers.get(name, main), f"the output `{name}` is {type_of(value)}"
        if aspect := _misfit(value, declared):
            is_tensor = isinstance(value, np.ndarray) and isinstance(declared, TensorType)
            # A size may be declared for the inputs that the model is meant for, and no others.
            is_proven = aspect != "shape" or (
                is_tensor
                and (judged.get(name) == "declared-type" or not (name in judged or is_our_choice))
            )
            rule = "output-type" if is_proven else "output-shape"
            cure = "correct the declaration, or the node that makes it"
            yield Finding(f"{said}, but is declared {declared}", cure, at, name, rule=rule)
        elif not inputs.sizes.are_consistent:
            continue
        elif wrong := _wrong_label(value, declared, inputs):
            message = f"{said}, but is declared {declared}, and {wrong}"
            yield Finding(message, "give the axis a name of its own", at, name, rule="output-shape")
        elif (inferred := _inferred(analysis, name, inputs)) and _misfit(value, inferred):
            message = f"{said}, but by inference it is {inferred}"
            cure = "the backend and onnxdoctor disagree; see what the other `--backend` gives"
            yield Finding(message, cure, at, name, rule="output-shape")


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
