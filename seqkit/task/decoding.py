"""Choosing a language model's next tokens: greedy, sampled, or by beam search."""

from collections.abc import Callable, Iterator
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from seqkit import limits
from seqkit.arrays import Array, log_softmax
from seqkit.config import Count, Section, Seed
from seqkit.task.engine import Engine, State

Allowed = Callable[
    [list[list[int]]], Array
]  # from each row's ids: 0 where a token may follow, else -inf


class Decoding(Section):
    """Greedy unless told otherwise. `top_k`, `top_p` and `samples` imply a temperature of 1."""

    k: Annotated[int, Field(ge=0, le=limits.GENERATED_TOKENS)] = 100
    temperature: Annotated[float, Field(ge=0)] | None = None
    top_k: Count | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    beams: Annotated[int, Field(ge=1, le=limits.BEAMS)] = 1
    samples: Annotated[int, Field(ge=1, le=limits.SAMPLES)] = 1
    seed: Seed | None = None
    top: Count | None = None
    constrain: bool = False

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        if self.beams > 1 and (self.temperature or self.top_k or self.top_p):
            raise ValueError("beam search does not sample: drop temperature, top_k and top_p")
        if 1 < self.beams < self.samples:
            raise ValueError("beam search gives at most as many samples as it has beams")
        work = self.k * max(self.beams, self.samples)
        limits.check(work, 10 * limits.GENERATED_TOKENS, "k times beams or samples")
        return self

    @property
    def heat(self) -> float:
        if self.temperature is not None:
            return self.temperature
        return float(bool(self.top_k or self.top_p or self.samples > 1))


class Decoder:
    """Continuations of one context. `steps` grows them, a token at a time."""

    def __init__(self, engine: Engine, context: Array, options: Decoding, allowed: Allowed) -> None:
        self._engine, self._options, self._allowed = engine, options, allowed
        self._rng = np.random.default_rng(options.seed) if options.heat else None
        self._state: State | None = None
        for start in range(0, len(context), 128):
            self._feed(context[None, start : start + 128])
        self.first = log_softmax(self._scores[0])  # of the token after the context
        self.rows: list[list[int]] = [[]]
        self.logprobs = np.zeros(1)  # the model's own, whatever the temperature or constraint
        if options.beams == 1:
            self._keep(np.zeros(options.samples, int))

    def steps(self) -> Iterator[None]:
        options, uncounted = self._options, []
        block = max(1, 2**16 // self._scores.size)
        for step in range(1, options.k + 1):
            allowed = self._allowed(self.rows)
            if options.beams > 1:
                chosen = self._advance_beams(log_softmax(self._scores) + allowed)
            else:
                scores = self._scores + allowed
                chosen = self._sample(scores, self._rng) if self._rng else scores.argmax(1)
                uncounted.append(self._scores)
            for row, token in zip(self.rows, chosen.tolist(), strict=True):
                row.append(token)
            if uncounted and (step % block == 0 or step == options.k):
                self._count(np.stack(uncounted, axis=1))
                uncounted.clear()
            yield
            if step < options.k:
                self._feed(chosen[:, None])

    def _count(self, scores: Array) -> None:
        """Add the last tokens' log-probabilities. In a block, that costs far less for each."""
        tokens = np.array([row[-scores.shape[1] :] for row in self.rows])
        self.logprobs += np.take_along_axis(log_softmax(scores), tokens[..., None], 2).sum((1, 2))

    def _feed(self, ids: Array) -> None:
        scores, self._state = self._engine(ids, None, self._state)
        self._scores = scores[:, -1]

    def _keep(self, rows: Array) -> None:
        self.rows = [self.rows[i].copy() for i in rows]
        self.logprobs, self._scores = self.logprobs[rows], self._scores[rows]
        self._state = tuple(part[:, rows] for part in self._state or ())

    def _advance_beams(self, logs: Array) -> Array:
        totals = (self.logprobs[:, None] + logs).ravel()
        width = min(self._options.beams, int(np.isfinite(totals).sum()))
        best = np.argpartition(-totals, width - 1)[:width]
        best = best[np.argsort(-totals[best], kind="stable")]
        parents, tokens = np.divmod(best, logs.shape[1])
        self._keep(parents)
        self.logprobs = totals[best]
        return tokens

    def _sample(self, scores: Array, rng: np.random.Generator) -> Array:
        options = self._options
        weights = np.exp((scores - scores.max(axis=1, keepdims=True)) / max(options.heat, 1e-6))
        order = None
        if options.top_k or options.top_p:
            order = np.argsort(-scores, axis=1, kind="stable")[:, : options.top_k]
            weights = np.take_along_axis(weights, order, axis=1)
        if options.top_p:
            ahead = weights.cumsum(axis=1) - weights
            weights *= ahead < options.top_p * weights.sum(axis=1, keepdims=True)
        edges = weights.cumsum(axis=1)
        drawn: Array = (edges > rng.random((len(edges), 1)) * edges[:, -1:]).argmax(axis=1)
        return drawn if order is None else order[np.arange(len(order)), drawn]
