"""Exponential smoothing and the Theta method, for many series at once.

One recursion runs every series under a grid of parameters. The forecast is their mean, weighted by
each one's likelihood, which is steadier on short series than the single best would be.
Series are rows of an array, with NaN before their first value.
"""

import itertools
from typing import NamedTuple

import numpy as np

from seqkit.arrays import Array

ALPHAS = (0.02, 0.08, 0.15, 0.25, 0.4, 0.55, 0.75, 0.95)
# A trend's rate of change as a share of alpha, and its damping. A damping of 0 means no trend.
TRENDS = ((0, 0), (0, 1), (0.05, 1), (0.15, 0.95), (0.35, 0.9), (0.7, 0.8))
GAMMAS = (0, 0.15, 0.35)  # as a share of 1 - alpha
_TEMPER = 0.4  # under Akaike's 0.5: the grid has few of the models that might be true
_ROWS_AT_ONCE = 96  # so that their states stay in the cache


class Smoothed(NamedTuple):
    ets: Array  # [series, horizon]
    theta: Array
    std: Array  # of the errors to expect


class Fits(NamedTuple):
    """For each series and each set of parameters."""

    forecasts: Array  # [series, grid, horizon]
    squares: Array  # the sum of the squared one-step errors
    relative_squares: Array  # the same, with each error as a share of its forecast
    log_forecasts: Array  # the sum of their logarithms


def history_rows(season: int) -> int:
    """How many of the last rows matter."""
    return max(150, min(12 * season, 1000), 3 * season)


def smooth(history: Array, season: int, horizon: int) -> Smoothed:
    counts = (~np.isnan(history)).sum(1)
    order, found = np.argsort(counts, kind="stable"), np.empty((3, len(history), horizon))
    for rows in np.split(order, range(_ROWS_AT_ONCE, len(order), _ROWS_AT_ONCE)):
        y = history[rows, -counts[rows].max() :].astype(float)
        unit = np.nanmean(np.abs(y), axis=1, keepdims=True) + 1e-30
        with np.errstate(all="ignore"):  # a form that does not suit a series gets no weight
            found[:, rows] = np.array(_smooth(y / unit, season, horizon)) * unit
    return Smoothed(*found)


def recursion(
    y: Array, level: Array, trend: Array, seasons: Array, grid: Array, multiply: bool, horizon: int
) -> Fits:
    """Holt-Winters in its error-correction form.

    level, trend  [series, grid or 1]: the states before each series' first value
    seasons       [series, season]: by the columns of `y`, modulo the season
    grid          [4, grid]: alpha, beta, phi and gamma
    """
    alpha, beta, phi, gamma = grid.astype(np.float32)
    shape, season = (len(y), len(alpha)), seasons.shape[1]
    level, trend = (np.broadcast_to(state, shape).astype(np.float32) for state in (level, trend))
    indices = np.broadcast_to(seasons.T[..., None], (season, *shape)).astype(np.float32)
    squares, relative, logs = np.zeros((3, *shape), np.float32)
    begun = ~np.isnan(y)
    for t, (values, active) in enumerate(
        zip(np.nan_to_num(y.T).astype(np.float32), begun.T, strict=True)
    ):
        rows = slice(int(active.argmax()), None) if np.all(active[1:] >= active[:-1]) else active
        index, damped = indices[t % season][rows], phi * trend[rows]
        base = level[rows] + damped
        forecast = base * index if multiply else base + index
        error = values[rows, None] - forecast
        squares[rows] += error * error
        relative[rows] += np.square(error / forecast)
        logs[rows] += np.log(forecast)
        adjusted = error / index if multiply else error
        level[rows], trend[rows] = base + alpha * adjusted, damped + beta * adjusted
        if season > 1:
            indices[t % season][rows] = index + gamma * (error / base if multiply else error)
    steps = np.arange(horizon)
    base = level[..., None] + trend[..., None] * (phi[:, None] ** (steps + 1)).cumsum(1).astype(
        np.float32
    )
    ahead = indices[(y.shape[1] + steps) % season].transpose(1, 2, 0)
    return Fits(base * ahead if multiply else base + ahead, squares, relative, logs)


def _smooth(y: Array, season: int, horizon: int) -> Smoothed:
    counts, positive = (~np.isnan(y)).sum(1, keepdims=True), np.nanmin(y, axis=1, keepdims=True) > 0
    forms = [(np.zeros((len(y), 1)), False)]
    if season > 1 and counts.max() >= 2 * season:
        forms += [
            (_seasonal_indices(y, season, multiply), multiply)
            for multiply in (False, True)[: 1 + int(positive.any())]
        ]

    grids, fits, costs = [], [], []
    for seasons, multiply in forms:
        seasonal = seasons.shape[1] > 1
        combinations = itertools.product(ALPHAS, TRENDS, GAMMAS if seasonal else [0])
        grid = np.array([(a, a * b, phi, g * (1 - a)) for a, (b, phi), g in combinations]).T
        adjusted = _adjust(y, seasons, multiply)
        (level, slope), (_, whole_slope) = (
            _line(adjusted, max(10, 2 * season)),
            _line(adjusted, y.shape[1]),
        )
        trend = np.where(grid[1] > 0, (slope + whole_slope) / 2, whole_slope) * (grid[2] > 0)
        first = _line(adjusted, 3, flat=True)[0] - 2 * trend
        fit = recursion(
            y,
            first + (level + (slope - trend) * 5 - first) * (1 - grid[0]) ** 3,
            trend,
            seasons,
            grid,
            multiply,
            horizon,
        )
        size = (
            3
            + (grid[2] > 0)
            + (grid[1] > 0)
            + ((grid[2] % 1) > 0)
            + seasonal * (season - 1 + (grid[3] > 0))
        )
        penalty = 2 * size * counts / np.maximum(counts - size - 1, 1) + 2 * np.log(grid.shape[1])
        additive = counts * np.log(fit.squares + 1e-12)
        relative = np.where(
            positive, counts * np.log(fit.relative_squares + 1e-12) + 2 * fit.log_forecasts, np.inf
        )
        usable = (
            (positive | (not multiply))
            & (counts >= 2 * season * seasonal)
            & np.isfinite(fit.forecasts).all(2)
        )
        costs.append(
            np.where(usable, np.nan_to_num([additive, relative], nan=np.inf) + penalty, np.inf)
        )
        grids.append(grid)
        fits.append(fit)

    cost, fit = (
        np.concatenate(costs, axis=2),
        Fits(
            *(
                np.nan_to_num(np.hstack(each), posinf=0, neginf=0)
                for each in zip(*fits, strict=True)
            )
        ),
    )
    by_errors = np.exp(-_TEMPER * (cost - cost.min(axis=(0, 2), keepdims=True)))
    by_errors /= by_errors.sum(axis=(0, 2), keepdims=True)
    weights = by_errors.sum(0)
    forecast = np.einsum("sg,sgh->sh", weights, fit.forecasts)

    alpha, beta, phi, gamma = (np.hstack(grids) @ weights.T)[..., None]
    lags = np.arange(1, horizon)
    carried = alpha + beta * (phi**lags).cumsum(1) + gamma * (lags % season == 0)
    growth = 1 + np.pad(np.square(carried).cumsum(1), ((0, 0), (1, 0)))
    additive, relative = (
        (w * each).sum(1, keepdims=True) for w, each in zip(by_errors, fit[1:3], strict=True)
    )
    variance = (additive + relative * forecast**2) / np.maximum(counts - 3, 1) * growth
    disagreement = np.einsum("sg,sgh->sh", weights, np.square(fit.forecasts - forecast[:, None]))
    return Smoothed(forecast, _theta(y, forms, horizon), np.sqrt(variance + disagreement))


def _theta(y: Array, forms: list[tuple[Array, bool]], horizon: int) -> Array:
    """Simple smoothing of the seasonally adjusted series, with half of its slope for a drift."""
    found, positive = np.empty((len(y), horizon)), np.nanmin(y, axis=1) > 0
    seasonal = _is_seasonal(y, forms[-1][0].shape[1])
    alphas = np.array([0.02, *np.linspace(0.1, 1, 10)])
    grid = np.stack([alphas, 0 * alphas, 0 * alphas + 1, 0 * alphas])
    for (seasons, multiply), rows in zip(
        forms, (~seasonal, seasonal & ~positive, seasonal & positive), strict=False
    ):
        if not rows.any():
            continue
        adjusted = _adjust(y[rows], seasons[rows], multiply)
        level, slope = _line(adjusted, 3, flat=True)[0], _line(adjusted, y.shape[1])[1]
        fit = recursion(
            adjusted, level - slope, slope / 2, np.zeros((len(level), 1)), grid, False, horizon
        )
        cost = (~np.isnan(adjusted)).sum(1, keepdims=True) * np.log(fit.squares + 1e-12)
        weights = np.exp((cost.min(1, keepdims=True) - cost) / 2)
        line = np.einsum("sg,sgh->sh", weights / weights.sum(1, keepdims=True), fit.forecasts)
        ahead = seasons[rows][:, (y.shape[1] + np.arange(horizon)) % seasons.shape[1]]
        found[rows] = line * ahead if multiply else line + ahead
    return found


def _is_seasonal(y: Array, season: int) -> Array:
    """Whether the autocorrelation at the season is significant at 90%, by Bartlett's formula."""
    counts, centred = (~np.isnan(y)).sum(1), np.nan_to_num(y - np.nanmean(y, axis=1, keepdims=True))
    sums = np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * y.shape[1])) ** 2)[:, : season + 1]
    acf = sums[:, 1:] / sums[:, :1]
    limit = 1.645 * np.sqrt((1 + 2 * np.square(acf[:, :-1]).sum(1)) / counts)
    # Under four seasons are too few for that test.
    few_seasons = (counts < 4 * season) & (acf[:, -1] > 0.5 * (1 - season / counts))
    seasonal: Array = ((acf[:, -1] > limit) | few_seasons) & (counts >= 2 * season) & (season > 1)
    return seasonal


def _seasonal_indices(y: Array, season: int, multiply: bool) -> Array:
    """Classical decomposition: each phase's mean departure from a centred moving average."""
    kernel = np.ones(season) if season % 2 else np.convolve(np.ones(season), [0.5, 0.5])
    average = np.lib.stride_tricks.sliding_window_view(y, len(kernel), axis=1) @ (kernel / season)
    average = np.pad(average, ((0, 0), (season // 2, season // 2)), constant_values=np.nan)
    departures = np.pad(
        y / average if multiply else y - average,
        ((0, 0), (0, -y.shape[1] % season)),
        constant_values=np.nan,
    )
    cycles = departures.reshape(len(y), -1, season)
    means = np.nansum(cycles, axis=1) / (~np.isnan(cycles)).sum(1)
    centre = means.mean(1, keepdims=True)
    return np.asarray(
        np.nan_to_num(means / centre if multiply else means - centre, nan=float(multiply))
    )


def _adjust(y: Array, seasons: Array, multiply: bool) -> Array:
    indices = seasons[:, np.arange(y.shape[1]) % seasons.shape[1]]
    adjusted: Array = y / indices if multiply else y - indices
    return adjusted


def _line(y: Array, rows: int, flat: bool = False) -> tuple[Array, Array]:
    """A line fitted to each series' first rows: its value just before them, and its slope."""
    steps = (~np.isnan(y)).cumsum(1)
    used = (steps > 0) & (steps <= rows)
    x_mean, y_mean = (
        np.sum(each, axis=1, where=used, keepdims=True) / used.sum(1, keepdims=True)
        for each in (steps, y)
    )
    x = (steps - x_mean) * used
    slope = (
        (x * np.nan_to_num(y)).sum(1, keepdims=True)
        / np.maximum((x * x).sum(1, keepdims=True), 1)
        * (not flat)
    )
    return y_mean - slope * x_mean, slope
