"""Asks the real CUDA provider which nodes it takes. With no GPU, nothing can be run."""

import onnxruntime
from serving import on_the_cpu, serve


def load(content: bytes) -> str:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    providers = ["CUDAExecutionProvider"]
    return on_the_cpu(onnxruntime.InferenceSession(content, options, providers, enable_fallback=0))


onnxruntime.set_default_logger_severity(4)
serve(load, None)
