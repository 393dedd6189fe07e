"""A custom backbone: a minimal GRU, whose gates look at the input alone.

seqkit --plugin examples/min_gru.py run pinyin --set model.cell=min_gru
"""

import torch
from torch import Tensor, nn

import seqkit


@torch.jit.script_if_tracing  # so that the exported loop runs for any number of steps
def mix(share: Tensor, new: Tensor, h: Tensor) -> Tensor:
    outputs = []
    for t in range(share.size(0)):
        h = h + share[t] * (new[t] - h)
        outputs.append(h)
    return torch.stack(outputs)


@seqkit.register_backbone("min_gru")
class MinGru(seqkit.Backbone):
    def __init__(self, input_size: int, config: seqkit.ModelConfig) -> None:
        super().__init__()
        self.output_size = config.hidden
        self.gates = nn.Linear(input_size, 2 * config.hidden)

    def zero_state(self, batch: int) -> tuple[Tensor]:
        return (self.gates.weight.new_zeros(1, batch, self.output_size),)

    def forward(self, x, lengths=None, state=None):
        share, new = self.gates(x).chunk(2, dim=2)
        h = state[0][0] if state else torch.zeros_like(new[0])
        outputs = mix(share.sigmoid(), new.tanh(), h)
        return outputs, (outputs[-1:],)
