"""From a prefix and the options of `generate` to its results."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from seqkit import limits
from seqkit.arrays import Array
from seqkit.contract.abilities import Decoding
from seqkit.contract.engine import Engine
from seqkit.contract.parts import Result
from seqkit.data.vocab import UNKNOWN
from seqkit.errors import SeqkitError, log, some
from seqkit.task.language.corpus import LINE_END
from seqkit.task.language.decoding import Continuation, Decoder, temperature_of

if TYPE_CHECKING:
    from seqkit.task.language import LanguageModelTask

_MOST_TRIES_FOR_EACH = 20


def generation(
    task: LanguageModelTask, engine: Engine, prefix: str, options: Decoding
) -> Iterator[str | list[Result]]:
    limits.check(len(prefix), limits.EXAMPLE_STEPS, "characters in the prefix")
    vocab, given, start = task.vocab, list(task.tokens(prefix)), task.normalize(prefix)
    unknown = vocab.unknown(given)
    if unknown and not any(token in vocab for token in given):
        raise SeqkitError(f"the model knows no token of the prefix: {some([*map(repr, unknown)])}")
    ordinary = np.where(task.counts > 0, 0.0, -np.inf)  # a text of one line has no line end
    ordinary[UNKNOWN] = -np.inf

    def allowed(rows: list[list[int]]) -> Array:
        if not options.constrain:
            return ordinary
        tails = ([*given[-16:], *vocab.decode(ids[-16:])] for ids in rows)
        fitting = np.array([task.may_follow(tail) for tail in tails]) & (ordinary == 0)
        stuck = ~fitting.any(axis=1, keepdims=True)  # after a prefix that breaks the rules
        return np.where(fitting | stuck, ordinary, -np.inf)

    def spell(found: Continuation) -> str:
        return task.join(vocab.decode(found.ids), start)

    taken = {task.normalize(text).strip().casefold() for text in options.exclude}
    picky = options.unique or bool(taken)

    def is_new(found: Continuation) -> bool:
        text = (start + spell(found)).strip().casefold() if picky or options.line else ""
        if picky and (text in taken or not text):
            return False
        taken.update([text] * options.unique)
        return True

    context = vocab.encode([LINE_END, *given])
    decoder = Decoder(engine, context, options, allowed, int(context[0]) if options.line else None)
    if options.beams > 1:
        yield from ("" for _ in decoder.search(is_new))
        kept = decoder.found
    else:
        kept, last, tries = (
            [],
            start,
            _MOST_TRIES_FOR_EACH * options.samples + 200
            if picky and temperature_of(options)
            else 1,
        )
        while len(kept) < options.samples and len(decoder.found) < tries:
            done, count = len(decoder.found), options.samples - len(kept)
            for token in decoder.sample(
                min(count * 3 // 2 + 8, limits.SAMPLES) if tries > 1 else count
            ):
                text = "" if token is None or picky else task.join(vocab.decode([token]), last)
                last = text or last
                yield text
            kept += filter(is_new, decoder.found[done:])
    if picky and len(kept) < options.samples:
        log.warning(
            f"found only {len(kept):,} new texts; a higher temperature or more beams give more"
        )

    extras: Result = {"unknown": unknown} if unknown else {}
    if options.top:
        scores = decoder.first + allowed([[]]).ravel()
        best = [i for i in np.argsort(-scores)[: options.top] if np.isfinite(scores[i])]
        extras["next"] = [
            {"token": vocab.tokens[i], "probability": math.exp(scores[i])} for i in best
        ]
    texts = [(spell(found), found.logprob) for found in kept[: options.samples]]
    yield [
        {"prefix": prefix, "continuation": text, "text": start + text, "logprob": logprob} | extras
        for text, logprob in texts
    ]
