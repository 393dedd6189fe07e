"""A decoder whose attention is an alignment, summed out exactly (after Wu and Cotterell, 2019).

Each output symbol comes from one source position. Which one depends on what the decoder has written
and on the position before, so steady progress through the source is learnt from few examples.

Shapes use B for the batch, S for source steps, T for target steps, and K for beams.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from seqkit.models.backbones import build_backbone
from seqkit.models.dropout import Dropout, dropout
from seqkit.models.heads import Head

_NEAR = 4  # longer jumps through the source share one weight for each direction
_JOINT = 128


class AligningDecoder(Head):
    """With the `previous` symbols, log-probabilities [B, T, symbols]. Without, a beam search."""

    reads = ("previous", "limits")

    def __init__(
        self, size: int, symbols: int, hidden: int, embedding: int, dropout: float, smoothing: float
    ) -> None:
        super().__init__()
        self.smoothing, self.dropout = smoothing, Dropout(dropout)
        self.backbone: Any = build_backbone(embedding, cell="lstm", hidden=hidden)
        self.source = nn.Linear(size, 2 * _JOINT + 2 * _NEAR + 1)
        self.steps = _Steps(symbols, hidden, embedding)
        self.source.bias.data[2 * _JOINT :] = -(torch.arange(-_NEAR, _NEAR + 1) - 0.9).abs()

    def forward(  # type: ignore[override]
        self, outputs: Tensor, lengths: Tensor, previous: Tensor | None, limits: Tensor
    ) -> Tensor | dict[str, Tensor]:
        lengths, source = (
            lengths.to(outputs.device),
            self.source(self.dropout(outputs)).transpose(0, 1),
        )
        keys, values = source[..., :_JOINT], source[..., _JOINT : 2 * _JOINT]
        at = torch.arange(source.shape[1], device=source.device)
        jump = (at - at[:, None]).clamp(-_NEAR, _NEAR) + _NEAR
        weights = source[..., 2 * _JOINT :].float().clamp(-20, 20).exp()
        # [B, from, to]
        moves = weights.gather(2, jump.expand(source.shape[0], -1, -1)) * (
            at < lengths[:, None, None]
        )
        if previous is not None:
            return self._forced(keys, values, moves, previous.long())
        learnt = self.steps.embedding.weight, [*self.backbone.parameters()], self.steps.layers
        with torch.no_grad():
            logprobs, symbols, attention = _search(
                keys, values, moves, limits[:, 0].long(), *learnt
            )
        return {"output": logprobs, "symbols": symbols, "attention": attention}

    def _forced(self, keys: Tensor, values: Tensor, moves: Tensor, previous: Tensor) -> Tensor:
        written = self.backbone(self.dropout(self.steps.embedding(previous.T)))[0].transpose(0, 1)
        pull, emissions = _scores(
            dropout(written, self.dropout.p, self.training), keys, values, self.steps.layers
        )
        with torch.autocast(keys.device.type, enabled=False):
            following = previous.roll(-1, 1)[:, :, None, None].expand(-1, -1, keys.shape[1], 1)
            fits = emissions.gather(3, following)[..., 0] + 1e-12
            position = torch.zeros_like(pull[:, :1])
            position[:, :, 0] = 1  # the start token
            attention = []
            for step_pull, step_fit in zip(pull.split(1, 1), fits.split(1, 1), strict=True):
                attention.append(_advance(position, step_pull, moves))
                position = attention[-1] * step_fit
            return _mix(torch.cat(attention, 1), emissions)


class _Steps(nn.Module):
    """The weights that training and search share."""

    def __init__(self, symbols: int, hidden: int, embedding: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols, embedding)
        self.query, self.context = nn.Linear(hidden, _JOINT), nn.Linear(hidden, _JOINT)
        self.emit = nn.Linear(_JOINT, symbols)

    @property
    def layers(self) -> list[Tensor]:
        """As plain tensors, which are all that a trace can hand to a scripted function."""
        return [*self.query.parameters(), *self.context.parameters(), *self.emit.parameters()]


def _scores(
    written: Tensor, keys: Tensor, values: Tensor, layers: list[Tensor]
) -> tuple[Tensor, Tensor]:
    """How much each position draws the attention [B, T, S], and its symbols' probabilities."""
    query_weight, query_bias, context_weight, context_bias, emit_weight, emit_bias = layers
    query = linear(written, query_weight, query_bias)
    context = linear(written, context_weight, context_bias)
    pull = (query @ keys.transpose(1, 2) * 0.1).float().clamp(-15, 15).exp()
    joint = torch.relu(context[:, :, None] + values[:, None])
    return pull, torch.softmax(linear(joint, emit_weight, emit_bias).float(), 3)


def _advance(position: Tensor, pull: Tensor, moves: Tensor) -> Tensor:
    """From weights on the last position [B, K, S] to the probabilities of the next."""
    leaving = position / position.sum(2, keepdim=True) / (pull @ moves.transpose(1, 2))
    return (leaving @ moves) * pull


def _mix(attention: Tensor, emissions: Tensor) -> Tensor:
    return ((attention[:, :, :, None] * emissions).sum(2) + 1e-12).log()


# A trace would unroll the loop.
@torch.jit.script_if_tracing  # type: ignore[untyped-decorator]
def _search(
    keys: Tensor,
    values: Tensor,
    moves: Tensor,
    limits: Tensor,
    embedding: Tensor,
    lstm: list[Tensor],
    layers: list[Tensor],
) -> tuple[Tensor, Tensor, Tensor]:
    """The beams' log-probabilities [B, K], symbols [B, K, T] and attention [B, K, T, S].

    `limits` [B, 2] holds each row's most symbols, and the number of beams.
    """
    end = 2  # also the start. Before it stand padding and the unknown symbol.
    batch, beams, size = keys.shape[0], int(limits[0, 1]), embedding.shape[0]
    ids, rows = (
        torch.arange(size, device=keys.device),
        torch.arange(batch, device=keys.device)[:, None],
    )
    zeros = torch.zeros([batch, beams, 1], device=keys.device)
    totals = zeros[:, :, 0] - 1e9 * (torch.arange(beams, device=keys.device) > 0).float()
    position = zeros + (torch.arange(keys.shape[1], device=keys.device) == 0).float()
    hidden = cell = zeros.expand([batch, beams, lstm[1].shape[1]])
    symbols, attention = zeros.long() + end, position[:, :, None]
    ended, step = zeros > 0, 0
    while bool((ended.long() == 0).long().sum() > 0):
        # One step of torch.nn.LSTM. ONNX's own operator would rearrange the weights each time.
        gates = (
            embedding[symbols[:, :, -1]] @ lstm[0].t() + hidden @ lstm[1].t() + (lstm[2] + lstm[3])
        )
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, 2)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
        hidden = output_gate.sigmoid() * cell.tanh()
        pull, emissions = _scores(hidden, keys, values, layers)
        position = _advance(position, pull, moves)
        # A beam that has ended repeats its end for free. One at its limit can only end.
        must_end = ended | (limits[:, 0] <= step)[:, None, None]
        barred = (ids < end) | (must_end & (ids != end))
        logs = _mix(position, emissions) * (~ended).float() - 1e9 * barred.float()
        totals, best = (totals[:, :, None] + logs).flatten(1).topk(beams, 1)
        parent, symbol = torch.div(best, size, rounding_mode="trunc"), best % size
        hidden, cell = hidden[rows, parent], cell[rows, parent]
        position = position[rows, parent] * (
            emissions.transpose(2, 3)[rows, parent, symbol] + 1e-12
        )
        position = position / position.sum(2, keepdim=True)
        symbols = torch.cat([symbols[rows, parent], symbol[:, :, None]], 2)
        attention = torch.cat([attention[rows, parent], position[:, :, None]], 2)
        ended, step = symbol[:, :, None] == end, step + 1
    return totals, symbols[:, :, 1:], attention[:, :, 1:]
