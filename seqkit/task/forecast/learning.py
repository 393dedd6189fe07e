"""What a served forecaster learns from: the sound stretches of its log, cut by age.

    older | recent | validation | test

A copy trains on the recent rows and a stretch of the older. Rows that were filled in, stuck or
wild are in no window, neither as its history nor as its future.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seqkit.arrays import Array
from seqkit.config import DataConfig, Settings
from seqkit.contract.abilities import Attempt, Observed
from seqkit.task.forecast.series import Recording, Series
from seqkit.task.forecast.settings import ForecastConfig

if TYPE_CHECKING:
    from seqkit.task.forecast import ForecastTask

_RECENT_SPANS = 10
_OLDER_SHARE = 0.1
_LEAST_STUCK_ROWS = 8
_FLAT = 0.002  # standard deviations: a change no larger than a stuck sensor's last digit
_WILD_FOR_NEIGHBOURS, _WILD_FOR_TRAINING = 8, 30  # standard deviations


def longest_flat_runs(values: Array, std: Array) -> Array:
    """For each column, the most rows in a row that hardly differ."""
    return _flat_runs(values, std).max(axis=0)


def sound_rows(values: Array, scale: Array, usual_flat_runs: Sequence[int]) -> Array:
    """Which rows were measured, move as such readings do, and lie near their neighbours."""
    scaled = (values - scale[0]) / scale[1]
    bad = ~(np.abs(scaled) < _WILD_FOR_TRAINING)
    bad |= _flat_runs(values, scale[1]) > np.maximum(
        2 * np.array(usual_flat_runs), _LEAST_STUCK_ROWS
    )
    around = sliding_window_view(
        np.pad(np.where(bad, 0, scaled), ((50, 50), (0, 0)), "symmetric"), 101, axis=0
    )[::10]
    low, middle, high = (
        each.repeat(10, axis=0)[: len(values)]
        for each in np.quantile(around, [0.16, 0.5, 0.84], axis=2)
    )
    bad |= np.abs(scaled - middle) > _WILD_FOR_NEIGHBOURS * np.maximum((high - low) / 2, 1)
    sound: Array = ~bad.any(axis=1)
    return sound


def plan_attempt(
    task: ForecastTask, streams: Sequence[Observed], learnt_up_to: int
) -> Attempt | None:
    config, one_span = task.config, task.rows_between_attempts()
    lookback, end = (
        config.data.lookback,
        max((int(each.numbers[-1]) for each in streams), default=0) + 1,
    )
    span = one_span * sum(each.numbers[-1] >= end - one_span for each in streams)  # they take turns
    test, valid = end - span, end - 2 * span
    recent = valid - max(_RECENT_SPANS * span, 8 * lookback)
    older, oldest = (
        int((valid - recent) * _OLDER_SHARE),
        min((int(each.numbers[0]) for each in streams), default=0),
    )
    if not span or valid - oldest < 2 * span + lookback or test < learnt_up_to:
        return None
    start = int(np.random.default_rng(end).integers(oldest, max(oldest + 1, recent - older)))
    scales = [
        task.preprocessor.scaler.of(each.series, np.nan_to_num(each.values[:lookback]))
        for each in streams
    ]
    sound = [
        sound_rows(each.values, scale, task.flat_runs)
        for each, scale in zip(streams, scales, strict=True)
    ]

    def recording(*ranges: tuple[int, int]) -> Recording:
        pairs = zip(streams, sound, strict=True)
        return Recording(
            [
                series
                for each, usable in pairs
                for bounds in ranges
                for series in _stretches(each, usable, bounds, config)
            ],
            task.columns,
        )

    parts = (
        recording((start, min(start + older, recent)), (recent, valid)),
        recording((valid, test)),
        recording((test, end)),
    )
    if min(len(parts[0]) / 2, len(parts[1]), len(parts[2])) < 0.7 * span:
        return None
    return Attempt(*parts, _fine_tuning(config), test)


def _stretches(
    stream: Observed, sound: Array, bounds: tuple[int, int], config: ForecastConfig
) -> list[Series]:
    """The sound stretches in this range of the log, each after the history that leads up to it."""
    (first, end), lookback, found = (
        np.searchsorted(stream.numbers, bounds).tolist(),
        config.data.lookback,
        [],
    )
    for start, stop in (
        np.flatnonzero(np.diff(sound, prepend=False, append=False)).reshape(-1, 2).tolist()
    ):
        start, stop = max(start, first - 2 * lookback), min(stop, end)
        values, scored_from = stream.values[start:stop], max(first - start, lookback)
        if len(values) - scored_from >= config.data.horizon:
            found.append(
                Series(
                    stream.series,
                    np.arange(len(values)),
                    values,
                    np.ones(values.shape, bool),
                    first=scored_from,
                )
            )
    return found


def _flat_runs(values: Array, std: Array) -> Array:
    """For each value, the length of the run of hardly different ones that it is in."""
    moves = ~(np.abs(np.diff(values, axis=0, prepend=np.inf)) <= _FLAT * std)
    return np.stack([np.bincount(run)[run] for run in moves.cumsum(axis=0).T], axis=1)


def _fine_tuning(config: ForecastConfig) -> Settings:
    train = config.train.model_dump() | {
        "epochs": 3,
        "batch_size": min(config.train.batch_size, 64),
    }
    if config.model.stateful:
        train |= {"epochs": 30, "batch_size": 2, "bptt": min(config.train.bptt, 32)}
    return {"data": config.data.model_dump(exclude=set(DataConfig.model_fields)), "train": train}
