"""A trained network as a task sees it: arrays in, arrays out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from seqkit.arrays import Array
from seqkit.data.examples import Ragged

State = tuple[Array, ...]  # each [any, batch, any]
T = TypeVar("T")
R = TypeVar("R")


class Engine(ABC):
    @abstractmethod
    def __call__(
        self, inputs: Array, lengths: Array | None = None, state: State | None = None
    ) -> tuple[Array, State]:
        """The head's prediction for inputs [batch, steps, ...], and the state to go on from."""

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Apply a function that calls this engine, on as many cores as the engine can use."""
        return [function(item) for item in items]

    def each(self, sequences: Ragged) -> Array:
        """One prediction for each sequence, in order, from a head that gives one."""
        if len(sequences) == 1:
            return self(sequences.values[None], sequences.lengths)[0]
        batches = sequences.batches(128)
        given = [(sequences.padded(rows), sequences.lengths[rows]) for rows in batches]
        parts = self.map(lambda own: self(*own)[0], given)
        return np.concatenate(parts)[np.argsort(np.concatenate(batches))]
