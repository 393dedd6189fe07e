"""A network run by ONNX Runtime."""

from collections.abc import Callable, Sequence

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.engine import Engine, State
from seqkit.cores import usable_cores
from seqkit.data.batch import INPUTS, Named
from seqkit.ort import open_session

_TYPES: dict[str, type] = {
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(float)": np.float32,
}
_TYPES |= {"tensor(float16)": np.float16}


class OnnxEngine(Engine):
    def __init__(self, graph: bytes) -> None:
        self._session = open_session(graph)
        inputs = {node.name: node for node in self._session.get_inputs()}
        self._state = {
            name: inputs.pop(name).shape for name in [*inputs] if name.startswith("state_")
        }
        self._ragged = inputs.pop("lengths", None) is not None
        self._types = {name: _TYPES[node.type] for name, node in inputs.items()}
        self._next_state = [f"next_{name}" for name in self._state]
        self.outputs = [node.name for node in self._session.get_outputs()]

    def run(
        self, inputs: Named, outputs: Sequence[str], lengths: Array | None, state: State | None
    ) -> tuple[list[Array], State]:
        feed: Named = {
            name: inputs[name].astype(kind, copy=False) for name, kind in self._types.items()
        }
        batch, steps = inputs[INPUTS].shape[:2]
        if self._ragged:
            feed["lengths"] = np.full(batch, steps) if lengths is None else lengths
        if self._state:
            state = state or tuple(
                np.zeros((n, batch, h), np.float32) for n, _, h in self._state.values()
            )
            feed.update(zip(self._state, state, strict=True))
        found = self._session.run([*outputs, *self._next_state], feed)
        return found[: len(outputs)], tuple(found[len(outputs) :])

    def map[T, R](self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        if len(items) < 2:
            return super().map(function, items)
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(usable_cores()) as pool:
            return list(pool.map(function, items))
