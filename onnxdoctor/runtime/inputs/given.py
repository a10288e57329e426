"""The inputs that the user gives, checked against what the model wants."""

from __future__ import annotations

from onnxdoctor.core.valuetypes import OptionalType, SequenceType, ValueType, clash
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.inputs import OVERRIDABLE_SINCE_IR
from onnxdoctor.model.types import from_proto
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.runtime.values import OptionalValue, SequenceValue, Value, type_of
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean, series


def read_given(analysis: Analysis, source: InputSource) -> dict[str, Value]:
    if source.path is None and not source.named:
        return {}
    from onnxdoctor.runtime.storage import files

    model = analysis.model
    needed = {
        n: public_type(v.fact)
        for n in model.main.required_inputs
        if (v := analysis.value(model.main, n))
    }
    wanted = dict(needed)
    if model.proto.ir_version >= OVERRIDABLE_SINCE_IR:
        others = (entry for entry in model.proto.graph.input if entry.name not in needed)
        wanted |= {entry.name: from_proto(entry.type) for entry in others}

    def require_known(name: str) -> None:
        if name not in wanted:
            takes = series(f"`{known}` {kind}" for known, kind in needed.items()) or "none"
            hint = did_you_mean(name, wanted)
            raise DoctorError(f"the model has no input `{name}`{hint or '.'} It takes {takes}")

    values: dict[str, Value] = {}
    if source.path is not None:
        is_single = source.path.suffix.lower() in (".npy", ".pb")
        values = files.load(source.path, needed if is_single else wanted, "input")
        if needed and not values:
            raise DoctorError(f"`{source.path}` holds no inputs")
    for text in source.named:
        # Either side may have a `=` of its own.
        name = max((n for n in wanted if text.startswith(f"{n}=")), key=len, default=None)
        name = text.partition("=")[0] if name is None else name
        require_known(name)
        values[name] = files.load_one(text[len(name) + 1 :], name, wanted[name])
    for name, value in values.items():
        require_known(name)
        values[name] = _fitted(name, value, wanted[name])
    return values


def _fitted(name: str, value: Value, wanted: ValueType | None) -> Value:
    if isinstance(wanted, OptionalType) and not isinstance(value, OptionalValue):
        value = OptionalValue(wanted.elem, value)
    if aspect := misfit(value, wanted):
        advice = (
            "; convert it first, since that could change its values" if aspect == "dtype" else ""
        )
        raise DoctorError(f"the model wants {wanted} for `{name}`, not {type_of(value)}{advice}")
    return value


def misfit(value: Value, wanted: ValueType | None) -> str | None:
    if isinstance(value, SequenceValue) and isinstance(wanted, SequenceType) and value.items:
        return next(filter(None, (misfit(item, wanted.elem) for item in value.items)), None)
    return clash(type_of(value), wanted)
