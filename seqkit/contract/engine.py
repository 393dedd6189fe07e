"""A trained network as a task sees it: named arrays in, named arrays out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.data.batch import INPUTS, OUTPUT, Named
from seqkit.data.examples import Ragged

State = tuple[Array, ...]  # each [any, batch, any]

HIDDEN = "hidden"  # the backbone's outputs [batch, steps, size], beside those of the heads
UNBLENDED = "unblended"  # [batch, members, ...], from a network that blends its members itself


class Engine(ABC):
    outputs: Sequence[str] = (HIDDEN,)  # those that it is known to have

    @abstractmethod
    def run(
        self, inputs: Named, outputs: Sequence[str], lengths: Array | None, state: State | None
    ) -> tuple[list[Array], State]:
        """These outputs for inputs [batch, steps, ...], and the state to go on from."""

    def __call__(
        self, inputs: Array | Named, lengths: Array | None = None, state: State | None = None
    ) -> tuple[Array, State]:
        """`run` for a network with one head."""
        named = inputs if isinstance(inputs, dict) else {INPUTS: inputs}
        (output,), state = self.run(named, [OUTPUT], lengths, state)
        return output, state

    def map[T, R](self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Apply a function that calls this engine, on as many cores as the engine can use."""
        return [function(item) for item in items]

    def each(self, sequences: Ragged) -> Any:
        """The prediction for each sequence: one array, or a list from a head for each step."""
        shapes = {
            self(sequences.values[None, :1].repeat(n, 1), np.array([n]))[0].shape for n in (1, 2)
        }
        return self.run_each({INPUTS: sequences}, [OUTPUT], [OUTPUT] * (len(shapes) > 1))[0]

    def run_each(
        self, inputs: Mapping[str, Ragged], outputs: Sequence[str], per_step: Collection[str] = ()
    ) -> list[Any]:
        """Each output for every sequence, in order. One that is `per_step` is a list of arrays."""
        main = inputs[INPUTS]
        if len(main) == 1:
            whole = {name: ragged.values[None] for name, ragged in inputs.items()}
            return self.run(whole, outputs, main.lengths, None)[0]
        batches = main.batches(128)

        def run_batch(rows: Array) -> list[Array]:
            padded = {name: ragged.padded(rows) for name, ragged in inputs.items()}
            return self.run(padded, outputs, main.lengths[rows], None)[0]

        order, results = np.argsort(np.concatenate(batches)), []
        for name, parts in zip(
            outputs, zip(*self.map(run_batch, batches), strict=True), strict=True
        ):
            if name in per_step:
                padded = [row for part in parts for row in part]
                pairs = zip(order.tolist(), main.lengths.tolist(), strict=True)
                results.append([padded[i][:length] for i, length in pairs])
            else:
                results.append(np.concatenate(parts)[order])  # type: ignore[arg-type]
        return results
