"""Ridge regression on fixed convolutions at many scales, after MiniRocket (Dempster, 2021)."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from seqkit.arrays import Array
from seqkit.data.batch import INPUTS
from seqkit.data.examples import Examples
from seqkit.models.members import Member, as_columns, some_rows, widened

_WIDTH = 9
_MOST_POSITIONS = 400  # of a long series, at which a convolution is looked at
_MOST_EXAMPLES = 5000
_PENALTIES = torch.logspace(-4, 1, 11)  # for each feature


class _Scale(nn.Module):
    """One dilation.

    The features are the shares of the steps at which a convolution passes its thresholds, and its
    two extremes.
    """

    kernels: Tensor
    thresholds: Tensor

    def __init__(
        self, channels: int, dilation: int, count: int, stride: int, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.dilation, self.stride = dilation, stride
        peaks = np.array([*itertools.combinations(range(_WIDTH), 3)])
        patterns = 3.0 * np.eye(_WIDTH)[peaks].sum(1) - 1  # three 2s and six -1s
        sizes = 2 ** rng.uniform(0, np.log2(min(channels, 9) + 1), (len(peaks), 1)) // 1
        chosen = rng.random((len(peaks), channels)).argsort(1) < sizes
        self.register_buffer(
            "kernels", torch.tensor(chosen[:, :, None] * patterns[:, None]).float()
        )
        self.register_buffer("thresholds", torch.zeros(len(peaks), count))

    def convolve(self, x: Tensor) -> Tensor:
        return nn.functional.conv1d(
            x, self.kernels, None, self.stride, self.dilation * (_WIDTH // 2), self.dilation
        )

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        convolved = self.convolve(x)
        at = torch.arange(convolved.shape[2], device=x.device) * self.stride
        # Every other kernel leaves out the ends, where it would read the padding.
        margin = torch.minimum(
            (lengths - 1) // 4, torch.full_like(lengths, self.dilation * (_WIDTH // 2))
        )[:, None, None]
        margin = margin * (torch.arange(len(self.kernels), device=x.device)[:, None] % 2)
        counted = ((at >= margin) & (at < lengths[:, None, None] - margin)).float()
        above = (convolved[:, :, None] > self.thresholds[:, :, None]).float()
        shares = (above @ counted[..., None])[..., 0] / counted.sum(2, keepdim=True).clamp(min=1)
        inside = convolved * counted
        extremes = torch.stack([inside.amax(2), -inside.amin(2)], 2)
        return torch.cat([shares, (extremes.clamp(min=0) + 1).log()], 2).flatten(1)


class RandomConvolutions(Member):
    """Half of the features are of the series, and half of its changes from step to step."""

    weight: Tensor
    bias: Tensor

    def __init__(self, outputs: int, loss: str, channels: int, steps: int, features: int) -> None:
        super().__init__()
        self.outputs, self.loss, self.channels = outputs, loss, channels
        each = max(1, features // 168)
        exponents = np.linspace(0, np.log2(max(1, (steps - 1) / (_WIDTH - 1))), min(each, 20))
        dilations, counts = np.unique((2**exponents).astype(int), return_counts=True)
        counts, rng = (
            np.maximum(1, np.round(counts * each / counts.sum())).astype(int),
            np.random.default_rng(0),
        )
        stride = (steps // _MOST_POSITIONS) | 1  # odd, so that it is in step with few periods
        self.scales = nn.ModuleList(
            _Scale(channels, dilation, count, stride, rng)
            for _ in range(2)
            for dilation, count in zip(dilations.tolist(), counts.tolist(), strict=True)
        )
        self.register_buffer("weight", torch.zeros(168 * int((counts + 2).sum()), outputs))
        self.register_buffer("bias", torch.zeros(outputs))

    def forward(self, lengths: Tensor, *inputs: Tensor) -> Tensor:
        return self._features(inputs[0], lengths) @ self.weight + self.bias

    def fit(self, data: Examples, targets: Array) -> None:
        frames = data.named_inputs[INPUTS]
        rows = some_rows(data, targets, INPUTS, _MOST_EXAMPLES * frames.lengths.mean())
        if not self.weight.any():
            self._set_thresholds(
                torch.from_numpy(
                    frames.padded(np.random.default_rng(0).permutation(rows)[:32], np.nan)
                )
            )
        batches = [rows[i : i + 8] for i in range(0, len(rows), 8)]
        features = torch.cat(
            [
                self._features(
                    torch.from_numpy(frames.padded(at)), torch.from_numpy(frames.lengths[at])
                )
                for at in batches
            ]
        )
        weight, bias = widened(self.weight, self.outputs), widened(self.bias, self.outputs)
        wanted = as_columns(targets[rows], self.outputs, self.loss) - features @ weight - bias
        mean, std = features.mean(0), features.std(0).clamp(min=0.01)
        change = _ridge((features - mean) / std, wanted - wanted.mean(0)) / std[:, None]
        self.weight, self.bias = weight + change, bias + wanted.mean(0) - mean @ change

    def _series(self, frames: Tensor) -> list[Tensor]:
        """What each scale reads, as [batch, channels, steps]."""
        x = frames.reshape(frames.shape[0], -1, self.channels).transpose(1, 2)
        changes = nn.functional.pad(x[:, :, 1:] - x[:, :, :-1], (1, 0))
        return [each for each in (x, changes) for _ in range(len(self.scales) // 2)]

    def _features(self, frames: Tensor, lengths: Tensor) -> Tensor:
        lengths = lengths.to(frames.device) * (frames.shape[2] // self.channels)
        series = self._series(frames)
        real = torch.arange(series[0].shape[2], device=frames.device) < lengths[:, None, None]
        return torch.cat(
            [scale(x * real, lengths) for scale, x in zip(self.scales, series, strict=True)], 1
        )

    def _set_thresholds(self, frames: Tensor) -> None:
        """Each threshold is some quantile of its convolution over one random example."""
        rng = np.random.default_rng(0)
        for scale, x in zip(self.scales, self._series(frames), strict=True):
            assert isinstance(scale, _Scale)
            padding = x[:, :1, :: scale.stride].isnan()
            ranked = scale.convolve(x.nan_to_num()).masked_fill(padding, torch.inf)
            ranked.numpy().sort()  # ten times as fast as torch's sort
            shape = scale.thresholds.shape
            example, kernel = (
                torch.tensor(rng.integers(len(x), size=shape)),
                torch.arange(shape[0])[:, None],
            )
            share = torch.tensor(
                ((np.arange(shape.numel()) * (1 + 5**0.5) / 2 + rng.random()) % 1).reshape(shape)
            )
            place = (share * (~padding).sum(2)[example, 0]).long()
            # A threshold that equals a value would leave the outcome to rounding.
            scale.thresholds = ranked[example, kernel, place].nan_to_num(posinf=0) + 1e-3


def _ridge(x: Tensor, y: Tensor) -> Tensor:
    """Ridge weights for centred data, at the penalty of least leave-one-out error."""
    # A large constant in the Gram matrix acts as an intercept with no penalty.
    values, vectors = torch.linalg.eigh((x @ x.T).double() + 1e3 * x.shape[1] / len(x))
    projected = vectors.T @ y.double()

    def solve(penalty: Tensor) -> tuple[float, Tensor]:
        dual = vectors @ (projected / (values + penalty)[:, None])
        return float(
            (dual / (vectors.square() @ (1 / (values + penalty)))[:, None]).square().sum()
        ), dual

    return x.T @ min(map(solve, _PENALTIES * x.shape[1]), key=lambda fit: fit[0])[1].float()
