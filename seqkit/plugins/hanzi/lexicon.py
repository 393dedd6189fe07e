"""Characters with their readings.

A token is a character read as one toneless syllable, as `行xing`.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from seqkit import Array

OTHER = 1  # the token, and the syllable, of any stretch of other text
CHOICES = 24  # the commonest characters of a syllable, which the network chooses among
_HANZI = re.compile("([\u3400-\u9fff]+)")


def read_aloud(text: str) -> list[str]:
    """The tokens of a text, with an empty one for each stretch of other text."""
    from pypinyin import lazy_pinyin

    tokens = []
    for i, run in enumerate(_HANZI.split(text)):
        if i % 2:
            syllables = lazy_pinyin(run, errors=list)
            tokens += [
                char + sound if sound.isascii() else ""
                for char, sound in zip(run, syllables, strict=True)
            ]
        elif run.strip():
            tokens.append("")
    return tokens


class Lexicon:
    def __init__(
        self,
        tokens: Iterable[str] = ("", ""),
        tones: Iterable[int] = (0, 0),
        counts: Iterable[int] = (0, 0),
    ) -> None:
        """`tones` has a bit for each tone that a token can have. Ids stay as they are for good."""
        self.tokens, self.tones, self.counts = (
            list(tokens),
            np.array(list(tones)),
            np.array(list(counts)),
        )
        self.syllables = {
            sound: i
            for i, sound in enumerate(dict.fromkeys(token[1:] for token in self.tokens), OTHER)
        }
        self._by_syllable: dict[str, list[int]] = defaultdict(list)
        for id, token in enumerate(self.tokens[OTHER:], OTHER):
            self._by_syllable[token[1:]].append(id)

    def extended(self, counts: Counter[str]) -> Lexicon:
        """With these tokens, commonest first, and then all readings of the everyday characters."""
        from pypinyin import Style, pinyin

        everyday = (
            bytes([row, cell]).decode("gb2312", "ignore")
            for row in range(0xB0, 0xD8)
            for cell in range(0xA1, 0xFF)
        )
        tones: dict[str, int] = defaultdict(int)
        for char in dict.fromkeys(
            [*filter(None, everyday), *(token[0] for token in counts if token)]
        ):
            for reading in pinyin(char, Style.TONE3, heteronym=True, neutral_tone_with_five=True)[
                0
            ]:
                if reading.isascii():
                    tones[char + reading[:-1]] |= 1 << int(reading[-1])
        known = set(self.tokens)
        new = [
            token
            for token in dict.fromkeys([*(token for token, _ in counts.most_common()), *tones])
            if token not in known
        ]
        tokens = self.tokens + new
        return Lexicon(
            tokens,
            [*self.tones, *(tones[token] or 1 << 5 for token in new)],
            np.pad(self.counts, (0, len(new))) + [counts[token] for token in tokens],
        )

    def encode(self, tokens: Iterable[str]) -> Array:
        return np.fromiter(map(self._ids.get, tokens, itertools.repeat(OTHER)), np.int32)

    def candidates(self, syllable: str, tone: int, unfinished: bool) -> Array:
        """The tokens that can be read so.

        Any syllable may lose its tone, so the neutral one fits all.
        """
        sounds = (
            [sound for sound in self.syllables if sound.startswith(syllable)]
            if unfinished
            else [syllable]
        )
        ids = np.array([id for sound in sounds for id in self._by_syllable[sound]])
        return ids[self.tones[ids] >> tone & 1 > 0] if tone in (1, 2, 3, 4) else ids

    @cached_property
    def syllable_of(self) -> Array:
        return np.array([self.syllables[token[1:]] for token in self.tokens], np.int32)

    @cached_property
    def choice_of(self) -> Array:
        """Each token's place among those of its syllable. The rare ones share the last."""
        places = np.zeros(len(self.tokens), int)
        for ids in self._by_syllable.values():
            places[ids] = np.minimum(np.arange(len(ids)), CHOICES - 1)
        return places

    @cached_property
    def syllable_costs(self) -> dict[str, float]:
        """Minus the log-probability of each syllable."""
        counts = np.bincount(self.syllable_of, self.counts) + 0.5
        costs = (np.log(counts.sum()) - np.log(counts)).tolist()
        return {sound: costs[i] for sound, i in self.syllables.items() if sound}

    @cached_property
    def beginnings(self) -> frozenset[str]:
        return frozenset(sound[:end] for sound in self.syllables for end in range(1, len(sound)))

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {token: id for id, token in enumerate(self.tokens)}

    def state(self) -> dict[str, Any]:
        return {"tokens": self.tokens, "tones": self.tones.astype(np.uint8), "counts": self.counts}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Lexicon:
        return cls(state["tokens"], state["tones"].tolist(), state["counts"].tolist())
