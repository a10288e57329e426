"""Asks the real CUDA provider which nodes it takes. With no GPU, nothing can be run."""

import onnxruntime
from serving import serve


def load(content: bytes) -> str:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    providers = ["CUDAExecutionProvider"]
    session = onnxruntime.InferenceSession(content, options, providers, enable_fallback=0)
    pieces = session.get_provider_graph_assignment_info()
    on_cpu = (piece for piece in pieces if piece.ep_name not in providers)
    return " ".join(node.op_type for piece in on_cpu for node in piece.get_nodes())


onnxruntime.set_default_logger_severity(4)
serve(load, None)
