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
GREEK_CUSTOM = {"^Ch(?=a)": "H", "ch": "h", "(?<=[aeiou])s(?=[aeiou])": "ss", "idis$": "ides"}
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
# Long vowels (Satō, Ōno), as against vowels that meet at a seam (Inoue, Matsuura).
LONG_O, LONG_U = "o[ou](?!e|chi|ka$)", "uu(?!ra|chi|e)"
JAPANESE_SYSTEMS = [
    {LONG_O: "o", LONG_U: "u"},
    {LONG_O: "ō", LONG_U: "ū"},
    {},  # as typed in kana
    {LONG_O: "oh", LONG_U: "u"},
]
# Letters that a system leaves out are read by anyascii: zh, kh, ts, ch, sh, shch, yu, ya.
VOWEL = "[аеёиоуыэюя]"
RUSSIAN_SYSTEMS = [
    # The press.
    {"[иы]й$": "y", f"(^|(?<={VOWEL})|ь)е": "ye", "(?<=[жчшщ])ё": "o", "ё": "yo"},
    # Passports.
    {"й": "i", "ю": "iu", "я": "ia"},
    # Scholars.
    dict(zip("жхцчшйёюя", ["ž", "ch", "c", "č", "š", "j", "ë", "ju", "ja"], strict=True))
    | {"щ": "šč"},
    # Informal typing.
    {"ий$": "y", "ж": "j", "х": "h", "щ": "sch", "ц": "tz"},
    # Émigrés.
    {"в$": "ff", "ий$": "y", "ч": "tch", "у": "ou", "й": "i"},
]


def rewrite(text: str, rules: dict[str, str]) -> str:
    for pattern, replacement in rules.items():
        text = re.sub(pattern, replacement, text)
    return text


def chinese(name: str) -> str:
    return "".join(lazy_pinyin(name, v_to_u=True)).capitalize()


def greek(name: str) -> list[str]:
    """The official spelling, then a customary one."""
    unstressed = unicodedata.normalize("NFD", name.lower()).replace("\u0301", "")
    official = anyascii(rewrite(unstressed, GREEK_DIGRAPHS)).title()
    return [official, rewrite(official, GREEK_CUSTOM)]


def japanese(romaji: str) -> list[str]:
    """Saito, Saitō, Saitou, Saitoh."""
    return [rewrite(romaji, system).capitalize() for system in JAPANESE_SYSTEMS]


def korean(name: str) -> list[str]:
    """A given name in its official and its customary spelling: Jiyeong, Ji-young."""
    syllables = [anyascii(syllable).lower() for syllable in name]
    customary = [rewrite(syllable, KOREAN_CUSTOM) for syllable in syllables]
    return ["".join(syllables).capitalize(), "-".join(customary).capitalize()]


def russian(name: str) -> list[str]:
    """Zhukov, Zhukov, Žukov, Jukov, Zhoukoff: one spelling for each system."""
    spellings = (rewrite(name.lower(), system | {"[ьъ]": ""}) for system in RUSSIAN_SYSTEMS)
    return [re.sub("[а-яё]", lambda m: anyascii(m[0]), text).title() for text in spellings]
