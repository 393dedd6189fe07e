"""What arrays of numbers do not say about themselves: which axis is time, and what overlaps."""

from collections.abc import Sequence

import numpy as np

from seqkit.arrays import Array
from seqkit.errors import SeqkitError, log


def has_channels_first(items: Sequence[Array]) -> bool:
    """Whether time is the last axis, which it is where that one is long and runs smoothly."""
    sample = items[:100]
    if any(item.ndim != 2 or len(item) != len(sample[0]) for item in sample):
        return False
    first, last = len(sample[0]), min(item.shape[1] for item in sample)
    if last < max(2 * first, 16):
        return len({item.shape[1] for item in sample}) > 1
    values = np.nan_to_num(np.array([item[:, :last] for item in sample], float))
    along_first, along_last = (_smoothness(values, axis) for axis in (1, 2))
    if first == 1 or along_last > along_first + 0.2:
        log.warning(f"arrays of {first} by {last} are read as {last} steps (data.channels_first)")
        return True
    if last >= 4 * first and along_first < along_last + 0.2:
        raise SeqkitError(
            f"arrays of {first} by {last} may be {first} steps of {last} features, or {last} "
            f"steps of {first} channels. Set data.channels_first to false for the first, or true "
            "for the second"
        )
    return False


def _smoothness(values: Array, axis: int) -> float:
    """The correlation of neighbours along an axis."""
    centred = np.moveaxis(values - values.mean(axis=3 - axis, keepdims=True).mean(axis=0), axis, 0)
    return (
        float((centred[1:] * centred[:-1]).mean() / (centred.var() + 1e-30))
        if len(centred) > 1
        else 0.0
    )


def overlap(items: Sequence[Array]) -> bool:
    """Whether many of the examples go on where another is only half done, as sliding windows do."""
    starts = {item[:2].tobytes(): i for i, item in enumerate(items) if np.ptp(item[:2]) > 0}

    def is_continued(item: Array) -> bool:
        for step in range(1, min(len(item) - 1, 2000)):
            other = starts.get(item[step : step + 2].tobytes())
            if (
                other is not None
                and len(np.unique(item[step:])) > 6
                and np.array_equal(item[step:], items[other][: len(item) - step])
            ):
                return True
        return False

    return bool(np.mean([*map(is_continued, items[:: len(items) // 30 + 1])]) > 0.3)


def has_gaps(missing: Array) -> bool:
    """Whether a value is missing before the padding at the end."""
    present = np.flatnonzero(~missing.reshape(len(missing), -1).all(axis=1))
    return bool(len(present) and missing[: present[-1] + 1].any())
