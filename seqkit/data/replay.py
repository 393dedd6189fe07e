"""Datasets made of other datasets."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seqkit.arrays import Array
from seqkit.config import TrainConfig
from seqkit.data.batch import Batch, Dataset, Epoch
from seqkit.data.examples import Examples, Ragged

_OLD_FOR_EACH_NEW = 2


@dataclass(frozen=True)
class Mixture:
    """Every batch of each dataset, in random order."""

    datasets: Sequence[Dataset]

    def epoch(self, config: TrainConfig, rng: np.random.Generator) -> Epoch:
        epochs = [dataset.epoch(config, rng) for dataset in self.datasets]
        return _shuffled(epochs, [*map(len, epochs)], rng)

    def evaluation(self) -> Iterator[Batch]:
        return itertools.chain.from_iterable(dataset.evaluation() for dataset in self.datasets)

    def arrays(self) -> Iterator[Array]:
        return itertools.chain.from_iterable(dataset.arrays() for dataset in self.datasets)


@dataclass(frozen=True)
class Replay(Mixture):
    """New data, among batches of the `old`, so that the network does not forget that."""

    old: Dataset

    def epoch(self, config: TrainConfig, rng: np.random.Generator) -> Epoch:
        if config.sampling == "sequential":  # no state can be carried from one dataset to another
            config = config.model_copy(update={"sampling": "random"})
        *new, old = (dataset.epoch(config, rng) for dataset in (*self.datasets, self.old))
        counts = [*map(len, new)]
        return _shuffled(
            [*new, old], [*counts, min(len(old), _OLD_FOR_EACH_NEW * sum(counts))], rng
        )


def examples_for(head: str, data: Dataset) -> Examples:
    """All of the examples that have one target each for this head."""
    parts = data.datasets if isinstance(data, Mixture) else [data]
    found = [part for part in parts if isinstance(part, Examples) and head in part.named_targets]
    if len(found) == 1:
        return found[0]
    names = set.intersection(*({*part.named_inputs} for part in found))
    inputs = {name: Ragged.joined([part.named_inputs[name] for part in found]) for name in names}
    return Examples(
        inputs, {head: np.concatenate([np.asarray(x.named_targets[head]) for x in found])}
    )


def _shuffled(epochs: Sequence[Epoch], counts: Sequence[int], rng: np.random.Generator) -> Epoch:
    plan = rng.permutation([(i, batch) for i, count in enumerate(counts) for batch in range(count)])
    return Epoch(plan, lambda item: epochs[item[0]][item[1]])
