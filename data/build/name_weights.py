"""How many lines each common name gets, in its usual forms and spellings."""

from collections import Counter, defaultdict

import romanise
from name_sources import COMMON, fold, japanese_table, ranked, tidy, written

# Lines for a name's main spelling, by the rank that it is under.
WEIGHTS = {10: 6, 25: 5, 50: 4, 100: 3}
OTHER_WEIGHTS = {3: 4, 10: 3}
ROMANISE = {"Greek": romanise.greek, "Russian": romanise.russian}
FEMININE = {
    "Czech": {"ý$": "á", "něk$": "ňk", "e([kc])$": r"\1", "vel$": "vl", "(?<![aáí])$|a$": "ová"},
    "Greek": {"όπουλος$": "οπούλου", "ίδης$": "ίδου", "ος$": "ου", "ός$": "ού", "ς$": ""},
    "Polish": {"(?<=[scz]k)i$": "a"},
    "Russian": {"(?<=[вн])$": "а", "[ио]й$": "ая"},
}


def spellings(language: str, listed: list[str]) -> list[str]:
    """Add the feminine form and the romanisations that follow by rule, the main spelling first."""
    forms = [*listed, romanise.rewrite(listed[0], FEMININE.get(language, {}))]
    if spell := ROMANISE.get(language):
        forms = [*spell(forms[0]), spell(forms[-1])[0], *forms]
    return tidy(forms)


def weigh(entries: list[list[str]], weights: dict[int, int]) -> Counter[str]:
    """A spelling other than the main one gets half as many lines."""
    lines = Counter()
    for rank, (main, *others) in enumerate(entries):
        weight = next((weight for under, weight in weights.items() if rank < under), 2)
        lines |= Counter(dict.fromkeys(others, (weight + 1) // 2) | {main: weight})
    return lines


def settle(languages: dict[str, Counter[str]]) -> None:
    """Give a shared name to one language, and leave it a single line in the others."""
    claims = defaultdict(Counter)
    for language, lines in languages.items():
        for name, weight in lines.items():
            claims[fold(name)][language] += weight
    owners = {key: max(claim, key=claim.get) for key, claim in claims.items()}
    for language, names in COMMON["owners"].items():
        owners |= dict.fromkeys(map(fold, names.split()), language)
    for language, lines in languages.items():
        for name in lines:
            key = fold(name)
            if len(claims[key]) > 1:
                lines[name] = max(lines[name], 6) if owners[key] == language else 1


def common_names() -> dict[str, Counter[str]]:
    entries = {
        language: [spellings(language, listed) for listed in ranked(text)]
        for language, text in COMMON["ranked"].items()
    }
    top = japanese_table("last_name_org")[:200]  # kanji, bearers, kana, romaji
    entries["Japanese"] = [tidy([*romanise.japanese(row[3]), row[0]]) for row in top]
    languages = {language: weigh(names, WEIGHTS) for language, names in entries.items()}
    settle(languages)

    taken = {fold(name) for lines in languages.values() for name in lines}
    other = Counter()
    for text in COMMON["other"].values():
        other |= weigh(ranked(text), OTHER_WEIGHTS)
    languages["Other"] = Counter({name: n for name, n in other.items() if fold(name) not in taken})

    surnames = taken | set(map(fold, other))
    for language, lines in languages.items():
        given = written(language, "given")
        if language in ROMANISE:
            given += [spelling for name in given for spelling in ROMANISE[language](name)[:2]]
        for name in given:
            lines.setdefault(name, 1 if fold(name) in surnames else 2)
    return languages
