"""Surnames and given names in 18 languages, and a sample of all others."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain, cycle, zip_longest
from pathlib import Path

import romanise
import wikipedia
from common import shuffled, write_lines
from name_sources import (
    WRITTEN,
    Part,
    faker,
    fold,
    japanese_table,
    mimesis,
    tidy,
    vietnamese_list,
    wikidata_arabic,
    written,
)
from name_weights import common_names

# Faker's locales (xx_XX) and mimesis's (xx), in order of preference, and how many surnames and
# given names to take from all sources together.
LANGUAGES = {
    "Arabic": ("", 600, 150),
    "Chinese": ("", 100, 250),
    "Czech": ("cs_CZ cs", 1150, 100),
    "Dutch": ("nl_NL", 1300, 120),
    "English": ("en_GB", 5500, 300),
    "French": ("fr_FR fr_CA", 1300, 150),
    "German": ("de_DE de_AT de", 1900, 150),
    "Greek": ("", 450, 80),
    "Irish": ("en_IE ga_IE", 800, 80),
    "Italian": ("it_IT", 1600, 150),
    "Japanese": ("", 0, 0),
    "Korean": ("", 50, 350),
    "Polish": ("pl pl_PL", 1000, 120),
    "Portuguese": ("pt_PT pt_BR", 650, 150),
    "Russian": ("", 3900, 150),
    "Scottish": ("", 500, 0),
    "Spanish": ("es_ES es_MX es_CO", 1100, 150),
    "Vietnamese": ("", 100, 0),
}
OTHER_LOCALES = """
    az_AZ bn_BD da_DK en_IN en_KE en_TH et_EE fa_IR fi_FI fi he_IL hi_IN hr_HR hr hu_HU hy_AM id_ID
    is ka_GE kk lt_LT lv_LV mk_MK ne_NP no_NO ro_RO sl_SI sv_SE ta_IN th_TH tr_TR tr tw_GH uk_UA
    yo_NG zu_ZA
"""
GAELIC = re.compile("Mc|Mac[A-Z ]|O'|Ó ")


def first(count: int, *sources: Iterable[str]) -> list[str]:
    return tidy(chain(*sources))[:count]


def in_turn(*sources: Iterable[str]) -> Iterable[str]:
    return filter(None, chain(*zip_longest(*sources)))


def listed(locales: str, part: Part) -> list[str]:
    lists = ((faker if "_" in locale else mimesis)(locale, part) for locale in locales.split())
    return tidy(chain(*lists))


@cache
def claimed(part: Part) -> set[str]:
    return {fold(name) for language in WRITTEN for name in written(language, part)}


def native(language: str, locales: str, part: Part) -> list[str]:
    """A locale's names, less those that it lists only because their bearers live there."""

    def foreign(name: str) -> bool:
        home, bearers = wikipedia.homes(part).get(fold(name), (language, 0))
        group = "Other" if home in wikipedia.OTHERS else home
        return group != language and bearers > 1

    return [name for name in listed(locales, part) if not foreign(name)]


def gathered(language: str, part: Part, locales: str) -> list[str]:
    """A language's names from Wikipedia and its locales, unless a written list has them."""
    names = in_turn(wikipedia.names(language, part), native(language, locales, part))
    if language != "Irish":
        names = (name for name in names if not GAELIC.match(name))
    return [name for name in names if fold(name) not in claimed(part)]


def by_turns(spell: Callable[[str], list[str]], names: list[str], systems: list[int]) -> list[str]:
    """Romanise each name once, going round the given systems."""
    return [spell(name)[system] for name, system in zip(names, cycle(systems))]


def full_names(surnames: list[str], given: list[str], count: int) -> list[str]:
    """Surname and given name run together, favouring the surnames at the head of the list."""
    rng = random.Random(0)
    weights = [1 / (rank + 3) for rank in range(len(surnames))]
    return [surname + rng.choice(given) for surname in rng.choices(surnames, weights, k=count)]


def arabic() -> list[str]:
    # Wikidata goes by citizenship, which brings in Lebanon's many Pierres and Georges.
    western = {*listed("en_GB fr_FR", "given"), *listed("en_GB fr_FR", "surnames")}
    romanised = first(400, (name for name in wikidata_arabic() if name not in western))
    surnames = listed("ar_SA ar_PS ar_DZ ar-sa ar-eg ar-sy ar-jo ar-ma", "surnames")
    return romanised + surnames[:300] + first(200, listed("ar-sa ar_DZ", "given"))


def chinese() -> list[str]:
    surnames = listed("zh_CN", "surnames")
    given = listed("zh_CN zh", "given")
    traditional = faker("zh_TW", "surnames")
    return [
        *map(romanise.chinese, surnames + given[:130]),
        *surnames[:300],
        *traditional[:120],
        *given[:100],
        *full_names(surnames, given[:800], 300),
        *full_names(traditional, faker("zh_TW", "given"), 80),
    ]


def greek() -> list[str]:
    names = first(300, listed("el el_GR", "surnames")) + first(80, listed("el", "given"))
    return names + by_turns(romanise.greek, names, [0, 0, 1])


def japanese() -> list[str]:
    surnames = japanese_table("last_name_org")  # kanji, bearers, kana, romaji
    # The "opti" tables hold the well-known names: kana, romaji, then kanji spellings.
    given = japanese_table("first_name_man_opti") + japanese_table("first_name_woman_opti")
    romaji = [row[3] for row in surnames[200:1350]] + shuffled(row[1] for row in given)[:300]
    kanji = [row[0] for row in surnames[:450]]
    native_given = first(120, listed("ja_JP ja", "given"))
    return [
        *by_turns(romanise.japanese, romaji, [0, 0, 1, 2]),
        *kanji,
        *(row[2] for row in surnames[:50]),
        *native_given,
        *full_names(kanji, native_given + [row[-1] for row in given[::3]], 250),
    ]


def korean() -> list[str]:
    given = listed("ko_KR ko", "given")
    return [
        *chain(*map(romanise.korean, given[:80])),
        *given[:120],
        *full_names(faker("ko_KR", "surnames"), given[:550], 200),
    ]


def russian() -> list[str]:
    surnames = shuffled(listed("ru_RU ru", "surnames"))
    masculine = [name for name in surnames if not name.endswith(("а", "ая"))]
    cyrillic = surnames[:550] + first(100, listed("ru_RU", "given"))
    return cyrillic + by_turns(romanise.russian, masculine, [0, 3, 1, 3, 2, 3, 0, 4])


def vietnamese() -> list[str]:
    given = shuffled(vietnamese_list("male") + vietnamese_list("female"))
    syllables = [syllable for name in given for syllable in name.split()]
    return [*vietnamese_list("first"), *syllables, *given[:200]]


def other() -> list[str]:
    names = []
    for part, count in {"surnames": 5600, "given": 900}.items():
        # India's many languages get two turns.
        lists = [wikipedia.names(group, part) for group in [*wikipedia.OTHERS, "Indian"]]
        lists += [native("Other", locale, part) for locale in OTHER_LOCALES.split()]
        names += first(count, (n for n in in_turn(*lists) if fold(n) not in claimed(part)))
    return names


# What a language has beyond `gathered`: its own script, and spellings made by rule.
EXTRAS = [arabic, chinese, greek, japanese, korean, russian, vietnamese, other]


def build(out: Path) -> None:
    common = common_names()
    taken = {fold(name) for lines in common.values() for name in lines}

    def rare(names: Iterable[str]) -> list[str]:
        return tidy(name for name in names if fold(name) not in taken)

    rest = {extra.__name__.title(): rare(extra()) for extra in EXTRAS}
    for language, (locales, *counts) in LANGUAGES.items():
        for part, count in zip(("surnames", "given"), counts, strict=True):
            names = rare(written(language, part) + gathered(language, part, locales))
            rest[language] = rest.get(language, []) + names[:count]
    for language, lines in common.items():
        lines |= Counter(set(rest[language]))
        write_lines(out / "names" / f"{language}.txt", sorted(lines.elements()))
