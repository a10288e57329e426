"""The facts that a model starts from: its declared inputs, their defaults, and the user's pins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from onnxdoctor.core.diagnostics import Operand
from onnxdoctor.core.settings import Settings
from onnxdoctor.inference.claims import contradiction
from onnxdoctor.inference.describe import describe, show_all, spans
from onnxdoctor.inference.facts import Fact, Tensor, complete
from onnxdoctor.inference.protos import from_tensor, from_type
from onnxdoctor.inference.rules.shapes.pinned_shape import PINNED_SHAPE
from onnxdoctor.inference.rules.types.initializer_mismatch import INITIALIZER_MISMATCH
from onnxdoctor.inference.symbols import is_placeholder
from onnxdoctor.inference.values import Value
from onnxdoctor.inference.walk import Walk
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model
from onnxdoctor.model.onnx_api import pb

OVERRIDABLE_SINCE_IR = 4


@dataclass(frozen=True)
class Pins:
    """Sizes that the user has fixed."""

    dims: Mapping[str, int] = field(default_factory=dict)
    shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    scalars: Mapping[str, int] = field(default_factory=dict)  # the one element of an input

    @staticmethod
    def of(settings: Settings) -> Pins:
        return Pins(settings.dims, settings.input_shapes)

    def labels(self, model: Model) -> dict[str, int]:
        """`dims`, and the labels that `shapes` fix along the way."""
        found = {}
        for declared in model.proto.graph.input if self.shapes else ():
            dims, shape = declared.type.tensor_type.shape.dim, self.shapes.get(declared.name, ())
            for dim, size in zip(dims, shape, strict=False) if len(dims) == len(shape) else ():
                if dim.dim_param and not is_placeholder(dim.dim_param):
                    found[dim.dim_param] = size
        return found | dict(self.dims)


def input_values(walk: Walk, pins: Pins, *, use_defaults: bool) -> tuple[list[Value], list[Value]]:
    """One value per input, and those among them that rest on a default."""
    model = walk.model
    defaults = model.main.stored
    values, assumed = [], []
    for declared in model.proto.graph.input:
        name = declared.name
        fact = from_type(declared.type, partial(walk.symbols.of_input, name))
        value = Value(name, _pinned(walk, name, fact, pins), "input", from_data=True)
        if name in defaults:
            default = _default(walk, declared, defaults[name])
            if default is None:
                value = Value(name, Tensor(), "input")
            elif model.proto.ir_version < OVERRIDABLE_SINCE_IR:
                value = Value(name, default, "initializer")
            elif use_defaults and name not in pins.shapes and complete(default, fact) != fact:
                assumed.append(value := Value(name, default, "input's default"))
        walk.symbols.name_unknowns(value, model.main, "the model does not declare its shape")
        values.append(value)
    return values, assumed


def _pinned(walk: Walk, name: str, fact: Fact, pins: Pins) -> Fact:
    if name in pins.scalars and isinstance(fact, Tensor) and fact.shape in ((), (1,)):
        return fact._replace(elements=(pins.scalars[name],))
    if name not in pins.shapes:
        return fact
    pinned = Tensor(None, tuple(pins.shapes[name]))
    if (axes := contradiction(fact, pinned)) is None:
        return complete(pinned, fact)
    cure = "pin a shape that fits, or export the model with those axes dynamic"
    if isinstance(fact, Tensor) and any(fact.dims[axis : axis + 1] == (1,) for axis in axes):
        cure += ". PyTorch fixes an axis whose example has the size 1, so use an example of 2"
    walk.report(
        Finding(
            PINNED_SHAPE,
            f"`{name}` is pinned to {show_all(pinned.dims)}, which does not fit {describe(fact)}",
            cure,
            walk.model.main,
            name,
        )
    )
    return fact


def _default(
    walk: Walk, declared: pb.ValueInfoProto, tensor: pb.TensorProto | pb.SparseTensorProto
) -> Fact | None:
    """None if it contradicts the input."""
    name, wanted, held = declared.name, from_type(declared.type), from_tensor(tensor, walk.model)
    axes = contradiction(wanted, held)
    if axes is None:
        return held
    walk.report(
        Finding(
            INITIALIZER_MISMATCH,
            f"the input `{name}` is {describe(wanted)}, but its initializer is {describe(held)}",
            "make the two agree, or remove the input to make the initializer a constant",
            walk.model.main,
            name,
            operands=(
                Operand("declared", name, describe(wanted), "input", spans(wanted, axes)),
                Operand("stored", name, describe(held), "initializer", spans(held, axes)),
            ),
        )
    )
    return None
