"""CMUdict's phones for the commonest words in Tatoeba's English sentences."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from common import packaged, read_lines, shuffled, write_lines

WORDS = 6000


def cmudict() -> dict[str, set[str]]:
    phones = defaultdict(set)
    for line in read_lines(packaged("cmudict", "cmudict/data/cmudict.dict")):
        # An entry reads `word(2) P1 P2 # comment`; digits mark variants and stress.
        word, *sounds = re.sub(r"#.*|[\d()]", "", line).split()
        phones[word].add(" ".join(sounds))
    return phones


def build(out: Path) -> None:
    phones = cmudict()
    english = {row.split("\t")[3] for row in read_lines(packaged("hsg", "assets/tatoeba.tsv"))}
    tokens = (token for sentence in english for token in re.findall(r"[\w'’]+", sentence))
    # Counting only lower case leaves out proper names.
    counts = Counter(t for t in tokens if re.fullmatch("[a-z]{2,}", t) and t in phones)
    words = sorted(shuffled(counts), key=counts.get, reverse=True)[:WORDS]
    rows = sorted(f"{word}\t{sounds}" for word in words for sounds in phones[word])
    write_lines(out / "pronunciations.tsv", ["word\tphones", *rows])
