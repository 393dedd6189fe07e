"""Inputs and heads for forecasting."""

import torch
from torch import Tensor, nn

from seqkit.models.dropout import Dropout
from seqkit.models.heads import Head, misses
from seqkit.models.inputs import Input


class WindowInput(Input):
    """A window, perhaps `relative` to its last row, in segments, which shorten the recurrence.

    With the columns `apart`, each becomes a sequence of its own, read by the same weights.
    """

    def __init__(
        self, columns: int, segment: int | None, size: int, apart: bool, relative: bool
    ) -> None:
        super().__init__()
        self.segment, self.apart, self.relative = segment or 1, apart, relative
        self.features = self.segment * (1 if apart else columns)
        self.size = size if segment else self.features
        self.embed = nn.Sequential(nn.Linear(self.features, size), nn.ReLU()) if segment else None

    def forward(self, window: Tensor) -> Tensor:
        x = window - window[:, -1:] if self.relative else window
        x = nn.functional.pad(x, (0, 0, -int(x.shape[1]) % self.segment, 0))
        steps = int(x.shape[1]) // self.segment
        x = (x.transpose(1, 2) if self.apart else x).reshape(-1, steps, self.features)
        x = x.transpose(0, 1)
        return x if self.embed is None else self.embed(x)


class _ForecastHead(Head):
    def __init__(self, size: int, outputs: int, dropout: float, loss: str) -> None:
        super().__init__()
        self.dropout, self.linear = Dropout(dropout), nn.Linear(size, outputs)
        self.squared = loss == "mse"

    def loss(self, prediction: Tensor, targets: Tensor) -> Tensor:
        errors = misses(prediction, targets)
        return (errors.square() if self.squared else errors.abs()).sum()


class StepHead(_ForecastHead):
    """[batch, steps, horizon, targets]: a forecast after every row, perhaps `relative` to it."""

    def __init__(
        self, size: int, horizon: int, targets: int, dropout: float, loss: str, relative: bool
    ) -> None:
        super().__init__(size, horizon * targets, dropout, loss)
        self.horizon, self.targets, self.relative = horizon, targets, relative

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        flat: Tensor = self.linear(self.dropout(outputs)).transpose(0, 1)
        forecast = flat.reshape(inputs.shape[0], -1, self.horizon, self.targets)
        return forecast + inputs[:, :, None, : self.targets] if self.relative else forecast


class WindowHead(_ForecastHead):
    """[batch, horizon, targets] from the last output, mixed with a fixed linear forecast."""

    skip_weight: Tensor
    skip_bias: Tensor
    trust: Tensor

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
        skip: tuple[int, ...] | None = None,
        joint: bool = False,
    ) -> None:
        super().__init__(size, horizon * (1 if apart else targets), dropout, loss)
        self.horizon, self.targets, self.relative = horizon, targets, relative
        self.skips, self.joint, self.residual = skip is not None, joint, residual
        if skip:
            self.register_buffer("skip_weight", torch.zeros(skip))
            self.register_buffer("skip_bias", torch.zeros(horizon, targets))
            self.register_buffer("trust", torch.ones(()))
        if residual:
            nn.init.zeros_(self.linear.weight)
            nn.init.zeros_(self.linear.bias)

    def forward(self, outputs: Tensor, lengths: Tensor | None, inputs: Tensor) -> Tensor:
        flat: Tensor = self.linear(self.dropout(outputs[-1]))
        change = flat.view(-1, self.targets, self.horizon).transpose(1, 2)
        if self.residual:
            return self._skip(inputs) + self.trust * change
        forecast = change + inputs[:, -1:, : self.targets] if self.relative else change
        if not self.skips or self.training:
            return forecast
        return self.trust * forecast + (1 - self.trust) * self._skip(inputs)

    def _skip(self, inputs: Tensor) -> Tensor:
        features = self.skip_weight.shape[1]
        with torch.autocast(inputs.device.type, enabled=False):
            if self.joint:
                flat = inputs.flatten(1)[:, -features:] @ self.skip_weight[0]
                return flat.view(-1, self.horizon, self.targets) + self.skip_bias
            own = inputs[:, -features:, : self.targets].permute(2, 0, 1).contiguous()
            return (own @ self.skip_weight).permute(1, 2, 0) + self.skip_bias
