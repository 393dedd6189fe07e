"""The inputs and heads of a forecasting network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from seqkit.data.batch import INPUTS
from seqkit.models.dropout import Dropout
from seqkit.models.heads import Head
from seqkit.models.inputs import Input

TAIL = 0.05  # the quantile of a `QuantileHead`'s lower bound


def _in_segments(x: Tensor, segment: int) -> Tensor:
    """[sequences, rows, features] as [steps, sequences, segment * features], left-padded."""
    rows, features = int(x.shape[1]), int(x.shape[2])
    padded = nn.functional.pad(x, (0, 0, -rows % segment, 0))
    return padded.reshape(-1, -(-rows // segment), segment * features).transpose(0, 1)


class WindowInput(Input):
    """A window, perhaps `relative` to its last row, in segments, which shorten the recurrence.

    With the columns `apart`, each becomes a sequence of its own, read by the same weights.
    """

    def __init__(
        self, columns: int, segment: int | None, size: int, apart: bool, relative: bool
    ) -> None:
        super().__init__()
        self.segment, self.apart, self.relative = segment or 1, apart, relative
        features = self.segment * (1 if apart else columns)
        self.size = size if segment else features
        self.embed = nn.Sequential(nn.Linear(features, size), nn.ReLU()) if segment else None

    def forward(self, window: Tensor) -> Tensor:
        x = window - window[:, -1:] if self.relative else window
        x = _in_segments(
            x.transpose(1, 2).reshape(-1, int(x.shape[1]), 1) if self.apart else x, self.segment
        )
        return x if self.embed is None else self.embed(x)


class WindowHead(Head):
    """[batch, horizon, targets] from the last output. A `residual` one starts at zero."""

    def __init__(
        self,
        size: int,
        horizon: int,
        targets: int,
        dropout: float,
        loss: str,
        apart: bool,
        relative: bool,
        residual: bool,
    ) -> None:
        super().__init__()
        self.horizon, self.targets, self.relative, self.loss_name = (
            horizon,
            targets,
            relative and not residual,
            loss,
        )
        self.dropout, self.linear = (
            Dropout(dropout),
            nn.Linear(size, horizon * (1 if apart else targets)),
        )
        if residual:
            nn.init.zeros_(self.linear.weight)
            nn.init.zeros_(self.linear.bias)

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        flat: Tensor = self.linear(self.dropout(outputs[-1]))
        change = flat.view(-1, self.targets, self.horizon).transpose(1, 2)
        return change + inputs[:, -1:, : self.targets] if self.relative else change


class StepHead(Head):
    """[batch, steps, horizon, targets]: a forecast after every row, perhaps `relative` to it."""

    def __init__(
        self, size: int, horizon: int, targets: int, dropout: float, loss: str, relative: bool
    ) -> None:
        super().__init__()
        self.horizon, self.targets, self.relative, self.loss_name = horizon, targets, relative, loss
        self.dropout, self.linear = Dropout(dropout), nn.Linear(size, horizon * targets)

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        flat: Tensor = self.linear(self.dropout(outputs)).transpose(0, 1)
        forecast = flat.reshape(inputs.shape[0], -1, self.horizon, self.targets)
        return forecast + inputs[:, :, None, : self.targets] if self.relative else forecast


class _Scaled(NamedTuple):
    values: Tensor  # [batch, columns, rows], with zeros before a history's start
    mask: Tensor
    centre: Tensor  # [batch, columns, 1]
    spread: Tensor


def _scaled(window: Tensor, season: int) -> _Scaled:
    """Each column about the mean of its last season, in units of its own spread."""
    columns = window.transpose(1, 2)
    mask = (~columns.isnan()).float()
    x = torch.where(columns.isnan(), 0, columns)
    centre = x[..., -season:].sum(2, keepdim=True) / mask[..., -season:].sum(2, keepdim=True)
    deviations = (x - centre) * mask
    spread = deviations.abs().sum(2, keepdim=True) / mask.sum(2, keepdim=True)
    spread = torch.where(spread < 1e-4, 0.3, spread)  # a flat window has none of its own
    return _Scaled(deviations / spread, mask, centre, spread)


class ScaledWindowInput(Input):
    """Each target as a sequence of its own, scaled by itself, beside the other inputs."""

    reads = (INPUTS, "known")

    def __init__(
        self, columns: int, targets: int, known: int, season: int, segment: int | None, size: int
    ) -> None:
        super().__init__()
        self.targets, self.season, self.segment, self.size = targets, season, segment or 1, size
        self.embed = nn.Linear(self.segment * (2 + columns - targets + known), size)

    def forward(self, window: Tensor, known: Tensor | None) -> Tensor:
        scaled, rows = _scaled(window, self.season), int(window.shape[1])
        shared = scaled.values[:, self.targets :].transpose(1, 2)
        shared = shared if known is None else torch.cat([shared, known[:, :rows]], 2)
        parts = [each[:, : self.targets, :, None] for each in (scaled.values, scaled.mask)]
        if shared.shape[2]:
            parts.append(shared[:, None].expand(-1, self.targets, -1, -1))
        x = torch.cat(parts, 3)
        embedded: Tensor = self.embed(
            _in_segments(x.reshape(-1, rows, int(x.shape[3])), self.segment)
        )
        return embedded


class QuantileHead(Head):
    """[batch, horizon, targets, 4]: a forecast, the distances to its bounds, and a unit of loss.

    That unit is the window's mean change from one season to the next, as in MASE.
    """

    reads = (INPUTS, "known")

    def __init__(
        self,
        size: int,
        horizon: int,
        targets: int,
        known: int,
        season: int,
        lookback: int,
        dropout: float,
        loss: str,
    ) -> None:
        super().__init__()
        self.horizon, self.targets, self.season, self.loss_name = horizon, targets, season, loss
        width = 4 * size
        self.mix = nn.Sequential(nn.Linear(size + lookback, width), nn.ReLU(), Dropout(dropout))
        self.linear = nn.Linear(width, 3 * horizon)
        if known:  # what each step's known values do, in the light of the window
            self.context, self.known, self.effect = (
                nn.Linear(width, 32),
                nn.Linear(known, 32),
                nn.Linear(32, 3),
            )

    def forward(
        self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor, known: Tensor | None = None
    ) -> Tensor:
        values, mask, centre, spread = (
            each[:, : self.targets] for each in _scaled(inputs, self.season)
        )
        mixed = self.mix(
            torch.cat([outputs[-1].view(-1, self.targets, int(outputs.shape[2])), values], 2)
        )
        found = self.linear(mixed).view(-1, self.targets, self.horizon, 3)
        if known is not None:
            found = found + self.effect(
                (
                    self.context(mixed)[:, :, None] + self.known(known[:, None, -self.horizon :])
                ).relu()
            )
        lag = self.season if 2 * self.season <= int(inputs.shape[1]) else 1
        changes = ((values[..., lag:] - values[..., :-lag]).abs() * mask[..., :-lag]).sum(
            2, keepdim=True
        )
        unit = ((changes + 1) / (mask[..., :-lag].sum(2, keepdim=True) + 1)).expand(
            -1, -1, self.horizon
        )
        bounds = nn.functional.softplus(found[..., 1:].float() + 1) * unit[..., None]
        whole = torch.cat([found[..., :1].float(), bounds, unit[..., None]], 3) * spread[..., None]
        return (whole + nn.functional.pad(centre[..., None], (0, 3))).transpose(1, 2)

    def loss(self, prediction: Tensor, targets: Tensor) -> Tensor:
        forecast, below, above, unit = prediction.unbind(3)
        counts, unit = ~targets.isnan(), unit.detach()
        errors = torch.where(counts, targets - forecast, 0) / unit
        past_bounds = (-errors.detach() - below / unit).relu() + (
            errors.detach() - above / unit
        ).relu()
        pinball = TAIL * (below + above) / unit + past_bounds
        point = (
            errors.abs()
            if self.loss_name == "absolute"
            else errors.square() * (unit / unit.mean()).clamp(max=1) / 2
        )
        return ((point + pinball) * counts).sum()
