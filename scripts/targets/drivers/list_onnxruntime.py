"""Prints the kernels and the schemas of an onnxruntime build."""

import json
import os
import sys
from pathlib import Path

from onnxruntime.capi._pybind_state import get_all_opkernel_def

sys.path.append(str(Path(__file__).parents[3]))
from onnxdoctor.model.ort_api import SchemaRegistry

kernels = [
    [k.provider, k.domain, k.op_name, *k.version_range, k.type_constraints]
    for k in get_all_opkernel_def()
]
print(json.dumps({"kernels": kernels, "schemas": SchemaRegistry().facts()}), flush=True)
os._exit(0)  # a GPU provider would try to release its device
