"""Reads the inputs that the user gives, and checks them against the model's input types."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from onnxdoctor.core.valuetypes import OptionalType, SequenceType, TensorType, ValueType, clash
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.inputs import OVERRIDABLE_SINCE_IR
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import dtype_of, numpy_dtype, widened
from onnxdoctor.model.types import from_proto
from onnxdoctor.runtime.options import InputSource, ValueSource
from onnxdoctor.runtime.values import OptionalValue, SequenceValue, Value, tensors_in, type_of
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean, folded, plural, quoted, series


class Given(NamedTuple):
    values: dict[str, Value]
    notes: list[str]  # for the user, on values that were converted, renamed or ignored


def read_given(analysis: Analysis, source: InputSource) -> Given:
    if source.path is None and not source.named:
        return Given({}, [])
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
            kinds = ((n, {str(needed[m]) for m in ms}) for n, ms in folded(needed).items())
            takes = series(f"`{n}` {series(sorted(kind), 'or', 2)}" for n, kind in kinds) or "none"
            hint = did_you_mean(name, wanted)
            raise DoctorError(f"the model has no input `{name}`{hint or '.'} It takes {takes}")

    values: dict[str, Value] = {}
    notes: list[str] = []
    if source.path is not None:
        is_single = isinstance(source.path, Path) and source.path.suffix.lower() in (".npy", ".pb")
        values = files.load(source.path, needed if is_single else wanted, "input")
        if needed and not values:
            raise DoctorError(f"`{source.path}` holds no inputs")
        missing = [
            n
            for n in needed
            if n not in values and not any(t.startswith(f"{n}=") for t in source.named)
        ]
        values = by_name(values, wanted, missing, source.path, notes)
    for text in source.named:
        # Both the input's name and its value may contain `=`, so the longest known name wins.
        name = max((n for n in wanted if text.startswith(f"{n}=")), key=len, default=None)
        name = text.partition("=")[0] if name is None else name
        require_known(name)
        values[name] = files.load_one(text[len(name) + 1 :], name, wanted[name])
    for name, value in values.items():
        try:
            require_known(name)
            values[name] = _fitted(name, value, wanted[name], notes)
        except DoctorError as error:
            if any(text.startswith(f"{name}=") for text in source.named):
                raise
            raise DoctorError(f"in `{source.path}`: {error}") from None
    return Given(values, notes)


def by_name(
    values: dict[str, Value],
    known: Collection[str],
    missing: Sequence[str],
    path: ValueSource,
    notes: list[str],
) -> dict[str, Value]:
    """Matches a file's values to the model's names, and says in `notes` what it did.

    A single unnamed array (`arr_0`) is taken for the single `missing` name. Values with unknown
    names are dropped if some are `known` and none is missing. Otherwise they are kept, since they
    may be misspellings that the caller should report.
    """
    others = [name for name in values if name not in known]
    unnamed = [name for name in others if re.fullmatch(r"arr_\d+", name)]
    if len(unnamed) == len(missing) == 1:
        notes.append(f"the array with no name in `{path}` is taken for `{missing[0]}`")
        values = {missing[0] if name in unnamed else name: value for name, value in values.items()}
        others, missing = [name for name in others if name not in unnamed], []
    elif unnamed and missing:
        saved, held = f"np.savez(file, {missing[0]}=array)", f"{{{missing[0]!r}: array}}"
        raise DoctorError(
            f"`{path}` has {plural(len(unnamed), 'array')} with no name, for {quoted(missing)}; "
            f"name them, as in {saved if isinstance(path, Path) else held}"
        )
    if not others or missing or len(others) == len(values):
        return values
    notes.append(f"{quoted(others)} in `{path}` {'is' if len(others) == 1 else 'are'} not used")
    return {name: value for name, value in values.items() if name not in others}


def narrowed(value: Value, wanted: ValueType | None) -> Value:
    """Rounds a float64 tensor to the narrower float type that is `wanted`, unless it overflows.

    numpy makes float64 by default, so users often save it by accident.
    """
    dtype = wanted.dtype if isinstance(wanted, TensorType) else None
    if (
        not isinstance(value, np.ndarray)
        or value.dtype != np.float64
        or dtype not in ("float32", "float16", "bfloat16")
    ):
        return value
    with np.errstate(all="ignore"):
        rounded = value.astype(numpy_dtype(dtype))
    return rounded if np.array_equal(np.isfinite(widened(rounded)), np.isfinite(value)) else value


def converted(value: Value, wanted: ValueType | None) -> Value:
    """Casts a tensor to the `wanted` element type, or returns it as it is if that would be lossy.

    Rounding from one float type to another is allowed, as the caller of a float16 model does it
    too.
    """
    if not isinstance(value, np.ndarray) or not isinstance(wanted, TensorType):
        return value
    kinds = {dtype_of(value), wanted.dtype}
    if len(kinds) == 1 or wanted.dtype is None or "string" in kinds:
        return value
    with np.errstate(all="ignore"):
        cast = value.astype(numpy_dtype(wanted.dtype))
    return cast if kinds <= dtypes.FLOATS or np.array_equal(cast, value) else value


def _fitted(name: str, value: Value, wanted: ValueType | None, notes: list[str]) -> Value:
    if (rounded := narrowed(value, wanted)) is not value:
        notes.append(
            f"`{name}` was given as float64, and is rounded to "
            f"{dtype_of(next(tensors_in(rounded)))}"
        )
        value = rounded
    is_whole = isinstance(value, np.ndarray) and value.dtype.kind in "iu"
    if is_whole and "int" in (getattr(wanted, "dtype", None) or ""):
        given, value = value, converted(value, wanted)
        if value is not given:
            notes.append(f"`{name}` was given as {type_of(given)}, and is read as {type_of(value)}")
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
