"""What tasks on text share: their settings, and the way from text to tokens."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

from seqkit.config import Count, DataConfig, ModelConfig, Share
from seqkit.task.spec import Part

# Chinese and Japanese leave no spaces between words, so each of their characters is a token.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])+"  # with their marks
_WORD = rf"{_LETTERS}(?:['’]{_LETTERS})*|\S|\n"


class TokenData(DataConfig):
    unit: Literal["char", "word"] = "char"
    min_count: Count = 1


class TokenModel(ModelConfig):
    input: Literal["embedding", "one_hot"] = "embedding"
    embedding: Count = 64
    token_dropout: Share = 0.0

    def input_part(self, tokens: int) -> Part:
        return Part(
            "seqkit.models.inputs:TokenInput",
            tokens=tokens,
            embedding=self.embedding if self.input == "embedding" else None,
            token_dropout=self.token_dropout,
        )


def split_text(text: str, unit: str) -> Sequence[str]:
    """Characters, or else words, punctuation marks and line ends."""
    return text if unit == "char" else re.findall(_WORD, text)


def join_words(words: Iterable[str], after: str) -> str:
    """Words as running text that goes on from the text `after`."""
    pieces, last = [], after[-1:] or "\n"
    for word in words:
        tight = last in "\n ([{“" or word in "\n.,;:!?)]}”" or _is_wide(last) or _is_wide(word[0])
        pieces.append(word if tight else f" {word}")
        last = word[-1]
    return "".join(pieces)


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF" and not "가" <= character <= "힣"


def as_texts(inputs: str | Iterable[object]) -> list[str]:
    """A list of texts, from one text or from many. A missing value becomes an empty text."""
    if isinstance(inputs, str):
        return [inputs]
    return [x if isinstance(x, str) else "" if x is None or x != x else str(x) for x in inputs]
