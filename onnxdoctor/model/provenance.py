"""Where in the user's program a node came from, if its exporter recorded that."""

from __future__ import annotations

import re

from onnxdoctor.model.graph import Node

MAX_CODE = 100

_PYTHON_FRAME = re.compile(r'File "([^"\n]+)", line (\d+), in (\S+)(?:\n {3,}(\S.*))?')
_TORCHSCRIPT_FRAME = re.compile(r"^(\S[^\n(]*\.py)\((\d+)\): (\S+)()", re.MULTILINE)
_FRAMEWORK = re.compile(r"(^|[/\\])(torch|onnxscript)[/\\]")


def exported_from(node: Node) -> str | None:
    recorded = {entry.key: entry.value for entry in node.proto.metadata_props}
    doc = node.proto.doc_string
    frames = _PYTHON_FRAME.findall(recorded.get("pkg.torch.onnx.stack_trace", doc))[::-1]
    frames = frames or _TORCHSCRIPT_FRAME.findall(doc)  # innermost first, both
    scopes = recorded.get("namespace", "").split("/")[:-1]
    module = scopes[-1].partition(":")[0] if scopes else ""
    if not frames:
        return f"exported from the module `{module}`" if module else None
    file, line, function, code = next((f for f in frames if not _FRAMEWORK.search(f[0])), frames[0])
    name = re.split(r"[/\\]", file)[-1]
    text = f"exported from {name}:{line}, in {function}" + (f" of `{module}`" if module else "")
    return f"{text}: {code[:MAX_CODE]}" if code else text
