"""What the drivers share. They run beside a runtime, where numpy is the only other package.

A driver reads one request a line and writes one answer a line, both in JSON.
"""

import base64
import json
import os
import resource
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

MEMORY = 6 << 30


def decode(value: Any) -> Any:
    if not isinstance(value, dict):
        return value and [decode(item) for item in value]
    if value["dtype"] == "string":
        return np.array(value["data"], object).reshape(value["shape"])
    return np.frombuffer(base64.b64decode(value["data"]), value["dtype"]).reshape(value["shape"])


def on_the_cpu(session: Any) -> str:
    """The operators of the nodes that an accelerator has not taken."""
    pieces = session.get_provider_graph_assignment_info()
    left = (piece for piece in pieces if piece.ep_name == "CPUExecutionProvider")
    return " ".join(node.op_type for piece in left for node in piece.get_nodes())


def serve(load: Callable[[bytes], Any], run: Callable[[Any, dict[str, Any]], None] | None) -> None:
    """With no `run`, the answer says what `load` returns."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # runtimes print
    for line in sys.stdin:
        request, outcome, said = json.loads(line), "refused", ""
        try:
            loaded = load(base64.b64decode(request["model"]))
            outcome = "loaded"
            if run is None:
                said = loaded
            elif request["is_plain"]:  # numpy has all the types that go in and out
                outcome = "failed"
                run(loaded, {name: decode(value) for name, value in request["feeds"].items()})
                outcome = "ran"
        except Exception as error:  # noqa: BLE001 - a runtime's errors share no base
            said = str(error)[-600:]
        print(json.dumps([outcome, said]), file=answers)
