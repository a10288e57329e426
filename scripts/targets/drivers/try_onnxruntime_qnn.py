"""Asks the real QNN provider which nodes it takes. Its NPU back end compiles them on x86 too."""

import onnxruntime
import onnxruntime_qnn as qnn
from serving import on_the_cpu, serve

SNAPDRAGON_8_GEN_3 = "57"


def load(content: bytes) -> str:
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    chosen = {"backend_path": qnn.get_qnn_htp_path(), "soc_model": SNAPDRAGON_8_GEN_3}
    options.add_provider_for_devices(DEVICES, chosen)
    return on_the_cpu(onnxruntime.InferenceSession(content, options, enable_fallback=0))


onnxruntime.set_default_logger_severity(4)
onnxruntime.register_execution_provider_library(qnn.EP_NAME, qnn.get_library_path())
DEVICES = [device for device in onnxruntime.get_ep_devices() if device.ep_name == qnn.EP_NAME]
serve(load, None)
