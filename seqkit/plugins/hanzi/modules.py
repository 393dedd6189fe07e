"""The head that chooses among a syllable's characters."""

import torch
from torch import Tensor, nn

import seqkit

_MOST_CONTEXT = 48


class HomophoneHead(seqkit.Head):
    """Scores [batch, steps, choices]. Each syllable has a linear classifier of its own."""

    def __init__(self, size: int, syllables: int, choices: int, dropout: float) -> None:
        super().__init__()
        self.choices, self.width = choices, min(size, _MOST_CONTEXT)
        self.project = nn.Sequential(nn.Dropout(dropout), nn.Linear(size, self.width))
        self.weights = nn.Parameter(torch.randn(syllables, choices * self.width) * 0.02)
        self.biases = nn.Parameter(-torch.arange(choices).float().sqrt().repeat(syllables, 1))

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        weights, biases = (
            nn.functional.embedding(inputs.long(), table) for table in (self.weights, self.biases)
        )
        context = self.project(outputs).transpose(0, 1)[:, :, None]
        weights = weights.view(inputs.shape[0], -1, self.choices, self.width)
        scores: Tensor = (context @ weights.transpose(2, 3))[:, :, 0] + biases
        return scores
