"""The cycles in a recording, from its calendar and its values."""

from collections.abc import Sequence

import numpy as np

from seqkit.arrays import Array
from seqkit.task.forecast.calendar import DAY, MONDAY, WEEK
from seqkit.task.forecast.series import Recording, Series

_YEAR = 365.2425 * DAY
_PERIODS = {"hour": DAY, "weekday": WEEK, "month": _YEAR}
_WAVES = {"hour": 2, "weekday": 3, "month": 2}


def find_seasons(recording: Recording, given: int | None) -> tuple[int, int]:
    """The season, and a longer one or else the same, such as the week of hourly rows."""
    likeness, known = _autocorrelation(recording), recording.columns.calendar.seasons

    def at(lag: int) -> float:
        return float(likeness[lag]) if lag < len(likeness) else -1.0

    inner = likeness[1:-1]
    peaks = np.flatnonzero((inner > likeness[:-2]) & (inner >= likeness[2:])) + 1
    peak = int(peaks[likeness[peaks].argmax()]) if len(peaks) else 1
    clear = (
        at(peak) > max(0.25, 1.5 / np.sqrt(len(likeness)))
        and at(peak) - likeness[:peak].min() > 0.3
    )
    season = peak if clear else 1
    if known and not (
        clear
        and at(peak) > max(at(known[0]) if known[0] > 1 else 0.3, 0) + 0.2
        and peak not in known
        and 3 * peak < len(likeness)  # against the calendar, it must have come six times
    ):
        season = known[0]
    season = given or season
    longer = (
        known[-1]
        if known and at(known[-1]) > max(0.2, at(known[-1] // 2 // season * season))
        else season
    )
    return season, max(season, longer)


def _autocorrelation(recording: Recording) -> Array:
    """By lag, over the targets of many series, each without its trend."""
    sample = recording.series[:: len(recording.series) // 200 + 1]
    lags = min(max(map(len, sample)) // 2 + 1, 2000)
    total = np.zeros(lags)
    for series in (each for each in sample if len(each) > 3):
        values = series.values[-20_000:, : min(32, recording.columns.targets)]
        steps = np.arange(len(values))
        centred = values - np.vander(steps, 2) @ np.polyfit(steps, values, 1)
        power = (
            np.abs(
                np.fft.rfft(centred / (centred.std(0) + 1e-30), 2 * max(len(values), lags), axis=0)
            )
            ** 2
        )
        total += np.fft.irfft(power.sum(axis=1))[:lags]
    return total / (total[0] or 1)


def calendar_inputs(series: Series, times: Array, cycles: Sequence[str]) -> Array:
    """[times, waves]: where each time lies in the day, the week or the year.

    Zeros without dates.
    """
    columns = [np.empty((len(times), 0))]
    for name in cycles:
        if series.calendar.unit == "months":
            phase = times / 12
        else:
            phase = (series.clock.wall(times) - (MONDAY if name == "weekday" else 0)) / _PERIODS[
                name
            ]
        angles = 2 * np.pi * np.outer(phase, np.arange(1, _WAVES[name] + 1))
        dated = series.calendar.unit in ("seconds", "months")
        columns += [np.sin(angles) * dated, np.cos(angles) * dated]
    return np.hstack(columns)


def helpful_cycles(recording: Recording) -> list[str]:
    """The cycles in which the series rise and fall together, and which they have seen repeat."""
    calendar, helpful = recording.columns.calendar, []
    step = calendar.step * (_YEAR / 12 if calendar.unit == "months" else 1)
    for name, period in _PERIODS.items() if calendar.unit in ("seconds", "months") else ():
        rows = round(period / step)
        sample = [
            each
            for each in recording.series[:: len(recording.series) // 100 + 1]
            if len(each) >= 1.4 * rows
        ]
        if rows < 4 or not sample:
            continue
        x = np.vstack([calendar_inputs(each, each.times[-20_000:], [name]) for each in sample])
        y = np.concatenate([_detrended(each.values[-20_000:, 0]) for each in sample])
        explained = 1 - np.mean((y - x @ np.linalg.lstsq(x, y)[0]) ** 2) / max(np.mean(y**2), 1e-30)
        helpful += [name] * bool(explained > 0.02 + 3 * x.shape[1] / len(y))
    return helpful


def _detrended(values: Array) -> Array:
    steps = np.arange(len(values))
    rest: Array = values - np.polyval(np.polyfit(steps, values, 1), steps)
    return np.asarray(rest / (rest.std() + 1e-9 * np.abs(values).max() + 1e-30))
