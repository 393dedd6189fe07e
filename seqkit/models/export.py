"""A network as an ONNX graph, for any batch size and length."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from seqkit.data.batch import Batch
from seqkit.models.backbones import Recurrent
from seqkit.models.network import Network


class _Flat(nn.Module):
    """The network with only tensors for arguments and results."""

    def __init__(self, network: Network, ragged: bool, stateful: bool) -> None:
        super().__init__()
        self.network, self.ragged, self.stateful = network, ragged, stateful

    def forward(self, inputs: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
        lengths, state = (rest[0], rest[1:]) if self.ragged else (None, rest)
        output, state = self.network(inputs, lengths, state or None)
        return (output, *state) if self.stateful else (output,)


def export_onnx(network: Network, example: Batch, stateful: bool) -> bytes:
    """Inputs are `inputs`, then `lengths` if the example has them, then `state_N` if stateful."""
    rows = np.array([0, 0])  # a trace can bake in a size of one
    given = {"inputs": torch.from_numpy(example.inputs[rows])}
    axes = {"inputs": {0: "batch", 1: "steps"}, "output": {0: "batch"}}
    results = ["output"]
    if example.lengths is not None:
        given["lengths"] = torch.full((2,), example.inputs.shape[1])
        axes["lengths"] = {0: "batch"}
    for i, part in enumerate(network.backbone.zero_state(2) if stateful else ()):
        given[f"state_{i}"] = part
        results.append(f"next_state_{i}")
        axes[f"state_{i}"] = axes[f"next_state_{i}"] = {1: "batch"}
        axes["output"][1] = "steps"

    file = io.BytesIO()
    # The newer exporter (dynamo=True) silently freezes the length of recurrent layers.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Flat(network, example.lengths is not None, stateful).eval(),
            tuple(given.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=list(given),
            output_names=results,
            dynamic_axes=axes,
        )
    model = onnx.load_from_string(file.getvalue())
    if example.lengths is not None and isinstance(network.backbone, Recurrent):
        _stop_at_lengths(model.graph)
    return bytes(model.SerializeToString())


def _stop_at_lengths(graph: onnx.GraphProto) -> None:
    """Feed `lengths` to each recurrent operator, as its fifth input, `sequence_lens`."""
    if all(given.name != "lengths" for given in graph.input):  # the trace drops an unused input
        lengths = onnx.helper.make_tensor_value_info("lengths", onnx.TensorProto.INT64, ["batch"])
        graph.input.insert(1, lengths)
    cast = onnx.helper.make_node("Cast", ["lengths"], ["lengths32"], to=onnx.TensorProto.INT32)
    graph.node.insert(0, cast)
    for node in graph.node:
        if node.op_type in ("RNN", "GRU", "LSTM"):
            node.input[4] = "lengths32"
