"""An OpenVINO session, forced to float32: by default it uses bfloat16 on a CPU that has it."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from onnxdoctor.model.arrays import as_tensor
from onnxdoctor.runtime.backend import Session
from onnxdoctor.runtime.values import Value
from onnxdoctor.runtime.worker.messages import NodeTime, Portable
from onnxdoctor.runtime.worker.portable import with_its_weights

_NARROW = ("bf16", "f8", "f4", "i4", "u4", "i2", "u2")  # OpenVINO returns these as raw bits


@cache
def _core() -> Any:
    # Importing OpenVINO's model converter would start its telemetry, so that import is blocked. The
    # rest of the package works without the converter.
    modules: dict[str, Any] = sys.modules
    modules.setdefault("openvino.tools.ovc", None)
    return import_module("openvino").Core()


class OpenVinoSession(Session):
    def __init__(self, portable: Portable, threads: int) -> None:
        model = with_its_weights(portable)  # OpenVINO gets bytes, so it finds no data files
        self._inputs, self._outputs = model.main.required_inputs, model.main.outputs
        self._options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
        self._model = _core().read_model(model.proto.SerializeToString())
        for port in (*self._model.inputs, *self._model.outputs):
            if (kind := port.element_type.to_string()).startswith(_NARROW):
                raise TypeError(f"its Python API cannot carry {kind}")
        self._request = self._compile()

    def _compile(self, **options: bool) -> Any:
        return (
            _core()
            .compile_model(self._model, "CPU", self._options | options)
            .create_infer_request()
        )

    def run(self, feeds: Mapping[str, Value]) -> dict[str, Value]:
        ports = self._request.model_inputs
        # OpenVINO may rename an input, and drops the inputs that it does not need.
        is_whole = len(ports) == len(self._inputs)
        names = self._inputs if is_whole else [min(p.names & set(self._inputs)) for p in ports]
        if overridden := feeds.keys() - set(self._inputs):
            raise TypeError(f"it takes the default of `{min(overridden)}` as a constant")
        results = self._request.infer([_feed(name, feeds[name]) for name in names])
        return dict(zip(self._outputs, map(as_tensor, results.to_tuple()), strict=True))

    def time_nodes(self, feeds: Mapping[str, Value], runs: int) -> list[NodeTime]:
        self._request = self._compile(PERF_COUNT=True)
        for _ in range(1 + runs):
            self.run(feeds)
        means = ((n.node_name, n.node_type, n.real_time) for n in self._request.profiling_info)
        return [NodeTime(name, kind, mean.total_seconds()) for name, kind, mean in means if mean]


def _feed(name: str, value: Value) -> Any:
    if not isinstance(value, np.ndarray):
        raise TypeError(f"it takes only tensors, and `{name}` is none")
    return value.astype(str) if value.dtype == object else np.array(value)
