"""Pinyin as people type it, and the ways to cut it into syllables."""

import re
import unicodedata
from typing import NamedTuple

from seqkit.plugins.hanzi.lexicon import Lexicon

_TONE_MARKS = {"\u0304": 1, "\u0301": 2, "\u030c": 3, "\u0306": 3, "\u0300": 4}
_LETTERS = r"(?:[uU]:(?=\w|$)|[a-zA-Z\u00c0-\u01dc\u0300-\u030c])+"
_WORD = re.compile(rf"{_LETTERS}(?:[0-5](?![0-9]))?(?:['’]?{_LETTERS}(?:[0-5](?![0-9]))?)*['’]?")
_MOST_READINGS = 4
_MARGIN = 9.0  # a reading that costs this much more than the best is dropped
_UNFINISHED = 9.0
_NO_APOSTROPHE = 1.0  # before a, e or o, where pinyin's rules ask for one


class Syllable(NamedTuple):
    sound: str  # empty for other text
    tone: int = 0
    unfinished: bool = False
    text: str = ""  # other text, which passes through


class Reading(NamedTuple):
    cost: float
    syllables: tuple[Syllable, ...]


def readings(text: str, lexicon: Lexicon) -> list[Reading]:
    """The likeliest few. The spaces between words of pinyin are dropped."""
    found, done = [Reading(0.0, ())], 0
    for word in _WORD.finditer(text):
        is_last = word.end() == len(text) and word[0][1:] == word[0][1:].lower()
        is_acronym = word[0].isupper() and 1 < len(word[0]) < 4 and not text.isupper()
        cuts = _cut(word[0], lexicon, False) or (_cut(word[0], lexicon, True) if is_last else [])
        if cuts and not is_acronym:
            between = text[done : word.start()]
            other = (Syllable("", text=between),) * bool(between.strip(" \t"))
            found = _best(
                [
                    Reading(a.cost + b.cost, a.syllables + other + b.syllables)
                    for a in found
                    for b in cuts
                ]
            )
            done = word.end()
    rest = (Syllable("", text=text[done:]),) * bool(text[done:].strip(" \t"))
    return [Reading(each.cost, each.syllables + rest) for each in found]


def _cut(word: str, lexicon: Lexicon, may_be_unfinished: bool) -> list[Reading]:
    letters, tones, stops = "", {}, {0}
    for character in re.sub(
        "u([\u0300-\u030c]?)[\u0308:]", r"v\1", unicodedata.normalize("NFD", word.lower())
    ):
        if character in _TONE_MARKS or character.isdigit():
            tones[len(letters) - 1] = _TONE_MARKS.get(character) or int(character)
        if character.isdigit() or character in "'’":
            stops.add(len(letters))
        elif character not in _TONE_MARKS:
            letters += character
    upto: list[list[Reading]] = [[Reading(0.0, ())]]  # the readings of the first so many letters
    for end in range(1, len(letters) + 1):
        found = []
        for start in range(max(0, end - 6, *(stop for stop in stops if stop < end)), end):
            sound = re.sub("(?<=[ln])ue", "ve", re.sub("(?<=[jqxy])v", "u", letters[start:end]))
            marks = [tones[i] for i in range(start, end) if i in tones]
            cost, is_open = (
                lexicon.syllable_costs.get(sound),
                may_be_unfinished and end == len(letters) and end not in stops and not marks,
            )
            if sound in ("n", "m", "ng", "hm", "hng"):
                cost = None  # interjections, which are far rarer than a syllable that begins so
            if sound == "r" and start:
                sound, cost = "er", lexicon.syllable_costs.get("er")
            syllable = Syllable(sound, sum(marks), unfinished=cost is None)
            if cost is None and is_open and sound in lexicon.beginnings:
                cost = _UNFINISHED
            if (
                cost is not None
                and len(marks) < 2
                and upto[start]
                and (not marks or len(lexicon.candidates(*syllable[:3])))
            ):
                cost += _NO_APOSTROPHE * (start not in stops and sound[0] in "aeo")
                found += [
                    Reading(each.cost + cost, (*each.syllables, syllable)) for each in upto[start]
                ]
        upto.append(_best(found))
    return upto[-1] if letters else []


def _best(found: list[Reading]) -> list[Reading]:
    found.sort()
    return [each for each in found[:_MOST_READINGS] if each.cost < found[0].cost + _MARGIN]
