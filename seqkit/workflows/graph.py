"""A trained network's ONNX graph, checked against torch."""

from collections.abc import Iterator

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.engine import Engine
from seqkit.contract.spec import NetworkSpec
from seqkit.data.batch import INPUTS, Dataset, Named
from seqkit.inference.onnx_engine import OnnxEngine
from seqkit.inference.torch_engine import TorchEngine
from seqkit.models.export import export_onnx
from seqkit.models.network import Network


def checked_export(network: Network, spec: NetworkSpec, data: Dataset) -> tuple[bytes, Engine]:
    """The graph, once it has matched torch on shapes that the export did not see."""
    example = next(iter(data.evaluation()))
    given = {
        name: array
        for name, array in example.named_inputs.items()
        if name not in spec.training_inputs
    }
    graph = export_onnx(network, given, example.lengths, spec.stateful)
    exported, reference, heads = OnnxEngine(graph), TorchEngine(network), [*spec.heads]
    for inputs, lengths in _other_shapes(given, example.lengths is not None, spec.stateful):
        state = reference.run(inputs, heads, lengths, None)[1] if spec.stateful else None
        got, wanted = (
            engine.run(inputs, heads, lengths, state) for engine in (exported, reference)
        )
        for ours, theirs in zip((*got[0], *got[1]), (*wanted[0], *wanted[1]), strict=False):
            tolerance = 2e-3 * max(1.0, float(np.abs(theirs).max()))
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, 0, tolerance):
                raise ValueError(
                    f"the export differs from torch on input of shape {inputs[INPUTS].shape}"
                )
    return graph, exported


def _other_shapes(
    example: Named, ragged: bool, stateful: bool
) -> Iterator[tuple[Named, Array | None]]:
    for rows, steps in ((1, 1), (3, min(example[INPUTS].shape[1] + 3, 24)), (5, 7)):
        inputs = {
            name: array.take(range(rows), axis=0, mode="wrap") for name, array in example.items()
        }
        if stateful or ragged:
            inputs = {
                name: array.take(range(steps), axis=1, mode="wrap")
                for name, array in inputs.items()
            }
        yield inputs, np.maximum(steps - np.arange(rows)[::-1] * 2, 1) if ragged else None
