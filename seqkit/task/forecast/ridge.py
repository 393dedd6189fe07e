"""Ridge regression from a window to its future: the baseline to beat, and a member of the ensemble.

Its form (shared by the columns, one for each, or over all of them), the level that it subtracts
and its penalty are chosen on validation data. All candidates come from the same few moments.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from seqkit.arrays import Array
from seqkit.task.forecast.windows import Windows

Form = Literal["shared", "each", "joint"]

_PENALTIES = np.logspace(-6, 1, 8)  # for each window
_LEVELS = ("last", "mean", "none")
_MOST_WINDOWS = 100_000
_MOST_FEATURES = 1024
_MOST_APART = 32


@dataclass(frozen=True)
class Ridge:
    weight: (
        Array  # [rows, horizon], or for `each` [targets, ...], or [rows, columns, horizon, targets]
    )
    bias: Array  # [horizon, targets]

    @property
    def equation(self) -> str:
        """For `einsum`, in numpy and in an exported graph alike."""
        return {2: "brt,rh->bht", 3: "brt,trh->bht", 4: "brc,rcht->bht"}[self.weight.ndim]

    @property
    def reads(self) -> tuple[int, int]:
        """How many of a window's last rows and first columns."""
        shape = self.weight.shape
        return shape[self.weight.ndim == 3], shape[1] if self.weight.ndim == 4 else self.bias.shape[
            1
        ]

    def __call__(self, past: Array) -> Array:
        rows, columns = self.reads
        # BLAS is worth its threads only for many windows. In training they would fight torch's.
        product = np.einsum(
            self.equation, past[:, -rows:, :columns], self.weight, optimize=len(past) > 128
        )
        forecast: Array = product + self.bias
        return forecast

    def state(self) -> dict[str, Any]:
        return {"ridge_weight": self.weight, "ridge_bias": self.bias}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Ridge | None:
        return cls(state["ridge_weight"], state["ridge_bias"]) if "ridge_weight" in state else None


class Choice(NamedTuple):
    error: float
    form: Form
    level: str
    penalties: Sequence[float]
    ridge: Ridge
    unexplained: float = 1.0  # its validation error, as a share of the last value's


def choose_ridge(train: Windows, valid: Windows, most: int = _MOST_WINDOWS) -> Choice:
    """Both need whole windows."""
    best = min(_candidates(train, valid, most), key=lambda choice: choice.error)
    naive = [
        np.mean((valid.future(at, True) - valid.values[at - 1, None, : valid.truth.shape[1]]) ** 2)
        for at in valid.chunks(2000)
    ]
    return best._replace(unexplained=best.error / max(float(np.mean(naive)), 1e-12))


def refit_ridge(choice: Choice, windows: Windows) -> Ridge:
    """The same form and penalty, on other rows."""
    moments = _moments(windows, choice.form, _MOST_WINDOWS)
    weights = [
        next(_solutions(group, windows, choice.form, choice.level, [penalty]))
        for group, penalty in zip(moments, choice.penalties, strict=True)
    ]
    return _as_ridge(weights, windows, choice.form)


def _candidates(train: Windows, valid: Windows, most: int) -> Iterator[Choice]:
    def best_of(fitting: Array, judging: Array, form: Form, level: str) -> Choice:
        fits = []
        for group, check in zip(fitting, judging, strict=True):
            weights = [*_solutions(group, train, form, level, _PENALTIES.tolist())]
            errors = [_error(weight, check) for weight in weights]
            fits.append((min(errors), _PENALTIES[np.argmin(errors)], weights[np.argmin(errors)]))
        errors, penalties, weights = map(list, zip(*fits, strict=True))
        return Choice(
            float(np.mean(errors)), form, level, penalties, _as_ridge(weights, train, form)
        )

    width, targets = train.values.shape[1], train.truth.shape[1]
    form: Form = "each" if 1 < targets <= _MOST_APART else "shared"
    apart = [
        _moments(part, form, most if targets <= _MOST_APART else most * 10 // targets + 1)
        for part in (train, valid)
    ]
    pooled = [moments.mean(axis=0, keepdims=True) for moments in apart]
    shared = min(
        (best_of(pooled[0], pooled[1], "shared", level) for level in _LEVELS),
        key=lambda each: each.error,
    )
    yield shared
    if form == "each":
        yield best_of(apart[0], apart[1], form, shared.level)
    if 1 < width <= _MOST_FEATURES and train.horizon * targets <= 4 * _MOST_FEATURES:
        fitting, judging = (_moments(part, "joint", most) for part in (train, valid))
        yield from (best_of(fitting, judging, "joint", level) for level in _LEVELS)


def _shape(windows: Windows, form: Form) -> tuple[int, int, int]:
    """The rows and columns that one regression reads, and the targets that it forecasts."""
    width, targets = (
        (windows.values.shape[1], windows.truth.shape[1]) if form == "joint" else (1, 1)
    )
    return min(windows.lookback, _MOST_FEATURES // width), width, targets


def _moments(windows: Windows, form: Form, most: int) -> Array:
    """For each regression, the mean of z z' over its samples z = [1, past, future]."""
    total, count, rows = np.zeros(1), 0, _shape(windows, form)[0]
    origins = np.concatenate(windows.chunks(most))
    size = max(1, 2**21 // ((rows + windows.horizon) * windows.values.shape[1]))
    for at in np.split(origins, range(size, len(origins), size)):
        past, future = windows.past(at, rows), windows.future(at, filled=True)
        if form == "joint":
            given = np.hstack([part.reshape(len(at), -1) for part in (past, future)])[None]
        else:
            given = np.concatenate([past[..., : future.shape[2]], future], axis=1).transpose(
                2, 0, 1
            )
            given = given if form == "each" else given.reshape(1, -1, given.shape[2])
        z = np.concatenate([np.ones((*given.shape[:2], 1)), given], axis=2)
        total, count = total + np.stack([group.T @ group for group in z]), count + z.shape[1]
    return total / count


def _solutions(
    moments: Array, windows: Windows, form: Form, level: str, penalties: Sequence[float]
) -> Iterator[Array]:
    """For each penalty, the weights on [1, past] of a fit that first subtracts this level."""
    rows, width, targets = _shape(windows, form)
    past_columns, size = np.tile(np.arange(width), rows), 1 + rows * width
    xx, xy = moments[:size, :size], moments[:size, size:]
    reads = np.zeros((size, width))  # each column's level, as weights on [1, past]
    if level == "last":
        reads[-width:] = np.eye(width)
    elif level == "mean":
        reads[1:] = np.eye(width)[past_columns] / rows
    centre = np.eye(size)
    centre[:, 1:] -= reads[:, past_columns]
    restore = reads[:, np.tile(np.arange(targets), windows.horizon)]
    spectrum, basis = np.linalg.eigh(centre.T @ xx @ centre)
    basis = centre @ basis
    target = basis.T @ (xy - xx @ restore)
    return (basis @ (target / (spectrum[:, None] + penalty)) + restore for penalty in penalties)


def _error(weight: Array, moments: Array) -> float:
    size = len(weight)
    cross = weight * (moments[:size, :size] @ weight - 2 * moments[:size, size:])
    return float(cross.sum() + np.trace(moments[size:, size:])) / len(weight.T)


def _as_ridge(weights: Sequence[Array], windows: Windows, form: Form) -> Ridge:
    stacked, shape = np.stack(weights).astype(np.float32), (windows.horizon, windows.truth.shape[1])
    if form == "joint":
        return Ridge(
            stacked[0, 1:].reshape(-1, windows.values.shape[1], *shape),
            stacked[0, 0].reshape(shape),
        )
    return Ridge(
        stacked[:, 1:] if form == "each" else stacked[0, 1:],
        np.broadcast_to(stacked[:, 0].T, shape).copy(),
    )
