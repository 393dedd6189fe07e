"""Recognising the rows of a series that a model has learnt, without keeping them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.task.forecast.series import Series


def fingerprints(series: Sequence[Series]) -> dict[str, Any]:
    """By each series' id, digests of its first and last rows, and its last time."""
    return {
        each.id or "": [_digest(each.values[:8]), _digest(each.values[-8:]), float(each.times[-1])]
        for each in series
    }


def past_learnt_rows(series: Series, learnt: Mapping[str, Any]) -> Series:
    """The series, to be forecast only after the rows that were learnt, if it holds those."""
    start, end, time = learnt.get(series.id or "", (None, None, 0))
    rows = int(np.searchsorted(series.times, time, "right"))
    first, last = series.values[:8], series.values[max(0, rows - 8) : rows]
    same = start == _digest(first) or end == _digest(last)
    return replace(series, first=rows) if same else series


def _digest(values: Array) -> str:
    return hashlib.blake2b(np.ascontiguousarray(values).data, digest_size=4).hexdigest()
