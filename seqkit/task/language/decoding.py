"""Choosing a language model's next tokens: greedy, sampled, or by beam search."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from seqkit.arrays import Array, log_softmax
from seqkit.contract.abilities import Decoding
from seqkit.contract.engine import Engine, State

Allowed = Callable[[list[list[int]]], Array]  # from each row's ids: 0 for a token that may follow


class Continuation(NamedTuple):
    ids: list[int]
    logprob: float  # the model's own, whatever the temperature or constraint


def temperature_of(options: Decoding) -> float:
    if options.temperature is not None or options.beams > 1:
        return options.temperature or 0.0
    return float(
        bool(
            options.top_k
            or options.top_p
            or options.samples > 1
            or options.unique
            or options.exclude
        )
    )


class Decoder:
    """Continuations of one context. With an `end` token, a row stops once it has chosen that."""

    def __init__(
        self, engine: Engine, context: Array, options: Decoding, allowed: Allowed, end: int | None
    ) -> None:
        self._engine, self._options, self._allowed, self._end = engine, options, allowed, end
        self._temperature = temperature_of(options)
        self._rng = np.random.default_rng(options.seed) if self._temperature else None
        self._state: State | None = None
        self._scores: Array  # of the next token, for each row
        for start in range(0, len(context), 128):
            self._read(context[None, start : start + 128])
        self._start = self._scores, self._state
        self.first = log_softmax(self._scores[0])  # of the token after the context
        self.found: list[Continuation] = []

    def sample(self, count: int) -> Iterator[int | None]:
        """Add so many continuations to `found`. After each step, the first one's new token."""
        self._scores, self._state = self._start
        rows: list[list[int]] = [[] for _ in range(count)]
        logprobs, running, uncounted = np.zeros(count), np.arange(count), []
        self._keep(np.zeros(count, int))
        # Log-probabilities cost far less for each token when they are worked out in a block.
        block = 1 if self._end is not None else max(1, 2**16 // self._scores.size)
        growing = rows
        for step in range(1, self._options.k + 1):
            scores = self._scores + self._allowed(growing)
            chosen = self._draw(scores, self._rng) if self._rng else scores.argmax(1)
            for row, token in zip(growing, chosen.tolist(), strict=True):
                row.append(token)
            uncounted.append(self._scores)
            if step % block == 0 or step == self._options.k:
                tokens = np.array([row[-len(uncounted) :] for row in growing])
                logs = log_softmax(np.stack(uncounted, axis=1))
                logprobs[running] += np.take_along_axis(logs, tokens[..., None], 2).sum((1, 2))
                uncounted.clear()
            yield rows[0][-1] if len(rows[0]) == step and rows[0][-1] != self._end else None
            if self._end is not None and self._end in chosen:
                going = np.flatnonzero(chosen != self._end)
                running, chosen, growing = (
                    running[going],
                    chosen[going],
                    [growing[i] for i in going],
                )
                self._keep(going)
            if step == self._options.k or not growing:
                break
            self._read(chosen[:, None])
        self.found += map(self._ended, rows, logprobs.tolist(), strict=True)

    def search(self, wanted: Callable[[Continuation], bool]) -> Iterator[None]:
        """Put the likeliest continuations that are `wanted` in `found`, best first."""
        options, rows, logprobs = self._options, [[]], np.zeros(1)  # type: ignore[var-annotated]
        for step in range(1, options.k + 1):
            totals = logprobs[:, None] + log_softmax(self._scores) + self._allowed(rows)
            if self._end is not None:
                ended = map(Continuation, rows, totals[:, self._end].tolist(), strict=True)
                self.found += (each for each in ended if np.isfinite(each.logprob) and wanted(each))
                self.found = sorted(self.found, key=lambda each: -each.logprob)[: options.samples]
                totals[:, self._end] = -np.inf
            width = min(options.beams, int(np.isfinite(totals).sum()))
            best = np.argpartition(-totals.ravel(), width - 1)[:width]
            parents, tokens = np.divmod(
                best[np.argsort(-totals.ravel()[best], kind="stable")], totals.shape[1]
            )
            rows = [
                [*rows[parent], token]
                for parent, token in zip(parents.tolist(), tokens.tolist(), strict=True)
            ]
            logprobs = totals[parents, tokens]
            yield
            if not rows or (
                len(self.found) == options.samples and logprobs[0] < self.found[-1].logprob
            ):
                return  # a longer one can only be less likely
            self._keep(parents)
            if step < options.k:
                self._read(tokens[:, None])
        self.found += filter(wanted, map(Continuation, rows, logprobs.tolist(), strict=True))

    def _ended(self, ids: list[int], logprob: float) -> Continuation:
        return Continuation(ids[:-1] if ids[-1:] == [self._end] else ids, logprob)

    def _read(self, ids: Array) -> None:
        scores, self._state = self._engine(ids, None, self._state)
        self._scores = scores[:, -1]

    def _keep(self, rows: Array) -> None:
        self._scores, self._state = (
            self._scores[rows],
            tuple(part[:, rows] for part in self._state or ()),
        )

    def _draw(self, scores: Array, rng: np.random.Generator) -> Array:
        options = self._options
        weights = np.exp(
            (scores - scores.max(axis=1, keepdims=True)) / max(self._temperature, 1e-6)
        )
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
