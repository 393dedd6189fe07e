"""A recording's parts: each series' newest rows are held out, after the history before them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seqkit.data.splits import Split
from seqkit.task.forecast.preprocessing import LEAST_HISTORY
from seqkit.task.forecast.series import Recording, Series
from seqkit.task.forecast.settings import ForecastData


def split(data: Recording, split: Split, options: ForecastData) -> list[Recording]:
    lengths = np.array([len(series) for series in data.series])
    roomy = (
        np.median(lengths[lengths >= lengths.max() / 4]) * max(split.amounts[1:]) >= options.horizon
    )
    parts: list[list[Series]] = [[], [], []]
    for series in data.series:
        rows = len(series)
        if options.split or roomy:
            ranges = [(each.start, each.stop) for each in split.in_order(rows)]
        else:  # no rows to spare for a test part. Few series need more origins from each.
            wanted = max(options.horizon, rows // 4 if len(lengths) < 20 else 0) * bool(
                split.amounts[1]
            )
            cut = max(rows - min(wanted, rows // 2), min(rows, LEAST_HISTORY + 1))
            ranges = [(0, cut), (cut, rows), (rows, rows)]
        ranges = ranges if ranges[0][1] else [(0, rows), (rows, rows), (rows, rows)]
        for part, (first, end) in zip(parts, ranges, strict=True):
            part += [
                replace(series.part(first, end), future=series.future[: 0 if end < rows else None])
            ] * (end > first)
    return [replace(data, series=part) for part in parts]


def joined(parts: Sequence[Recording]) -> Recording:
    """Parts that follow each other, as one."""
    by_id: dict[str | None, Series] = {}
    for series in (each for part in parts for each in part.series):
        by_id[series.id] = replace(series, first=by_id.get(series.id, series).first)
    return replace(parts[0], series=[*by_id.values()])
