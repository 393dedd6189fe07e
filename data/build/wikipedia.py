"""Names of people with an English Wikipedia article, sorted into languages by nationality."""

import pickle
import re
from collections import Counter, defaultdict
from functools import cache

from common import packaged, shuffled
from name_sources import Part, fold, tidy

# The source has next to no Poles, Scots, Spaniards, Swedes, Finns or Turks.
NATIONALITIES = {
    "Arabic": "Algerian Egyptian Emirati Iraqi Jordanian Kuwaiti Lebanese Libyan Moroccan "
    "Palestinian Qatari Saudi Sudanese Syrian Tunisian Yemeni",
    "Chinese": "Chinese Taiwanese",
    "English": "British English Welsh",
    "German": "Austrian German",
    "Portuguese": "Brazilian Portuguese",
    "Spanish": "Chilean Colombian Cuban Ecuadorian Mexican Peruvian Venezuelan",
    "Other": """
        Afghan Albanian Armenian Azerbaijani Bangladeshi Bulgarian Burmese Cambodian Cameroonian
        Estonian Ethiopian Ghanaian Hungarian Indian Indonesian Iranian Israeli Kenyan Latvian
        Lithuanian Macedonian Malagasy Malian Mongolian Montenegrin Nepalese Nigerian Norwegian
        Pakistani Romanian Rwandan Samoan Senegalese Slovak Tamil Tanzanian Thai Ugandan Ukrainian
        Zambian
    """,
}
OTHERS = NATIONALITIES["Other"].split()
AS_NAMED = [
    "Czech",
    "Dutch",
    "French",
    "Greek",
    "Irish",
    "Italian",
    "Japanese",
    "Korean",
    "Russian",
]
GROUP = {name: group for group, names in NATIONALITIES.items() for name in names.split()}
# Each of the others is a group of its own, so that it can be given an even share.
GROUP |= {name: name for name in AS_NAMED + OTHERS}
SURNAME_FIRST = {"Cambodian", "Chinese", "Korean"}
# Two words, the second perhaps with particles. Longer titles are too often those of nobles.
TITLE = re.compile(r"(\S{2,}) ((?:(?:van|de[nr]?|te[nr]|De|Di|Van|Le|Al|El|Ben) )*\S{2,})")


class PlainData(pickle.Unpickler):
    def find_class(self, module: str, name: str):
        raise pickle.UnpicklingError(f"expected plain data, found {module}.{name}")


@cache
def bearers() -> dict[Part, dict[str, Counter[str]]]:
    """How many people of each group bear each name, leaving out those who are in two groups."""
    with packaged("name2nat", "name2nat/name2nats.pkl").open("rb") as file:
        people = PlainData(file).load()
    counts = {"surnames": defaultdict(Counter), "given": defaultdict(Counter)}
    for title, nationalities in people.items():
        group, *more = {GROUP.get(nationality) for nationality in nationalities}
        if group and not more and (match := TITLE.fullmatch(title)) and not title[-2:].isupper():
            given, surname = match.groups()[:: -1 if group in SURNAME_FIRST else 1]
            counts["surnames"][group][surname] += 1
            counts["given"][group][given] += 1
    return counts


@cache
def homes(part: Part) -> dict[str, tuple[str, int]]:
    """For each folded name, the group where it is most at home, and its bearers there."""
    best = {}
    for group, names in bearers()[part].items():
        # Between a count, which favours large groups, and a share, which is noisy in small ones.
        scale = names.total() ** 0.5
        for key, count in Counter(map(fold, names.elements())).items():
            best[key] = max(best.get(key, ()), (count / scale, group, count))
    return {key: (group, count) for key, (_, group, count) in best.items()}


def names(group: str, part: Part) -> list[str]:
    """The names that are at home in a group, commonest first."""
    counts = bearers()[part].get(group, {})
    ordered = tidy(sorted(shuffled(counts), key=counts.get, reverse=True))
    return [name for name in ordered if homes(part).get(fold(name), [None])[0] == group]
