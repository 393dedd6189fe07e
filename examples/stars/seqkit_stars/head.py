"""The plugin's torch code. It is imported only when the network is built."""

import torch
from torch import nn

import seqkit


class OrdinalHead(seqkit.Head):
    """One score for the review, held against a learnt threshold between each two ratings."""

    loss_name = "binary"

    def __init__(self, size, thresholds):
        super().__init__()
        self.score = nn.Linear(size, 1)
        self.thresholds = nn.Parameter(torch.linspace(-3, 3, thresholds))

    def forward(self, outputs, lengths, inputs):
        """`outputs` is [steps, batch, size], and what lies past a row's length is padding."""
        lengths = lengths.to(outputs.device)[:, None]
        real = torch.arange(outputs.shape[0], device=outputs.device)[:, None, None] < lengths
        return self.score((outputs * real).sum(0) / lengths) - self.thresholds
