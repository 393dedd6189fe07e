"""The plugin's torch code. It is imported only when the network is built."""

from torch import Tensor, nn

import seqkit


class TagHead(seqkit.Head):
    """Scores [batch, steps, tags]. The base class brings the loss and the accuracy."""

    def __init__(self, size: int, tags: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(size, width), nn.Tanh(), nn.Linear(width, tags))

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        return self.layers(outputs).transpose(0, 1)
