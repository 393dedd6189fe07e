"""A network is input -> backbone -> head."""

import pkgutil
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from seqkit.config import ModelConfig
from seqkit.models.backbones import Backbone, Recurrent, State, build_backbone
from seqkit.models.heads import Head
from seqkit.models.inputs import Input, TokenInput
from seqkit.task.spec import NetworkSpec, Part


class Network(nn.Module):
    def __init__(self, input: Input, backbone: Backbone, head: Head) -> None:
        super().__init__()
        self.input, self.backbone, self.head = input, backbone, head

    @classmethod
    def build(cls, spec: NetworkSpec, config: ModelConfig) -> "Network":
        input = _build(spec.input)
        backbone = build_backbone(input.size, config)
        return cls(input, backbone, _build(spec.head, backbone.output_size))

    def forward(
        self, inputs: Tensor, lengths: Tensor | None = None, state: State | None = None
    ) -> tuple[Tensor, State]:
        """From inputs [batch, steps, ...] to the head's prediction, and the state to go on from."""
        if isinstance(self.input, TokenInput) and isinstance(self.backbone, Recurrent):
            x = self.input.compact(inputs)
        else:
            x = self.input(inputs)
        outputs, state = self.backbone(x, lengths, state)
        return self.head(outputs, lengths, inputs), state

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def weights(self) -> dict[str, Tensor]:
        """A copy on the CPU in which no tensor is a view, as safetensors needs."""
        return {
            name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
            for name, tensor in self.state_dict().items()
        }

    def inherit(self, weights: Mapping[str, Tensor]) -> None:
        """Take over another network's weights. Rows for new tokens or labels stay as they are."""
        own = self.state_dict()
        for name, weight in weights.items():
            own[name][tuple(slice(size) for size in weight.shape)] = weight


def _build(part: Part, *arguments: int) -> Any:
    return pkgutil.resolve_name(part.module)(*arguments, **part.options)
