"""What all tasks on text share: their settings, and the way from text to tokens."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

from seqkit.config import Count, DataConfig, ModelConfig, Share
from seqkit.contract.spec import Part

# Chinese and Japanese leave no spaces between words, so each of their characters is a token.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
LETTERS = rf"(?:[^\W{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff])+"  # with their marks
WORD = rf"{LETTERS}(?:['’]{LETTERS})*|\S|\n"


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


@functools.cache
def word_pattern(ascii: bool = False) -> re.Pattern[str]:
    """For ASCII, a short pattern finds the same words, and compiles and runs much faster."""
    return re.compile(r"\w+(?:'\w+)*|\S|\n" if ascii else WORD)


def split_text(text: str, unit: str) -> Sequence[str]:
    """Characters, or else words, punctuation marks and line ends."""
    return text if unit == "char" else word_pattern(text.isascii()).findall(text)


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
