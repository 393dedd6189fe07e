"""A guess at the language that a name comes from."""

import functools
import unicodedata
from typing import Any

import seqkit

_PUNCTUATION = (
    dict.fromkeys("’‘ʼʻ`´′", "'") | dict.fromkeys("‐‑‒–—", "-") | dict.fromkeys(",.·・", " ")
)
_HAN = "〓"  # before each Chinese character: many are too rare to know, but their script is not
_SHORTEST_WORD = 3  # shorter ones are initials, or particles such as "de" that lean on the next


class Names(seqkit.ClassificationTask):
    """A guess at the language that a name comes from."""

    def normalize(self, text: str) -> str:
        """Lower case, and Latin letters without their accents, which people often leave out."""
        if text.isascii():
            plain = text.replace("`", "'").replace(",", " ").replace(".", " ")
        else:
            plain = "".join(map(_plain, unicodedata.normalize("NFC", text)))
        return " ".join((plain if self.config.data.keep_case else plain.casefold()).split())

    def defaults(self, train: seqkit.Labelled) -> dict[str, Any]:
        defaults = super().defaults(train)
        defaults["data"] = defaults.get("data", {}) | {"unit": "char"}
        return defaults

    def about(self) -> dict[str, Any]:
        caveat = (
            "This is a guess at the language that a name comes from, not a fact about a person."
        )
        return super().about() | {"prompt": "Type names, one on each line", "caveat": caveat}

    def pieces(self, text: str) -> list[str]:
        """A full name is also judged word by word: training data mostly holds single names."""
        if not text.isalpha() and not any(map(str.isalpha, text)):
            return []
        if " " not in text:
            return [text]
        pieces, particles = [], ""
        for word in text.split():
            particles += word
            if len(word) >= _SHORTEST_WORD or not word.isascii():
                pieces.append(particles)
                particles = ""
            else:
                particles += " "
        pieces += [particles.strip()] if particles else []
        return [*pieces, text] if len(pieces) > 1 else pieces


@functools.lru_cache(2**14)
def _plain(character: str) -> str:
    if character in _PUNCTUATION:
        return _PUNCTUATION[character]
    if unicodedata.category(character) == "Cf":  # invisible, like a soft hyphen
        return ""
    if unicodedata.name(character, "").startswith("CJK"):
        return _HAN + unicodedata.normalize("NFKC", character)
    # Decomposing also splits Hangul into its letters, which far more names share.
    parts = [c for c in unicodedata.normalize("NFKD", character) if not "\u0300" <= c <= "\u036f"]
    return "".join(map(_latin, parts))


def _latin(letter: str) -> str:
    """ASCII for Latin letters that do not decompose, like ł, ø and ß."""
    if letter.isascii() or not unicodedata.name(letter, "").startswith("LATIN"):
        return letter
    from anyascii import anyascii

    return anyascii(letter) or letter
