"""What the trainer is fed: batches, from a dataset."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from seqkit.arrays import Array
from seqkit.config import TrainConfig
from seqkit.errors import SeqkitError

type Named = dict[str, Array]

IGNORE = -100
INPUTS, OUTPUT = "inputs", "output"  # the names of the main input, and of an only head
WITH_CONTEXT = "with_context"  # a stream's inputs, after the last few of those before


def unscored(targets: Array) -> float:
    """What stands among these targets for one that does not count."""
    return np.nan if targets.dtype.kind == "f" else IGNORE


@dataclass(frozen=True)
class Batch:
    """Inputs and targets are each one array, or several by name. Targets have their head's name."""

    inputs: Any  # [batch, steps] token ids, or [batch, steps, features]
    targets: Any
    lengths: Array | None = None  # [batch]; None where every row is full
    continues: bool = False  # each row goes on from the batch before, so its state is carried

    @property
    def named_inputs(self) -> Named:
        return self.inputs if isinstance(self.inputs, dict) else {INPUTS: self.inputs}

    @property
    def named_targets(self) -> Named:
        return self.targets if isinstance(self.targets, dict) else {OUTPUT: self.targets}

    @property
    def scored(self) -> int:
        """How many targets count."""
        return sum(
            int(
                np.count_nonzero(
                    ~np.isnan(targets) if targets.dtype.kind == "f" else targets != IGNORE
                )
            )
            for targets in self.named_targets.values()
        )

    def share(self, index: int, count: int) -> Batch:
        """One of `count` shares of the rows. With too few rows, one that is not scored."""
        if count == 1:
            return self
        enough = index < len(self.named_inputs[INPUTS])
        rows = slice(index, None, count) if enough else slice(0, 1)
        targets = {
            name: array[rows] if enough else np.full_like(array[rows], unscored(array))
            for name, array in self.named_targets.items()
        }
        inputs = {name: array[rows] for name, array in self.named_inputs.items()}
        return Batch(
            inputs, targets, None if self.lengths is None else self.lengths[rows], self.continues
        )


@dataclass(frozen=True)
class Epoch:
    """One pass over the data. Batches are made when asked for, so a run can resume at any."""

    plan: Sequence[Any] | Array
    make: Callable[[Any], Batch]

    def __len__(self) -> int:
        return len(self.plan)

    def __getitem__(self, position: int) -> Batch:
        return self.make(self.plan[position])

    def __iter__(self) -> Iterator[Batch]:
        return self.since(0)

    def since(self, position: int) -> Iterator[Batch]:
        return map(self.make, self.plan[position:])


class Dataset(Protocol):
    def epoch(self, config: TrainConfig, rng: np.random.Generator) -> Epoch:
        """Training batches, never none."""

    def evaluation(self) -> Iterable[Batch]:
        """Batches that score every target exactly once."""

    def arrays(self) -> Iterable[Array]:
        """The contents, so that a resumed run can tell if they changed."""


def check_sampling(config: TrainConfig, *allowed: str) -> None:
    if config.sampling not in (*allowed, "shuffled", "random"):
        raise SeqkitError(
            f"train.sampling: {config.sampling} does not fit this data; "
            f"choose from {', '.join(allowed)}"
        )
