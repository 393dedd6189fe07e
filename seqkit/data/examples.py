"""Separate examples of any length, batched with others of about their length."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seqkit.arrays import Array
from seqkit.config import TrainConfig
from seqkit.data.batch import INPUTS, OUTPUT, Batch, Epoch, check_sampling, unscored

_BATCH_STEPS = 65_536  # rows times steps, so that one long row cannot blow up a batch
_BUCKET_BATCHES = 16  # batches sorted together: more would pad less, but mix less too


class Ragged:
    """Sequences of different lengths, end to end in one array."""

    def __init__(self, values: Array, lengths: Array) -> None:
        self.values = values
        self.lengths = lengths
        self.starts = lengths.cumsum() - lengths

    @classmethod
    def of(cls, sequences: Sequence[Array]) -> Ragged:
        return cls(np.concatenate(sequences), np.array([len(s) for s in sequences]))

    @classmethod
    def joined(cls, parts: Sequence[Ragged]) -> Ragged:
        values, lengths = zip(*((part.values, part.lengths) for part in parts), strict=True)
        return cls(np.concatenate(values), np.concatenate(lengths))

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
    """A dataset of sequences, with a target for each sequence or (as `Ragged`) for each step.

    Inputs and targets may also be several, by name.
    """

    inputs: Ragged | Mapping[str, Ragged]
    targets: Array | Ragged | Mapping[str, Array | Ragged]

    @property
    def named_inputs(self) -> Mapping[str, Ragged]:
        return self.inputs if isinstance(self.inputs, Mapping) else {INPUTS: self.inputs}

    @property
    def named_targets(self) -> Mapping[str, Array | Ragged]:
        return self.targets if isinstance(self.targets, Mapping) else {OUTPUT: self.targets}

    def epoch(self, config: TrainConfig, rng: np.random.Generator) -> Epoch:
        main, first = self.named_inputs[INPUTS], next(iter(self.named_targets.values()))
        classes = isinstance(first, np.ndarray) and first.ndim == 1 and first.dtype.kind in "iu"
        check_sampling(config, "shuffled", *["balanced"] * classes)
        if config.sampling == "balanced":
            _, label, counts = np.unique(np.asarray(first), return_inverse=True, return_counts=True)
            order = rng.choice(len(main), len(main), p=1 / counts[label] / len(counts))
        else:
            order = rng.permutation(len(main))
        bucket = config.batch_size * _BUCKET_BATCHES
        plan = [
            rows
            for start in range(0, len(main), bucket)
            for rows in main.batches(config.batch_size, order[start : start + bucket])
        ]
        rng.shuffle(plan)
        return Epoch(plan, self.batch)

    def evaluation(self) -> Epoch:
        return Epoch(self.named_inputs[INPUTS].batches(256), self.batch)

    def arrays(self) -> Iterator[Array]:
        for values in (*self.named_inputs.values(), *self.named_targets.values()):
            yield from (values.values, values.lengths) if isinstance(values, Ragged) else [values]

    def batch(self, rows: Array) -> Batch:
        inputs = {name: ragged.padded(rows) for name, ragged in self.named_inputs.items()}
        targets = {
            name: values.padded(rows, unscored(values.values))
            if isinstance(values, Ragged)
            else values[rows]
            for name, values in self.named_targets.items()
        }
        return Batch(
            inputs if isinstance(self.inputs, Mapping) else inputs[INPUTS],
            targets if isinstance(self.targets, Mapping) else targets[OUTPUT],
            self.named_inputs[INPUTS].lengths[rows],
        )
