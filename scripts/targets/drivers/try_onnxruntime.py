"""Loads and runs models in a default session on the CPU."""

from typing import Any

import onnxruntime
from serving import serve


def load(content: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


onnxruntime.set_default_logger_severity(4)
serve(load, lambda session, feeds: session.run(None, feeds))
