"""A forecaster's shape and schedule, from its data."""

import math
from dataclasses import replace

import numpy as np

from seqkit.arrays import scale_of, standardize
from seqkit.config import Settings, merge
from seqkit.task.forecast.ridge import choose_ridge
from seqkit.task.forecast.seasons import find_seasons, helpful_cycles
from seqkit.task.forecast.series import Recording
from seqkit.task.forecast.settings import ForecastConfig
from seqkit.task.forecast.windows import Windows

_LONG = 800  # training rows, from which a series has enough to learn its own scale and weights
_FEW_SERIES = 8


def forecast_defaults(config: ForecastConfig, train: Recording) -> Settings:
    model, lengths = config.model, np.array([len(series) for series in train.series])
    usual = int(np.median(lengths[lengths >= lengths.max() / 4]))  # new series do not count
    by_series = (usual >= _LONG and len(lengths) <= _FEW_SERIES and not config.data.known) or bool(
        config.stateful
        or model.linear == "residual"
        or {"relative", "columns"} & model.model_fields_set
    )
    if "scaling" in model.model_fields_set:
        by_series = model.scaling == "series"
    season, long_season = find_seasons(train, config.data.season)
    horizon = config.data.horizon
    if by_series:
        lookback = min(
            max(96, 2 * horizon, long_season if long_season <= 700 else 0), max(1, usual // 4)
        )
    else:
        if 4 * (cycle := max(train.columns.calendar.seasons, default=0)) <= usual and cycle < 200:
            # a week of hours, even if only some series have one
            long_season = max(long_season, cycle)
        wanted = max(3 * season, 2 * horizon, 16, long_season + season if long_season <= 400 else 0)
        lookback = min(wanted, max(int(np.quantile(lengths, 0.9)), 4), 720)
    settings: Settings = {
        "data": {"season": season, "lookback": lookback},
        "model": {"stateful": config.stateful, "scaling": "series" if by_series else "window"},
    }
    config = config.with_defaults(settings)
    if not by_series:
        return merge(settings, _across_series(config, train, usual))
    windows = max(1, int(np.maximum(lengths - config.data.lookback - horizon + 1, 0).sum()))
    return merge(
        settings,
        _stateful(config, windows) if config.stateful else _long_series(config, train, windows),
    )


def _across_series(config: ForecastConfig, train: Recording, usual: int) -> Settings:
    """Short or many series: one small network for all, and smoothing for each."""
    targets = np.concatenate(
        [series.values[-500:, : train.columns.targets] for series in train.series[:2000]]
    )
    windows, lookback = len(train) * train.columns.targets, config.data.lookback
    batch_size = max(1, min(128, max(16, windows // 16)) // train.columns.targets)
    steps = min(max(windows // 16, min(windows // 6, 600), 60), 1600)
    smooth = config.data.season or 1
    return {
        "model": {
            "hidden": 96,
            "segment": max(1, round(lookback / 10)),
            "dropout": 0.1,
            "calendar": helpful_cycles(train),
            "linear": "blend"
            if usual >= max(300, 3 * (lookback + config.data.horizon))
            else "none",
            "ets": smooth <= 366,
            "theta": smooth <= 366,
        },
        "train": {
            "loss": "mse"
            if (targets == 0).mean() > 0.2
            else "mae",  # the median of sparse counts is 0
            "batch_size": batch_size,
            "epochs": max(
                2, round(steps / math.ceil(min(len(train), Windows.MOST_IN_EPOCH) / batch_size))
            ),
        },
    }


def _stateful(config: ForecastConfig, windows: int) -> Settings:
    bptt = min(max(config.data.lookback, 16), 64, max(1, windows // 4))
    batch_size = min(max(windows // (30 * bptt), 1), 64)
    epochs = min(max(round(1500 * batch_size * bptt / windows), 2), 100)
    return {
        "model": {"linear": "none"},  # so that the exported graph is the whole model
        "train": {
            "sampling": "sequential",
            "bptt": bptt,
            "batch_size": batch_size,
            "epochs": epochs,
            "patience": 10,
        },
    }


def _long_series(config: ForecastConfig, train: Recording, windows: int) -> Settings:
    """Where little but nonlinearity is left to learn, the network corrects ridge.

    On noisy data it does better with a forecast of its own, robustly trained.
    """
    related, linear = _try_ridge(config, train)
    linear = (
        linear and config.model.linear == "blend" and "linear" not in config.model.model_fields_set
    )
    linear = linear or config.model.linear == "residual"
    sequences, lookback = 1 if related else train.columns.targets, config.data.lookback
    batch_size = max(16, min(256 // sequences, 2 ** round(math.log2(windows) / 2)))
    return {
        "model": {
            "hidden": 128 if linear or windows * sequences < 20_000 else 256,
            "segment": max(1, lookback // 30, min(lookback // 8, 12)),
            "columns": "together" if related else "apart",
            "relative": not linear,
            "linear": "residual" if linear else "blend",
            "dropout": 0.1 if linear else 0.4,
        },
        "train": {
            "loss": "mse" if linear else "mae",
            "lr": 0.003 if windows < 3000 else 0.001,
            "batch_size": batch_size,
            "epochs": min(max(round(850 * batch_size / windows), 1), 8 if windows > 3000 else 40),
        },
    }


def _try_ridge(config: ForecastConfig, train: Recording) -> tuple[bool, bool]:
    """Whether the columns tell about each other, and whether ridge leaves little unexplained."""
    columns, series = train.columns, max(train.series, key=len)
    values = series.values[-12_000:, : min(columns.past, 64)]
    values, targets = standardize(values, scale_of(values)), min(columns.targets, 64)
    lookback, horizon, cut = (
        min(config.data.lookback, 192),
        min(config.output_steps, 96),
        len(values) * 4 // 5,
    )
    has_inputs = columns.past > columns.targets
    if min(cut - lookback, len(values) - cut) <= horizon:
        return has_inputs, False
    fitting = Windows(
        values, values[:, :targets], np.array([[0, lookback, cut]]), lookback, horizon
    )
    choice = choose_ridge(
        fitting, replace(fitting, spans=np.array([[0, cut, len(values)]])), most=10_000
    )
    return choice.form == "joint" or has_inputs, choice.unexplained < 0.1
