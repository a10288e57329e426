"""Prints the kernels, the schemas and the newest opsets of an onnxruntime build."""

import base64
import json
import os
from typing import Any

from onnxruntime.capi import _pybind_state as native


def parameter(formal: Any) -> list[Any]:
    types = sorted(formal.types)
    return [formal.name, formal.typeStr, types, formal.option.name, formal.isHomogeneous]


def schema(found: Any) -> dict[str, Any]:
    return {
        "domain": found.domain,
        "name": found.name,
        "since": found.since_version,
        "deprecated": found.deprecated,
        "inputs": list(map(parameter, found.inputs)),
        "outputs": list(map(parameter, found.outputs)),
        "counts": [found.min_input, found.max_input, found.min_output, found.max_output],
        "attributes": {
            name: [int(a.type.value), a.required, base64.b64encode(a._default_value).decode()]
            for name, a in sorted(found.attributes.items())
        },
    }


kernels = [
    [k.provider, k.domain, k.op_name, *k.version_range, k.type_constraints]
    for k in native.get_all_opkernel_def()
]
schemas = list(map(schema, native.get_all_operator_schema()))
print(json.dumps({"kernels": kernels, "schemas": schemas}), flush=True)
os._exit(0)  # a GPU provider would try to release its device
