"""A network run by ONNX Runtime."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import onnxruntime

from seqkit.arrays import Array
from seqkit.cores import usable_cores
from seqkit.task.engine import Engine, State

T = TypeVar("T")
R = TypeVar("R")

_TYPES = {"tensor(int32)": np.int32, "tensor(int64)": np.int64, "tensor(float)": np.float32}


class OnnxEngine(Engine):
    """Each call runs on one thread, which small calls are fastest on; `map` uses the others."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # errors come back as exceptions
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        inputs = {node.name: node for node in self._session.get_inputs()}
        self._input_type = _TYPES[inputs["inputs"].type]
        self._ragged = "lengths" in inputs
        self._state = {name: node.shape for name, node in inputs.items() if "state" in name}
        self._outputs = [node.name for node in self._session.get_outputs()]

    def __call__(
        self, inputs: Array, lengths: Array | None = None, state: State | None = None
    ) -> tuple[Array, State]:
        feed = {"inputs": inputs.astype(self._input_type, copy=False)}
        if self._ragged:
            feed["lengths"] = np.full(len(inputs), inputs.shape[1]) if lengths is None else lengths
        if self._state:
            shapes = self._state.values()
            state = state or tuple(np.zeros((n, len(inputs), h), np.float32) for n, _, h in shapes)
            feed.update(zip(self._state, state, strict=True))
        output, *next_state = self._session.run(self._outputs, feed)
        return output, tuple(next_state)

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        if len(items) < 2:
            return super().map(function, items)
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(usable_cores()) as pool:
            return list(pool.map(function, items))
