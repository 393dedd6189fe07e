"""Surnames and given names in 18 languages, romanised and in their own scripts."""

import random
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from pathlib import Path

import romanise
from common import shuffled, write_lines
from name_sources import (
    WRITTEN,
    Part,
    faker,
    japanese_table,
    mimesis,
    tidy,
    vietnamese_list,
    wikidata_arabic,
    written,
)

# Faker's locales (xx_XX) and mimesis's (xx), in order of preference. Mimesis's longer lists
# reach further into rare and foreign names, so they only fill what Faker leaves.
LOCALES = {
    "Czech": "cs_CZ cs",
    "Dutch": "nl_NL nl",
    "English": "en_GB",
    "French": "fr_FR fr",
    "German": "de_DE de_AT de",
    "Greek": "el_GR el",
    "Irish": "ga_IE en_IE",
    "Italian": "it_IT it",
    "Polish": "pl pl_PL",  # Faker's Polish list is mostly the rare, ungendered surnames
    "Portuguese": "pt_PT pt_BR",
    "Russian": "ru_RU ru",
    "Scottish": "",
    "Spanish": "es_ES es_MX",
}
LIMITS: dict[Part, int] = {"surnames": 1300, "given": 450}
# Lower for the languages that list each name twice, once in each script.
TWO_SCRIPT_LIMITS: dict[Part, int] = {"surnames": 1100, "given": 400}


def first(count: int, *sources: Iterable[str]) -> list[str]:
    return tidy(chain(*sources))[:count]


def fold(name: str) -> str:
    """Drop case and accents, which the sources do not agree on."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFD", name.lower())))


def listed(locales: str, part: Part) -> list[str]:
    lists = ((faker if "_" in locale else mimesis)(locale, part) for locale in locales.split())
    return tidy(chain(*lists))


@cache
def claimed(part: Part) -> set[str]:
    """Names that a locale list may hold only because their bearers live there."""
    if part == "surnames":
        return {fold(name) for language in WRITTEN for name in written(language, part)}
    # Many given names belong to several languages at once, so only two lists lay claim.
    return {fold(name) for language in ("English", "Other") for name in written(language, part)}


def from_locales(language: str, limits: dict[Part, int] = LIMITS) -> list[str]:
    names = []
    for part, limit in limits.items():
        residents = listed(LOCALES[language], part)
        foreign = claimed(part)
        if language == "Irish":
            # Mix Gaelic and anglicised forms, and cut harder: the latter are full of English names.
            residents = shuffled(residents)
            foreign = foreign | set(map(fold, listed("en_GB en_US en_NZ en", part)))
        # A shared name stays wherever a written list has it: Martin is English and French.
        own = [name for name in residents if fold(name) not in foreign]
        names += first(limit, written(language, part), own)
    return names


def with_romanised(language: str, spell: Callable[[str], str]) -> list[str]:
    native = from_locales(language, TWO_SCRIPT_LIMITS)
    return native + [spell(name) for name in native]


def full_names(surnames: list[str], given: list[str], count: int) -> list[str]:
    """Surname and given name run together, favouring the surnames at the head of the list."""
    rng = random.Random(0)
    weights = [1 / (rank + 3) for rank in range(len(surnames))]
    return [surname + rng.choice(given) for surname in rng.choices(surnames, weights, k=count)]


def arabic() -> list[str]:
    # Wikidata goes by citizenship, which brings in Lebanon's many Pierres and Georges.
    western = {*from_locales("English"), *written("French", "given"), *faker("fr_FR", "given")}
    romanised = first(1700, (name for name in wikidata_arabic() if name not in western))
    surnames = listed("ar_SA ar_PS ar_DZ ar-sa ar-eg ar-sy ar-jo ar-ma", "surnames")
    given = listed("ar-sa ar_DZ ar_AA", "given")
    return romanised + first(600, surnames) + first(700, given)


def chinese() -> list[str]:
    surnames = listed("zh_CN zh", "surnames")
    given = first(800, listed("zh_CN zh", "given"))
    traditional = faker("zh_TW", "surnames")
    return [
        *written("Chinese", "surnames"),
        *map(romanise.chinese, surnames + given),
        *surnames,
        *traditional,
        *given[:300],
        *full_names(surnames, given, 850),
        *full_names(traditional, faker("zh_TW", "given"), 150),
    ]


def japanese() -> list[str]:
    surnames = japanese_table("last_name_org")  # kanji, bearers, kana, romaji
    # The "opti" tables hold the well-known names: kana, romaji, then kanji spellings.
    given = japanese_table("first_name_man_opti") + japanese_table("first_name_woman_opti")
    kanji = [row[0] for row in surnames[:550]]
    native_given = listed("ja_JP ja", "given")
    return [
        *first(900, (romanise.japanese(row[3]) for row in surnames)),
        *first(550, shuffled(romanise.japanese(row[1]) for row in given)),
        *kanji,
        *(row[2] for row in surnames[:60]),
        *native_given,
        *full_names(kanji, native_given + [row[-1] for row in given[::3]], 650),
    ]


def korean() -> list[str]:
    surnames = listed("ko_KR ko", "surnames")
    given = first(550, listed("ko_KR ko", "given"))
    return [
        *written("Korean", "surnames"),
        *chain(*map(romanise.korean, given)),
        *surnames,
        *given,
        *full_names(faker("ko_KR", "surnames"), given, 900),
    ]


def vietnamese() -> list[str]:
    given = shuffled(vietnamese_list("male") + vietnamese_list("female"))
    syllables = [syllable for name in given for syllable in name.split()]
    return [*written("Vietnamese", "surnames"), *vietnamese_list("first"), *syllables, *given[:600]]


def build(out: Path) -> None:
    languages = {language: from_locales(language) for language in LOCALES} | {
        "Arabic": arabic(),
        "Chinese": chinese(),
        "Greek": with_romanised("Greek", romanise.greek),
        "Japanese": japanese(),
        "Korean": korean(),
        "Russian": with_romanised("Russian", romanise.russian),
        "Vietnamese": vietnamese(),
    }
    for language, names in languages.items():
        write_lines(out / "names" / f"{language}.txt", sorted(tidy(names)))
