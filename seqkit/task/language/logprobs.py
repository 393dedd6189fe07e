"""How likely a language model finds given tokens."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from seqkit.arrays import Array
from seqkit.contract.engine import Engine
from seqkit.data.batch import IGNORE, OUTPUT, Batch
from seqkit.data.examples import Ragged
from seqkit.data.streams import steps_at_once


def scores_for(
    engine: Engine, batches: Iterable[Batch], outputs: Sequence[str]
) -> Iterator[tuple[Array, list[Array]]]:
    """Each batch's targets, and the scores [batch, n, steps, tokens] of each of these outputs."""
    state = None
    for batch in batches:
        found, state = engine.run(
            batch.named_inputs, outputs, None, state if batch.continues else None
        )
        yield batch.targets, [each.reshape(len(each), -1, *each.shape[-2:]) for each in found]


def picked(scores: Array, targets: Array) -> Array:
    """The log-probability of each target. `scores` has a further axis, and is overwritten."""
    scores -= scores.max(-1, keepdims=True)
    chosen = np.take_along_axis(scores, targets[..., None], -1)[..., 0].astype(float)
    logs: Array = chosen - np.log(np.exp(scores, out=scores).sum(-1))
    return logs


def target_logprobs(
    engine: Engine, batches: Iterable[Batch], outputs: Sequence[str] = (OUTPUT,)
) -> Iterator[Array]:
    """For each batch, [batch, n, steps]: each scored target's log-probability, else 0."""
    for targets, found in scores_for(engine, batches, outputs):
        scored = (targets != IGNORE)[:, None]
        yield np.hstack([picked(scores, targets[:, None] * scored) for scores in found]) * scored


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
        logs = (each[:, 0] for each in target_logprobs(engine, batches))
        return np.hstack([np.empty((len(rows), 0)), *logs])

    batches = ids.batches(64)
    found: dict[int, Array] = {}
    for rows, logs in zip(batches, engine.map(padded_logprobs, batches), strict=True):
        found.update(zip(rows.tolist(), logs, strict=True))
    return [found[row][: len(text) - 1] for row, text in enumerate(texts)]
