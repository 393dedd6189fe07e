"""Ridge regression from a window to its future: the baseline to beat, and a part of the model.

Its form (shared by the columns, one for each, or over all of them), the level that it subtracts
and its penalty are chosen on validation data. All candidates come from the same few moments.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.data.windows import Windows

_PENALTIES = np.logspace(-6, 1, 8)  # for each window
_MOST_WINDOWS = 100_000
_MOST_JOINT_FEATURES = 1024
_MOST_OWN_FITS = 32


@dataclass(frozen=True)
class Ridge:
    weight: Array  # [1 or targets, rows, horizon]; if joint, [1, rows * columns, horizon * targets]
    bias: Array  # [horizon, targets]
    joint: bool
    name: str = ""
    unexplained: float = 1.0  # its validation error, as a share of the last value's

    def state(self, key: str) -> dict[str, Any]:
        form = {"joint": self.joint, "name": self.name}
        return {key: form, f"{key}_weight": self.weight, f"{key}_bias": self.bias}

    @classmethod
    def restore(cls, state: dict[str, Any], key: str) -> "Ridge":
        return cls(state[f"{key}_weight"], state[f"{key}_bias"], **state[key])

    def __call__(self, past: Array) -> Array:
        features = self.weight.shape[1]
        if self.joint:
            flat = past.reshape(len(past), -1)[:, -features:] @ self.weight[0]
            forecast: Array = flat.reshape(-1, *self.bias.shape)
        else:
            own = np.ascontiguousarray(past[:, -features:, : self.bias.shape[1]].transpose(2, 0, 1))
            forecast = (own @ self.weight).transpose(1, 2, 0)
        return forecast + self.bias


def fit_ridge(train: Windows, valid: Windows) -> Ridge:
    candidates = [*_column_by_column(train, valid), *_joint(train, valid)]
    error, ridge = min(candidates, key=lambda candidate: candidate[0])
    naive = [
        np.mean(
            (valid.future(at, filled=True) - valid.values[at - 1, None, : ridge.bias.shape[1]]) ** 2
        )
        for at in valid.chunks(2000)
    ]
    return replace(ridge, unexplained=error / max(float(np.mean(naive)), 1e-12))


def _column_by_column(train: Windows, valid: Windows) -> Iterator[tuple[float, Ridge]]:
    rows, horizon, targets = train.lookback, train.horizon, train.truth.shape[1]
    apart = 1 < targets <= _MOST_OWN_FITS

    def samples(past: Array, future: Array) -> Array:
        own = np.concatenate([past[..., :targets], future], axis=1).transpose(2, 0, 1)
        return own if apart else own.reshape(1, -1, rows + horizon)

    most = _MOST_WINDOWS if targets <= _MOST_OWN_FITS else _MOST_WINDOWS * 10 // targets
    fitting, judging = (_moments(part, samples, most) for part in (train, valid))
    columns = np.zeros(rows, int), np.zeros(horizon, int)
    error, weight, level = _best(fitting.mean(axis=0), judging.mean(axis=0), *columns)
    bias = np.repeat(weight[0, :, None], targets, axis=1)
    yield error, _ridge(weight[None, 1:], bias, False, f"shared, {level}")
    if apart:
        fits = [_best(*own, *columns, [level]) for own in zip(fitting, judging, strict=True)]
        weights = np.stack([fit[1] for fit in fits])
        error = float(np.mean([fit[0] for fit in fits]))
        yield error, _ridge(weights[:, 1:], weights[:, 0].T, False, f"each column, {level}")


def _joint(train: Windows, valid: Windows) -> Iterator[tuple[float, Ridge]]:
    width, horizon, targets = train.values.shape[1], train.horizon, train.truth.shape[1]
    rows = min(train.lookback, _MOST_JOINT_FEATURES // width)
    if width == 1 or not rows or horizon * targets > 4 * _MOST_JOINT_FEATURES:
        return

    def samples(past: Array, future: Array) -> Array:
        return np.hstack([part.reshape(len(past), -1) for part in (past[:, -rows:], future)])[None]

    fitting, judging = (_moments(part, samples, _MOST_WINDOWS)[0] for part in (train, valid))
    columns = np.tile(np.arange(width), rows), np.tile(np.arange(targets), horizon)
    error, weight, level = _best(fitting, judging, *columns)
    yield error, _ridge(weight[None, 1:], weight[0].reshape(horizon, -1), True, f"joint, {level}")


def _ridge(weight: Array, bias: Array, joint: bool, name: str) -> Ridge:
    return Ridge(weight.astype(np.float32), bias.astype(np.float32), joint, name)


def _moments(windows: Windows, samples: Callable[[Array, Array], Array], most: int) -> Array:
    """For each group of samples z = [1, past, future], the mean of z z'."""
    total, count = np.zeros(1), 0
    chunks = windows.chunks(most)
    for i in range(0, len(chunks), 4):
        origins = np.concatenate(chunks[i : i + 4])
        given = samples(windows.past(origins), windows.future(origins, filled=True))
        z = np.concatenate([np.ones((*given.shape[:2], 1)), given], axis=2)
        total, count = total + np.stack([own.T @ own for own in z]), count + z.shape[1]
    return total / count


def _best(
    fitting: Array,
    judging: Array,
    past_columns: Array,
    future_columns: Array,
    levels: tuple[str, ...] | list[str] = ("last", "mean", "none"),
) -> tuple[float, Array, str]:
    """The least validation error, its weights on the raw [1, past], and the level it subtracts."""
    size, width = 1 + len(past_columns), past_columns.max() + 1
    xx, xy = fitting[:size, :size], fitting[:size, size:]
    found: list[tuple[float, Array, str]] = []
    for level in levels:
        reads = np.zeros((size, width))  # each column's level, as weights on [1, past]
        if level == "last":
            reads[-width:] = np.eye(width)
        elif level == "mean":
            reads[1:] = np.eye(width)[past_columns] * width / len(past_columns)
        centre = np.eye(size)
        centre[:, 1:] -= reads[:, past_columns]
        restore = reads[:, future_columns]
        spectrum, basis = np.linalg.eigh(centre.T @ xx @ centre)
        basis = centre @ basis
        target = basis.T @ (xy - xx @ restore)
        for penalty in _PENALTIES:
            weight = basis @ (target / (spectrum[:, None] + penalty)) + restore
            cross = weight * (judging[:size, :size] @ weight - 2 * judging[:size, size:])
            error = (cross.sum() + np.trace(judging[size:, size:])) / len(future_columns)
            found = [min([*found, (float(error), weight, level)], key=lambda fit: fit[0])]
    return found[0]
