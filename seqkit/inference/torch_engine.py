"""A network run by torch: on a GPU, or where it has no ONNX graph."""

from collections.abc import Sequence

import torch

from seqkit.arrays import Array
from seqkit.contract.engine import Engine, State
from seqkit.data.batch import Named
from seqkit.models.devices import pick_device
from seqkit.models.network import Network


class TorchEngine(Engine):
    def __init__(self, network: Network, device: str = "cpu") -> None:
        self._device = pick_device(device)
        self._network = network.to(self._device).eval()

    @torch.inference_mode()
    def run(
        self, inputs: Named, outputs: Sequence[str], lengths: Array | None, state: State | None
    ) -> tuple[list[Array], State]:
        found, next_state = self._network(
            {name: torch.tensor(array, device=self._device) for name, array in inputs.items()},
            None if lengths is None else torch.tensor(lengths),
            tuple(torch.tensor(part, device=self._device) for part in state) if state else None,
        )
        arrays = [found[name].cpu().numpy() for name in outputs]
        return arrays, tuple(part.cpu().numpy() for part in next_state)
