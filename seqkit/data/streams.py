"""One long sequence, cut into batches of windows whose targets lie one step on."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from seqkit.arrays import Array
from seqkit.config import TrainConfig
from seqkit.data.batch import IGNORE, Batch, Epoch, check_sampling
from seqkit.errors import SeqkitError

# Held-out text is scored in chunks that run side by side. Each chunk first reads the text before
# it, so that its state is warm. The chunks are fixed: no batch size changes the loss.
_CHUNK, _WARM_UP = 2048, 128


def partition(
    length: int, batch_size: int, steps: int, rng: np.random.Generator
) -> tuple[Array, int]:
    """Where each row of a sequential partition starts, and how many batches the rows hold."""
    offset, batches = _offset_and_batches(length, batch_size, steps, rng)
    return offset + np.arange(batch_size) * ((length - 1 - offset) // batch_size), batches


def sequential_batches(ids: Array, batch_size: int, steps: int, rng: np.random.Generator) -> Epoch:
    """Sequential partitioning: rows go on from batch to batch, so the state can be carried."""
    rows, batches = partition(len(ids), batch_size, steps, rng)
    return Epoch(range(batches), lambda i: _windows(ids, rows + i * steps, steps, continues=i > 0))


def random_batches(ids: Array, batch_size: int, steps: int, rng: np.random.Generator) -> Epoch:
    """Random sampling: windows in shuffled order, each from a zero state."""
    offset, batches = _offset_and_batches(len(ids), batch_size, steps, rng)
    windows = rng.permutation((len(ids) - 1 - offset) // steps)[: batches * batch_size]
    plan = windows.reshape(batches, batch_size)
    return Epoch(plan, lambda row: _windows(ids, offset + steps * row, steps, continues=False))


def _offset_and_batches(
    length: int, batch_size: int, steps: int, rng: np.random.Generator
) -> tuple[int, int]:
    least = (batch_size + 1) * steps  # one batch and its last target, at the largest offset
    if length < least:
        raise SeqkitError(
            f"the training data has {length:,} steps, but train.batch_size {batch_size} with "
            f"train.bptt {steps} needs at least {least:,}. Give more data, or lower those"
        )
    offset = int(rng.integers(steps))
    return offset, (length - 1 - offset) // (batch_size * steps)


def _windows(ids: Array, starts: Array, steps: int, continues: bool) -> Batch:
    windows = ids[starts[:, None] + np.arange(steps + 1)]
    return Batch(windows[:, :-1], windows[:, 1:], continues=continues)


@dataclass(frozen=True)
class Stream:
    """A dataset of token ids in which every token but the first is a target.

    With a `table`, the ids are looked up in it batch by batch, so they can stay on disk.
    """

    ids: Array
    table: Array | None = None
    fingerprint: str = ""  # stands for the ids, if they are too many to checksum

    def epoch(self, config: TrainConfig, rng: np.random.Generator) -> Epoch:
        check_sampling(config, "sequential", "random")
        rows, steps = config.batch_size, config.bptt
        if config.sampling == "sequential":
            stored = sequential_batches(self.ids, rows, steps, rng)
        else:  # a short text, such as a held-out part, gives a smaller batch
            steps = min(steps, len(self.ids) // 2)
            stored = random_batches(self.ids, min(rows, len(self.ids) // steps - 1), steps, rng)
        return Epoch(stored.plan, lambda item: self._look_up(stored.make(item)))

    def evaluation(self, batch_size: int = 32) -> Iterator[Batch]:
        return itertools.chain.from_iterable(self.passes(batch_size))

    def passes(self, batch_size: int) -> list[Iterator[Batch]]:
        """The evaluation batches, in runs that share no state."""
        chunks = np.arange(0, len(self.ids) - 1, _CHUNK)[:, None]
        return [self._pass(chunks[i : i + batch_size]) for i in range(0, len(chunks), batch_size)]

    def last(self, count: int) -> Array:
        """At most so many ids from the end, looked up."""
        return self.ids[-count:] if self.table is None else self.table[self.ids[-count:]]

    def arrays(self) -> Iterator[Array]:
        yield np.frombuffer(self.fingerprint.encode(), np.uint8) if self.fingerprint else self.ids

    def _pass(self, first: Array) -> Iterator[Batch]:
        start, stop = np.maximum(first - _WARM_UP, 0), np.minimum(first + _CHUNK, len(self.ids) - 1)
        longest = int((stop - start).max())
        size = steps_at_once(len(first), 1 if self.table is None else int(self.table.max()))
        for done in range(0, longest, size):
            at = start + np.arange(done, min(done + size, longest))
            inputs, targets = (self.ids.take(at + ahead, mode="clip") for ahead in (0, 1))
            batch = self._look_up(Batch(inputs, targets, continues=done > 0))
            scored = (at >= first) & (at < stop)
            yield replace(batch, targets=np.where(scored, batch.targets.astype(int), IGNORE))

    def _look_up(self, batch: Batch) -> Batch:
        if self.table is None:
            return batch
        return replace(batch, inputs=self.table[batch.inputs], targets=self.table[batch.targets])


def steps_at_once(rows: int, tokens: int) -> int:
    """How many steps to score in one call, so that a large vocab's scores stay small."""
    return max(1, min(128, 2**23 // (rows * max(1, tokens))))
