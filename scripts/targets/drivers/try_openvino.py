"""Compiles and runs models on OpenVINO's CPU device."""

from typing import Any

import openvino
from serving import serve

CORE = openvino.Core()
OPTIONS = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}


def run(compiled: Any, feeds: dict[str, Any]) -> None:
    # It drops the inputs that it does not need.
    names = [name for port in compiled.inputs for name in port.get_names() if name in feeds]
    compiled(
        {n: feeds[n].astype(str) if feeds[n].dtype == object else feeds[n].copy() for n in names}
    )


serve(lambda content: CORE.compile_model(CORE.read_model(content), "CPU", OPTIONS), run)
