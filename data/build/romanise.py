"""Latin spellings of names, closer to those on passports than a letter-by-letter table gives."""

import re
import unicodedata

from anyascii import anyascii
from pypinyin import lazy_pinyin

GREEK_DIGRAPHS = {
    "ου": "ou",
    "(?<=[αε])υ(?=[θκξπστφχψ])": "f",
    "(?<=[αε])υ": "v",
    "^μπ": "b",
    "^ντ": "d",
    "^γκ": "g",
    "γγ": "ng",
}
# Revised Romanization, and what Koreans customarily write in its place.
KOREAN_CUSTOM = {
    "^yeong$": "young",
    "^u(?=n?$)": "woo",
    "(?<=[jsh])u(?=n?$)": "oo",
    "eo(?=n)": "u",
    "(?<=h)ui": "ee",
    "^g(?=[iy])": "k",
    "^sin$": "shin",
}
# Long vowels go unmarked (Sato, Ono), but not vowels that meet at a seam (Inoue, Matsuura).
JAPANESE_LONG_VOWELS = {"o[ou](?!e|chi|ka$)": "o", "uu(?!ra|chi|e)": "u"}


def rewrite(text: str, rules: dict[str, str]) -> str:
    for pattern, replacement in rules.items():
        text = re.sub(pattern, replacement, text)
    return text


def chinese(name: str) -> str:
    return "".join(lazy_pinyin(name, v_to_u=True)).capitalize()


def greek(name: str) -> str:
    unstressed = unicodedata.normalize("NFD", name.lower()).replace("\u0301", "")
    return anyascii(rewrite(unstressed, GREEK_DIGRAPHS)).title()


def japanese(romaji: str) -> str:
    return rewrite(romaji, JAPANESE_LONG_VOWELS).capitalize()


def korean(name: str) -> list[str]:
    """A given name in its official and its customary spelling: Jiyeong, Ji-young."""
    syllables = [anyascii(syllable).lower() for syllable in name]
    customary = [rewrite(syllable, KOREAN_CUSTOM) for syllable in syllables]
    return ["".join(syllables).capitalize(), "-".join(customary).capitalize()]


def russian(name: str) -> str:
    spelled = anyascii(rewrite(name.lower(), {"[иы]й$": "y", "^е|ье": "ye", "[ьъ]": ""}))
    return spelled.title()
