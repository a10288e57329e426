"""Changes that make new cases of a case. What they give may be invalid: `settled` tells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from onnxdoctor.core.rule import ERROR
from onnxdoctor.model import dtypes, schemas
from onnxdoctor.model.arrays import numpy_dtype
from scripts.targets.case import Case

OLDEST_OPSET = 7
TYPES = [
    "float32",
    "float16",
    "float64",
    "bfloat16",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "bool",
    "string",
    "complex64",
    "float8_e4m3fn",
    "int4",
]
_CODES = [dtypes.BY_NAME[name].code for name in TYPES]
_CHOICES: dict[str, list[Any]] = {
    "to": _CODES,
    "dtype": _CODES,
    "output_dtype": _CODES,
    "output_datatype": _CODES,
    "stash_type": [1, 10, 11, 16],
    "auto_pad": ["SAME_UPPER", "SAME_LOWER", "VALID"],
    "direction": ["reverse", "bidirectional", "LEFT", "RIGHT"],
    "clip": [0.0, 2.0],
    "p": [1, 2, 3],
    "size": [2, 3],
    "alpha": [0.0, -1.0],
    "beta": [0.0, -1.0],
    "mode": [
        "nearest",
        "linear",
        "cubic",
        "bilinear",
        "bicubic",
        "constant",
        "reflect",
        "edge",
        "wrap",
        "DCR",
        "CRD",
        "avg",
        "max",
    ],
    "padding_mode": ["border", "reflection"],
    "nearest_mode": ["round_prefer_ceil", "floor", "ceil"],
    "keep_aspect_ratio_policy": ["not_larger", "not_smaller"],
    "coordinate_transformation_mode": [
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_half_pixel_for_nn",
        "output_half_pixel",
    ],
    "reduction": ["none", "add", "mul", "max", "min", "sum", "mean"],
    "approximate": ["tanh"],
    "axis": [0, 1, -1],
}


def small_feeds(case: Case) -> list[str]:
    return [n for n, v in case.feeds.items() if isinstance(v, np.ndarray) and v.size <= 4096]


def with_constants(case: Case, *, keep: int = 1) -> Case:
    """All inputs but the first `keep` as initializers, as exporters write them."""
    model, names = case.model, set(small_feeds(case)) - set(list(case.feeds)[:keep])
    model.ir_version = max(model.ir_version, 4)
    for declared in list(model.graph.input):
        if declared.name in names and declared.type.HasField("tensor_type"):
            model.graph.input.remove(declared)
            array = case.feeds[declared.name]
            model.graph.initializer.append(numpy_helper.from_array(array, declared.name))
    left = {declared.name for declared in model.graph.input}
    return case.changed("constants", model, {n: v for n, v in case.feeds.items() if n in left})


def with_dynamic_sizes(case: Case) -> Case:
    model = case.model
    for declared in model.graph.input[:1]:
        for axis, dim in enumerate(declared.type.tensor_type.shape.dim):
            dim.dim_param = f"size{axis}"
    return case.changed("dynamic", model)


def at_opset(case: Case, opset: int) -> Case:
    model = case.model
    for entry in model.opset_import:
        if entry.domain == model.graph.node[0].domain:
            entry.version = opset
    return case.changed(f"opset={opset}", model)


def schema_of(model: onnx.ModelProto) -> schemas.Schema | None:
    """Of its first node."""
    node = model.graph.node[0]
    opset = next(entry.version for entry in model.opset_import if entry.domain == node.domain)
    key = (node.domain, node.op_type, opset)
    return schemas.standard(*key) or schemas.runtime(*key)


def in_other_types(case: Case, types: Sequence[str] = TYPES) -> Iterator[Case]:
    """Of a case with one node: each type variable of its inputs in each type that it allows."""
    model = case.model
    schema, bound = schema_of(model), dict[schemas.Parameter, list[str]]()
    for index, name in enumerate(model.graph.node[0].input if schema else ()):
        parameter = schema.input(index)
        first = next((p for p in bound if p.variable == parameter.variable), parameter)
        bound.setdefault(first, []).append(name)
    for parameter, names in bound.items():
        for dtype in types:
            if {dtype, f"sequence<{dtype}>"} & parameter.types and len(parameter.types) > 1:
                yield _retyped(case, names, dtype, f"{parameter.variable}={dtype}")


def in_other_floats(case: Case) -> Iterator[Case]:
    """Of a case with one node, if its floats may differ in type: all of them changed together."""
    schema = schema_of(case.model)
    if schema and len({p.variable for p in schema.inputs if "float16" in p.types}) > 1:
        yield from (with_floats_as(case, dtype) for dtype in ("float16", "bfloat16", "float64"))


def _converted(value: Any, dtype: str) -> Any:
    if not isinstance(value, np.ndarray):
        return value and [_converted(item, dtype) for item in value]
    if dtype == "string":
        return np.full(value.shape, "1", object)
    if value.dtype == object:
        value = np.ones(value.shape)
    if "int" in dtype and "float" in value.dtype.name:  # a zero could be a divisor
        value = np.nan_to_num(value.astype(float)).clip(-6, 6).round().__abs__() + 1
    return np.asarray(np.asarray(value).astype(np.float64).astype(numpy_dtype(dtype)))


def _retyped(case: Case, names: list[str], dtype: str, how: str) -> Case:
    model = case.model
    for declared in model.graph.input:
        kind = declared.type
        while (field := kind.WhichOneof("value")) in ("sequence_type", "optional_type"):
            kind = getattr(kind, field).elem_type
        if declared.name in names and kind.HasField("tensor_type"):
            kind.tensor_type.elem_type = dtypes.BY_NAME[dtype].code
    for tensor in model.graph.initializer:
        if tensor.name in names:
            _retype_tensor(tensor, dtype)
    feeds = {n: _converted(v, dtype) if n in names else v for n, v in case.feeds.items()}
    return case.changed(how, model, feeds)


def _retype_tensor(tensor: onnx.TensorProto, dtype: str) -> None:
    array = _converted(numpy_helper.to_array(tensor), dtype)
    tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))


def with_floats_as(case: Case, dtype: str) -> Case:
    """A whole model, with its float32 inputs, weights, constants and casts in another type."""
    old, model = onnx.TensorProto.FLOAT, case.model
    names = [v.name for v in model.graph.input if v.type.tensor_type.elem_type == old]
    names += [tensor.name for tensor in model.graph.initializer if tensor.data_type == old]
    case = _retyped(case, names, dtype, dtype)
    model = case.model
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.t.data_type == old:
                _retype_tensor(attribute.t, dtype)
            elif (attribute.name, attribute.i) == ("to", old):
                attribute.i = dtypes.BY_NAME[dtype].code
    return Case(case.name, model.SerializeToString(), case.feeds)


def with_other_attributes(case: Case) -> Iterator[Case]:
    """Of a case with one node: each attribute left out, and with other values."""
    model = case.model
    schema, node = schema_of(model), model.graph.node[0]
    given = {a.name: helper.get_attribute_value(a) for a in node.attribute}
    first = next(iter(case.feeds.values()), None)
    spatial = max(getattr(first, "ndim", 0) - 2, 0)
    choices = _CHOICES | {
        "dilations": [[1] * spatial, [2] * spatial],
        "strides": [[2] * spatial],
        "pads": [[1] * 2 * spatial, [5] * 2 * spatial],
    }
    for name, attribute in schema.attributes.items() if schema else ():
        is_flag = attribute.type == onnx.AttributeProto.INT and schema.defaults.get(name) in (0, 1)
        is_flag &= not name.endswith(("size", "spatial"))  # these need other shapes too
        left_out = [None] if name in given else []
        for value in left_out + choices.get(name, [0, 1] if is_flag else []):
            if value != [] and value != given.get(name):
                yield _with_attribute(case, name, value)


def _with_attribute(case: Case, name: str, value: Any) -> Case:
    model = case.model
    node = model.graph.node[0]
    gone = {name, {"auto_pad": "pads", "pads": "auto_pad"}.get(name)}
    kept = [attribute for attribute in node.attribute if attribute.name not in gone]
    del node.attribute[:]
    node.attribute.extend(kept + ([] if value is None else [helper.make_attribute(name, value)]))
    return case.changed(f"{name}={value}", model)


def settled(case: Case) -> Case | None:
    """With its outputs declared anew and the lowest IR version, unless inference finds a fault."""
    model = case.model
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")
    bare = Case(case.name, model.SerializeToString(), case.feeds)
    analysis = bare.analysed()
    # With its inputs as constants, a fault in their values shows too.
    for examined in (analysis, with_constants(bare, keep=0).analysed()):
        if any(finding.rule.severity is ERROR for finding in examined.findings):
            return None
    for output in model.graph.output:
        output.type.CopyFrom(analysis.declaration(analysis.model.main, output.name))
    facts = [value.fact for value in analysis.values(analysis.model.main).values()]
    used = {getattr(fact, "dtype", None) or "float32" for fact in facts}
    floor = 8 if model.functions or "optional" in str(model.graph.input).lower() else 7
    model.ir_version = max([floor, *(dtypes.BY_NAME[name].since_ir for name in used)])
    return Case(case.name, model.SerializeToString(), case.feeds)
