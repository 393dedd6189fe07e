"""A network run by torch: on a GPU, or where it has no ONNX graph."""

import safetensors.torch
import torch

from seqkit.arrays import Array
from seqkit.config import ModelConfig
from seqkit.models.devices import pick_device
from seqkit.models.network import Network
from seqkit.task.engine import Engine, State
from seqkit.task.spec import NetworkSpec


class TorchEngine(Engine):
    def __init__(self, network: Network, device: str = "cpu") -> None:
        self._device = pick_device(device)
        self._network = network.to(self._device).eval()

    @classmethod
    def restore(
        cls, spec: NetworkSpec, config: ModelConfig, weights: bytes, device: str
    ) -> "TorchEngine":
        network = Network.build(spec, config)
        network.load_state_dict(safetensors.torch.load(weights))
        return cls(network, device)

    @torch.inference_mode()
    def __call__(
        self, inputs: Array, lengths: Array | None = None, state: State | None = None
    ) -> tuple[Array, State]:
        output, next_state = self._network(
            torch.tensor(inputs, device=self._device),
            None if lengths is None else torch.tensor(lengths),
            tuple(torch.tensor(part, device=self._device) for part in state) if state else None,
        )
        return output.cpu().numpy(), tuple(part.cpu().numpy() for part in next_state)
