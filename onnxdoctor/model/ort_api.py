"""The one door to onnxruntime."""

import os
import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from onnxdoctor.model.release_table import Release


@cache
def onnxruntime() -> Any:
    """For workers alone: native code can crash."""
    # Its telemetry starts at import, so this must come first. Child processes inherit it.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return import_module("onnxruntime")


@cache
def installed_release() -> Release | None:
    """Read from its source: that runs nothing, and finds it under any distribution's name."""
    spec = find_spec("onnxruntime")
    source = Path(spec.origin).read_text("utf-8", "replace") if spec and spec.origin else ""
    found = re.search(r"^__version__ = ['\"](\d+\.\d+)", source, re.MULTILINE)
    return Release.parse(found[1]) if found else None


class SchemaRegistry:
    """Runs in a worker, or beside another release to make the table."""

    def facts(self) -> list[tuple[str, str, dict[str, Any]]]:
        """Each schema's domain, name and content, as plain data."""
        onnxruntime()
        found = import_module("onnxruntime.capi._pybind_state").get_all_operator_schema()
        return [(schema.domain, schema.name, _content(schema)) for schema in found]


def _content(schema: Any) -> dict[str, Any]:
    def parameters(formals: Any) -> list[Any]:
        return [[f.name, f.typeStr, f.option.name, f.isHomogeneous] for f in formals]

    return {
        "since": schema.since_version,
        "deprecated": schema.deprecated,
        "inputs": parameters(schema.inputs),
        "outputs": parameters(schema.outputs),
        "counts": [schema.min_input, schema.max_input, schema.min_output, schema.max_output],
        "types": {f.typeStr: sorted(f.types) for f in (*schema.inputs, *schema.outputs)},
        "attributes": {
            name: [int(a.type.value), a.required, a._default_value.hex()]
            for name, a in sorted(schema.attributes.items())
        },
    }
