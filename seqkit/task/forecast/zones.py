"""The time zone that a file implies, by its offsets or by the hours at which its clock jumps."""

from dataclasses import replace

import numpy as np
import polars as pl

from seqkit.arrays import Array
from seqkit.data.tables.times import Times
from seqkit.task.forecast.calendar import DAY, HOUR, usual_step

# One zone for each rule of summer time and offset in wide use.
_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Halifax", "America/Anchorage"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "Asia/Jerusalem"),
    "America/Santiago",
)


def with_zone(times: Times, ids: Array) -> Times:
    """The times with a zone, if one explains them. `ids` numbers each row's series."""
    if times.zone or not times.dated or len(times.values) < 3:
        return times
    wall = times.values
    if times.offsets is not None:
        changes = np.flatnonzero(np.diff(times.offsets))[:20]
        rows = np.concatenate([changes, changes + 1, [len(wall) - 1]])
        instants = _moments(wall[rows] - times.offsets[rows]).dt.replace_time_zone("UTC")
        for zone in _ZONES if len(changes) else ():
            if (
                instants.dt.convert_time_zone(zone)
                .dt.replace_time_zone(None)
                .equals(_moments(wall[rows]))
            ):
                return replace(times, zone=zone)
        return times

    order = np.argsort(ids, kind="stable")
    steps = np.diff(wall[order])
    forward = np.median(steps[:10_000]) >= 0
    steps = steps if forward else -steps
    step = usual_step(steps)
    jumps = wall[order[np.flatnonzero(np.abs(steps - step) == HOUR)]]
    days = jumps[(jumps + 2 * HOUR) % DAY < 7 * HOUR] // DAY  # clocks change at night
    if step > HOUR or not len(days):
        return times
    near = order[np.isin(wall[order] // DAY, days[:20])]

    def irregular(offsets: Array) -> float:
        instants = wall[near] - offsets
        return (
            np.inf if np.isnan(offsets).any() else float((np.abs(np.diff(instants)) != step).sum())
        )

    scores = {zone: irregular(_offsets(wall[near], ids[near], zone, forward)) for zone in _ZONES}
    zone = min(scores, key=scores.__getitem__)
    if scores[zone] >= irregular(np.zeros(1)):
        return times
    offsets = _offsets(wall, ids, zone, forward)
    return times if np.isnan(offsets).any() else replace(times, offsets=offsets, zone=zone)


def _offsets(wall: Array, ids: Array, zone: str, forward: bool) -> Array:
    """Of a time that comes twice, the earlier row is in summer time. NaN for one that never was."""
    rows = pl.struct(id=pl.Series(ids), time=pl.Series(wall), eager=True)
    earlier = rows.is_first_distinct() if forward else rows.is_last_distinct()
    choice = earlier.replace_strict({True: "earliest", False: "latest"})
    instants = _moments(wall).dt.replace_time_zone(zone, ambiguous=choice, non_existent="null")
    offsets: Array = np.round(wall - instants.dt.epoch("us").to_numpy() / 1e6)
    return offsets


def _moments(seconds: Array) -> pl.Series:
    return pl.Series(np.round(seconds * 1e6).astype("datetime64[us]"))
