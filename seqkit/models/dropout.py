"""Dropout with the meaning of torch's, and cheaper random numbers on a CPU."""

import torch
from torch import Tensor, nn


def dropout(x: Tensor, share: float, training: bool) -> Tensor:
    if not (training and share):
        return x
    if not x.is_cpu:
        return torch.nn.functional.dropout(x, share)
    # torch draws a double for each element. One 64-bit draw serves four of them here.
    bits = torch.empty(x.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
    kept = draws >= min(round(share * 2**16) - 2**15, 2**15 - 1)
    return x * kept.to(x.dtype).mul_(1 / (1 - share))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)
