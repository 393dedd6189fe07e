"""Separate examples of any length, batched with others of about their length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seqkit.arrays import Array
from seqkit.config import TrainConfig
from seqkit.data.batch import Batch, Epoch, check_sampling, unscored

_BATCH_STEPS = 65_536  # rows times steps, so that one long row cannot blow up a batch
_BUCKET_BATCHES = 16  # batches sorted together: more would pad less, but mix less too


class Ragged:
    """Sequences of different lengths, end to end in one array."""

    def __init__(self, values: Array, lengths: Array) -> None:
        self.values = values
        self.lengths = lengths
        self.starts = lengths.cumsum() - lengths

    @classmethod
    def of(cls, sequences: Sequence[Array]) -> "Ragged":
        return cls(np.concatenate(sequences), np.array([len(s) for s in sequences]))

    def __len__(self) -> int:
        return len(self.lengths)

    def padded(self, rows: Array, fill: float = 0) -> Array:
        """These rows as [rows, longest, ...]."""
        lengths = self.lengths[rows]
        steps = np.arange(lengths.max())
        padded: Array = self.values.take(self.starts[rows, None] + steps, axis=0, mode="clip")
        padded[steps >= lengths[:, None]] = fill
        return padded

    def batches(self, size: int, rows: Array | None = None) -> list[Array]:
        """Row numbers, shortest rows first, in batches of at most `size`."""
        rows = np.arange(len(self)) if rows is None else rows
        rows = rows[np.argsort(self.lengths[rows], kind="stable")]
        batches = []
        while len(rows):
            cost = self.lengths[rows[:size]] * np.arange(1, min(size, len(rows)) + 1)
            fitting = max(1, int(np.searchsorted(cost, _BATCH_STEPS, side="right")))
            batches.append(rows[:fitting])
            rows = rows[fitting:]
        return batches


@dataclass(frozen=True)
class Examples:
    """A dataset of sequences, with a target for each sequence or (as `Ragged`) for each step."""

    inputs: Ragged
    targets: Array | Ragged

    def epoch(self, config: TrainConfig, rng: np.random.Generator) -> Epoch:
        classes = self.targets if isinstance(self.targets, np.ndarray) else None
        check_sampling(config, "shuffled", *(["balanced"] if classes is not None else []))
        count = len(self.inputs)
        if config.sampling == "balanced" and classes is not None:
            weights = 1 / np.bincount(classes)[classes]
            order = rng.choice(count, count, p=weights / weights.sum())
        else:
            order = rng.permutation(count)
        bucket = config.batch_size * _BUCKET_BATCHES
        plan = [
            rows
            for start in range(0, count, bucket)
            for rows in self.inputs.batches(config.batch_size, order[start : start + bucket])
        ]
        rng.shuffle(plan)
        return Epoch(plan, self._batch)

    def evaluation(self) -> Epoch:
        return Epoch(self.inputs.batches(256), self._batch)

    def arrays(self) -> Iterator[Array]:
        yield from (self.inputs.values, self.inputs.lengths)
        yield self.targets.values if isinstance(self.targets, Ragged) else self.targets

    def _batch(self, rows: Array) -> Batch:
        if isinstance(self.targets, Ragged):
            targets = self.targets.padded(rows, unscored(self.targets.values))
        else:
            targets = self.targets[rows]
        return Batch(self.inputs.padded(rows), targets, self.inputs.lengths[rows])
