"""A session of ONNX Runtime."""

from typing import Any

import onnxruntime


def open_session(graph: bytes) -> Any:
    """Each call runs on one thread, which small calls are fastest on. Callers use several."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors come back as exceptions
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
