"""How likely a language model finds given tokens."""

from collections.abc import Iterable, Iterator

import numpy as np

from seqkit.arrays import Array, log_softmax
from seqkit.contract.engine import Engine
from seqkit.data.batch import IGNORE, Batch
from seqkit.data.examples import Ragged
from seqkit.data.streams import steps_at_once


def target_logprobs(engine: Engine, batches: Iterable[Batch]) -> Iterator[Array]:
    """For each batch, the log-probability of each target, and 0 where it is not scored."""
    state = None
    for batch in batches:
        scores, state = engine(batch.inputs, None, state if batch.continues else None)
        scored = batch.targets != IGNORE
        picked = np.take_along_axis(log_softmax(scores), (batch.targets * scored)[..., None], 2)
        yield picked[..., 0] * scored


def text_logprobs(engine: Engine, texts: list[Array], vocab: int) -> list[Array]:
    """For each text's ids, the log-probability of each but the first."""
    ids = Ragged.of(texts)

    def padded_logprobs(rows: Array) -> Array:
        inputs, targets = ids.padded(rows)[:, :-1], ids.padded(rows, IGNORE)[:, 1:]
        size = steps_at_once(len(rows), vocab)
        batches = (
            Batch(inputs[:, i : i + size], targets[:, i : i + size], continues=i > 0)
            for i in range(0, inputs.shape[1], size)
        )
        return np.hstack([np.empty((len(rows), 0)), *target_logprobs(engine, batches)])

    batches = ids.batches(64)
    found: dict[int, Array] = {}
    for rows, logs in zip(batches, engine.map(padded_logprobs, batches), strict=True):
        found.update(zip(rows.tolist(), logs, strict=True))
    return [found[row][: len(text) - 1] for row, text in enumerate(texts)]
