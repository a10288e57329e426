"""An onnxruntime session that keeps the types which its Python API drops or cannot carry.

A "narrow" type is an element type that numpy lacks, such as bfloat16, float8 or int4.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from onnxdoctor.core.target_names import CPU
from onnxdoctor.core.valuetypes import MapType, OptionalType, SequenceType, TensorType, ValueType
from onnxdoctor.model import dtypes
from onnxdoctor.model.arrays import Array, dtype_of, from_array, is_narrow, numpy_dtype, to_array
from onnxdoctor.model.ort_api import onnxruntime
from onnxdoctor.model.ort_format import is_ort_format
from onnxdoctor.model.release_table import Release
from onnxdoctor.runtime.backend import Session
from onnxdoctor.runtime.values import Value, from_native, to_native
from onnxdoctor.runtime.worker.messages import NodeTime, Portable
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.files import scratch_folder
from onnxdoctor.support.wording import quoted

_LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
_FATAL_ONLY = 4
_FEEDS_ANY_TYPE = Release(1, 21)  # before it, Python can feed only the types that numpy has


class OrtSession(Session):
    def __init__(self, model: Portable, chosen: Mapping[str, Any]) -> None:
        self._model, self._chosen = model, chosen
        self._session = _session(model, chosen)
        self._feeds_any_type = Release.parse(onnxruntime().__version__) >= _FEEDS_ANY_TYPE
        self._types = {output.name: _parse(output.type) for output in self._session.get_outputs()}
        self._narrow = {
            name: kind.dtype
            for name, kind in self._types.items()
            if isinstance(kind, TensorType) and kind.dtype and is_narrow(kind.dtype)
        }

    def run(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        if not self._feeds_any_type and (narrow := _narrow_among(feeds)):
            wide = OrtSession(_with_wide_inputs(self._model, narrow), self._chosen)
            plain_feeds = {name: value for name, value in feeds.items() if name not in narrow}
            return wide.run(
                plain_feeds | {_wide(n): v.astype(np.float32) for n, v in narrow.items()}
            )
        fed = {name: _feed(value) for name, value in feeds.items()}
        plain = [name for name in self._types if name not in self._narrow]
        found = dict(zip(plain, self._session.run(plain, fed), strict=True)) if plain else {}
        found |= self._run_narrow(fed) if self._narrow else {}
        return {name: from_native(found[name], kind) for name, kind in self._types.items()}

    def _run_narrow(self, fed: dict[str, Any]) -> dict[str, Array]:
        """Computes the narrow outputs, which `InferenceSession.run` cannot return.

        `run_with_ort_values` can return them, but it takes only numeric tensors. With any other
        input, a copy of the model casts these outputs to float32.
        """
        ort_value, narrow = onnxruntime().OrtValue, self._narrow
        arrays = {n: v for n, v in fed.items() if isinstance(v, np.ndarray) and v.dtype != object}
        wrapped = fed | {name: ort_value.ortvalue_from_numpy(v) for name, v in arrays.items()}
        if all(isinstance(value, ort_value) for value in wrapped.values()):
            results = self._session.run_with_ort_values(list(narrow), wrapped)
            return {n: _unpack(r, narrow[n]) for n, r in zip(narrow, results, strict=True)}
        model, names = _with_wide_copies(self._model, list(narrow))
        results = _session(model, self._chosen).run(names, fed)
        return {n: r.astype(numpy_dtype(narrow[n])) for n, r in zip(narrow, results, strict=True)}

    def time_nodes(self, feeds: Mapping[str, Value], runs: int) -> list[NodeTime]:
        from onnxdoctor.runtime.backends.onnxruntime.profile import node_times

        with scratch_folder() as folder:
            del self._session  # so that only one copy of the weights is in memory
            opened = partial(_session, self._model, self._chosen, folder / "profile")
            graph = folder / "optimised.onnx"
            try:
                self._session = opened(graph)
            except Exception:  # noqa: BLE001 - a graph that a provider compiles cannot be saved
                self._session = opened()
            for _ in range(1 + runs):
                self.run(feeds)
            return node_times(Path(self._session.end_profiling()), graph)


def _session(
    model: Portable,
    chosen: Mapping[str, Any],
    profile: Path | None = None,
    optimised: Path | None = None,
) -> Any:
    runtime = onnxruntime()
    runtime.set_default_logger_severity(_FATAL_ONLY)
    provider = chosen["provider"]
    available = runtime.get_available_providers()
    if provider not in available:
        conflict = _conflicting_builds()
        raise DoctorError(
            f"this onnxruntime has no `{provider}`; it has {quoted(available)}{conflict}"
        )
    options = runtime.SessionOptions()
    # Idle threads would spin after each run, on the cores that another session needs then.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level, options.intra_op_num_threads = _FATAL_ONLY, chosen["threads"]
    level = getattr(runtime.GraphOptimizationLevel, _LEVELS[chosen["optimization"]])
    options.graph_optimization_level = level
    if model.folder is not None and model.path is None:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, os.fsencode(model.folder))
    if model.path and is_ort_format(Path(model.path)):  # onnxruntime would go by the extension
        options.add_session_config_entry("session.load_model_format", "ORT")
    if profile is not None:
        options.enable_profiling, options.profile_file_prefix = True, str(profile)
    if optimised is not None:
        options.optimized_model_filepath = str(optimised)
        key = "session.optimized_model_external_initializers_file_name"  # past 2 GiB it needs this
        options.add_session_config_entry(key, "weights")
    for library in (path for path in chosen["custom_ops"] if path.suffix != ".py"):
        try:
            options.register_custom_ops_library(str(library))
        except Exception as error:  # noqa: BLE001 - its errors share no base class
            raise DoctorError(f"onnxruntime cannot load `{library}`: {error}") from None
    session = runtime.InferenceSession(
        model.path or model.content,
        options,
        list(dict.fromkeys((provider, CPU))),
        disabled_optimizers=set(chosen["disabled_passes"]),
        enable_fallback=0,
    )
    if provider not in session.get_providers():
        raise DoctorError(f"`{provider}` is installed, but could not start")
    return session


def write_graph(ort_file: Path, graph: Path) -> None:
    """Writes what an `.ort` file holds as an ONNX model."""
    runtime = onnxruntime()
    options = runtime.SessionOptions()
    options.log_severity_level, options.optimized_model_filepath = _FATAL_ONLY, str(graph)
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.load_model_format", "ORT")
    runtime.InferenceSession(str(ort_file), options, [CPU])


def _conflicting_builds() -> str:
    """Returns advice if several builds of onnxruntime are installed, and otherwise "".

    All builds install into the same folder, so the last one overwrites the others.
    """
    from importlib.metadata import packages_distributions

    builds = sorted({*packages_distributions().get("onnxruntime", ())})
    if len(builds) < 2:
        return ""
    wanted = next(name for name in builds if name != "onnxruntime")
    return (
        f". {quoted(builds)} are both installed, and one has overwritten the other: "
        f"run `pip uninstall {' '.join(builds)}`, and then `pip install {wanted}`"
    )


def _parse(spelled: str) -> ValueType | None:
    """Parses a type as onnxruntime spells it, such as `seq(map(int64,tensor(float)))`."""
    kind, _, inner = spelled.removesuffix(")").partition("(")
    match kind:
        case "seq":
            return SequenceType(_parse(inner))
        case "optional":
            return OptionalType(_parse(inner))
        case "map":
            key, _, value = inner.partition(",")
            return MapType(dtypes.BY_SPELLING[key].name, _parse(value.strip()))
    dtype = dtypes.BY_SPELLING.get(inner or kind)
    return TensorType(dtype.name) if dtype else None


def _feed(value: Value) -> Any:
    data = to_native(value)
    if not isinstance(data, np.ndarray) or not is_narrow(dtype_of(data)):
        return data

    packed = from_array(data)
    fed = onnxruntime().OrtValue.ortvalue_from_shape_and_type(list(data.shape), packed.data_type)
    if raw := packed.raw_data:
        ctypes.memmove(fed.data_ptr(), raw, len(raw))
    return fed


def _narrow_among(feeds: Mapping[str, Value]) -> dict[str, Array]:
    return {n: v for n, v in feeds.items() if isinstance(v, np.ndarray) and is_narrow(dtype_of(v))}


def _wide(name: str) -> str:
    return f"{name} as float32"


def _with_wide_inputs(model: Portable, narrow: Mapping[str, Array]) -> Portable:
    """Returns a copy of the model that takes these narrow inputs as float32 and casts them back.

    Nothing is lost, since float32 holds every narrow value exactly.
    """
    from onnxdoctor.model.onnx_api import pb

    proto = pb.ModelProto.FromString(model.content)
    for declared in (declared for declared in proto.graph.input if declared.name in narrow):
        kind = declared.type.tensor_type
        cast = pb.NodeProto(op_type="Cast", input=[_wide(declared.name)], output=[declared.name])
        cast.attribute.add(name="to", type=pb.AttributeProto.INT, i=kind.elem_type)
        # By default a Cast to float8 would clip an infinity.
        if dtype_of(narrow[declared.name]).startswith("float8"):
            cast.attribute.add(name="saturate", type=pb.AttributeProto.INT, i=0)
        proto.graph.node.insert(0, cast)
        declared.name, kind.elem_type = cast.input[0], pb.TensorProto.FLOAT
    return model._replace(content=proto.SerializeToString(), path=None)


def _with_wide_copies(model: Portable, names: list[str]) -> tuple[Portable, list[str]]:
    """Returns a copy of the model that also gives these narrow values as float32, and the names of
    the new outputs. Nothing is lost, since float32 holds every narrow value exactly."""
    from onnxdoctor.model.onnx_api import pb  # imported late, as most runs do not need protobuf

    addition = pb.ModelProto()
    for name in names:
        cast = addition.graph.node.add(op_type="Cast", input=[name], output=[_wide(name)])
        cast.attribute.add(name="to", type=pb.AttributeProto.INT, i=pb.TensorProto.FLOAT)
        addition.graph.output.add(name=cast.output[0])
    merged = model._replace(content=model.content + addition.SerializeToString(), path=None)
    return merged, [output.name for output in addition.graph.output]


def _unpack(result: Any, dtype: str) -> Array:
    from onnxdoctor.model.onnx_api import pb
    from onnxdoctor.model.tensors import needed_entries

    if 0 in result.shape():
        return np.zeros(result.shape(), numpy_dtype(dtype))
    tensor = pb.TensorProto(dims=result.shape(), data_type=dtypes.BY_NAME[dtype].code)
    size = needed_entries(tensor)  # onnxruntime 1.22 does not report a value's size in bytes
    tensor.raw_data = ctypes.string_at(result.data_ptr(), size)
    return to_array(tensor)
