"""A language model of Mandarin in pinyin, by letter or by syllable."""

import functools
import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

import seqkit
from seqkit import Array, Corpus, Engine, LanguageConfig, LanguageData, Metrics
from seqkit.plugins.pinyin.spelling import is_syllable, respell
from seqkit.plugins.pinyin.syllables import INTERJECTIONS, SYLLABLES


class PinyinData(LanguageData):
    unit: Literal["letter", "syllable"] = "letter"  # type: ignore[assignment]
    tones: bool = True


class PinyinConfig(LanguageConfig):
    data: PinyinData = Field(default_factory=PinyinData)


class Pinyin(seqkit.LanguageModelTask):
    """A language model of Mandarin in pinyin, by letter or by syllable."""

    config: PinyinConfig
    knows_tones = True  # until training data without any says otherwise

    def normalize(self, text: str) -> str:
        return respell(text, self.config.data.tones and self.knows_tones)

    def tokenize(self, text: str) -> Sequence[str]:
        return text if self.config.data.unit == "letter" else re.findall(r"\S+|\n", text)

    def join(self, tokens: Sequence[str], after: str) -> str:
        if self.config.data.unit == "letter":
            return "".join(tokens)
        spaced = zip([after[-1:] or "\n", *tokens], tokens, strict=False)
        return "".join(t if last.isspace() or t == "\n" else f" {t}" for last, t in spaced)

    def fit(self, train: Corpus, valid: Corpus) -> None:
        super().fit(train, valid)
        counts = train.counts()
        toned = sum(count for token, count in counts.items() if token[-1] in "1234")
        self.knows_tones = toned > 0.02 * len(train)  # a few numbers in the text are not tones

    def state(self) -> dict[str, Any]:
        return super().state() | {"knows_tones": self.knows_tones}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.knows_tones = state["knows_tones"]

    def may_follow(self, tokens: Sequence[str]) -> Array:
        if self.config.data.unit == "syllable":
            return np.array([token == "\n" or is_syllable(token) for token in self.vocab.tokens])
        begun = re.split(r"\s", "".join(tokens))[-1]
        finished = is_syllable(begun)
        toned = "1234" if self.knows_tones else ""
        return np.array(
            [
                finished if token.isspace() else begun + token in _beginnings(toned)
                for token in self.vocab.tokens
            ]
        )

    def evaluate(self, engine: Engine, data: Corpus) -> Metrics:
        samples = self.generate(engine, "", k=400, samples=64, seed=0)
        syllables = [word for sample in samples for word in sample["text"].split()[:-1]]
        real = sum(map(is_syllable, syllables)) / max(1, len(syllables))
        return super().evaluate(engine, data) | {"real_syllables": real}

    def suggest(self, data: Corpus) -> list[str]:
        return ["generate", "--prefix", "ni", "--k", "40"]


@functools.cache
def _beginnings(tones: str) -> frozenset[str]:
    whole = {syllable + tone for syllable in SYLLABLES | INTERJECTIONS for tone in ["", *tones]}
    return frozenset(word[:end] for word in whole for end in range(1, len(word) + 1))
