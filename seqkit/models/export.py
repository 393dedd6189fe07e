"""A network as an ONNX graph, for any batch size and length."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from seqkit.arrays import Array
from seqkit.data.batch import INPUTS, Named
from seqkit.models.backbones import Recurrent
from seqkit.models.network import Network


class _Flat(nn.Module):
    """The network with only tensors for arguments and results."""

    def __init__(self, network: Network, names: Sequence[str], stateful: bool) -> None:
        super().__init__()
        self.network, self.names, self.stateful = network, names, stateful

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.by_name(*tensors).values())

    def by_name(self, *tensors: Tensor) -> dict[str, Tensor]:
        given = dict(zip(self.names, tensors, strict=True))
        state = tuple(given.pop(name) for name in self.names if name.startswith("state_"))
        outputs, state = self.network(given, given.pop("lengths", None), state or None)
        return dict(outputs) | {
            f"next_state_{i}": part for i, part in enumerate(state) if self.stateful
        }


def export_onnx(network: Network, inputs: Named, lengths: Array | None, stateful: bool) -> bytes:
    """Its inputs are the named ones, `lengths` if given, and `state_N` if it is stateful."""
    rows = np.array([0, 0])  # a trace can bake in a size of one
    given = {name: torch.from_numpy(array[rows]) for name, array in inputs.items()}
    axes = {name: {0: "batch", 1: "steps" if name == INPUTS else f"{name}_steps"} for name in given}
    if lengths is not None:
        given["lengths"], axes["lengths"] = torch.full((2,), inputs[INPUTS].shape[1]), {0: "batch"}
    for i, part in enumerate(network.zero_state(2) if stateful else ()):
        given[f"state_{i}"] = part
        axes[f"state_{i}"] = axes[f"next_state_{i}"] = {1: "batch"}

    file = io.BytesIO()
    # The newer exporter (dynamo=True) takes seconds, even for one small LSTM.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        flat = _Flat(network, list(given), stateful).eval()
        results = list(flat.by_name(*given.values()))
        torch.onnx.export(
            flat,
            tuple(given.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=list(given),
            output_names=results,
            dynamic_axes={name: {0: "batch"} for name in results} | axes,
        )
    model = onnx.load_from_string(file.getvalue())
    if lengths is not None and isinstance(network.backbone, Recurrent):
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
