"""A text with the bounds of its tokens, and the rules that find those in plain text."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from seqkit.encoders.tokens import LETTERS

Bounds = Sequence[tuple[int, int]]


class Sentence(str):
    """To all else it is a plain text."""

    bounds: Bounds

    def __new__(cls, text: str, bounds: Bounds = ()) -> Self:
        sentence = super().__new__(cls, text)
        sentence.bounds = bounds
        return sentence

    @classmethod
    def of(cls, tokens: Sequence[str], between: str) -> Self:
        bounds, start = [], 0
        for token in tokens:
            bounds.append((start, start + len(token)))
            start += len(token) + len(between)
        return cls(between.join(tokens), bounds)

    @property
    def tokens(self) -> list[str]:
        return [self[start:end] for start, end in self.bounds]


@dataclass(frozen=True)
class Tokenizer:
    """Cuts plain text as the training data was cut."""

    unit: str
    joiners: str = "'’"  # marks that stay inside a word, as in `hip-hop`
    suffixes: Sequence[str] = ()  # that are tokens of their own, as `n't` is in some corpora

    @classmethod
    def fit(cls, unit: str, tokens: Iterable[str]) -> Self:
        counts, inside = Counter(token.lower() for token in tokens), Counter[str]()
        clitics = {token for token in counts if re.fullmatch(r"n't|'[a-z]{1,2}", token)}
        for token, count in counts.items():
            for mark in re.findall(r"(?<=[^\W\d])[^\w\s](?=\w)", token):
                inside[mark] += count
        joiners = {mark for mark, count in inside.items() if count > counts[mark] / 2}
        split_off = sum(counts[token] for token in clitics) > inside["'"]
        return cls(unit, "".join(sorted(joiners | {"'", "’"})), sorted(clitics) * split_off)

    def __call__(self, text: str) -> Sentence:
        bounds = []
        for match in self._pattern.finditer(text):
            word = match[0].lower().replace("’", "'")
            cut = next((len(end) for end in self.suffixes if word.endswith(end) and word != end), 0)
            start, end = match.span()
            bounds += [(start, end - cut), (end - cut, end)] if cut else [(start, end)]
        return Sentence(text, bounds)

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        inner = rf"[{re.escape(self.joiners)}]|(?<=\d)[.,:/](?=\d)"
        return re.compile(
            r"\S" if self.unit == "char" else rf"{LETTERS}(?:(?:{inner}){LETTERS})*|\S"
        )

    def to_json(self) -> dict[str, Any]:
        return {"unit": self.unit, "joiners": self.joiners, "suffixes": self.suffixes}
