"""Tatoeba's Mandarin sentences as toneless pinyin."""

import re
import unicodedata
from pathlib import Path

from common import packaged, read_lines, shuffled, write_lines
from opencc import OpenCC
from pypinyin import lazy_pinyin

HAN = re.compile(r"[\u4e00-\u9fff]+")
# Interjections such as "n" and "hm" have no vowel, and no place in a table of syllables.
SYLLABLE = re.compile(r"[a-z]*[aeiouv][a-z]*")


def transcribe(sentence: str) -> str | None:
    """Spell out a sentence, or return None if it holds more than characters and punctuation."""
    if any(unicodedata.category(char)[0] not in "PZ" for char in HAN.sub("", sentence)):
        return None
    # Clause by clause, so that no word is matched across a comma.
    syllables = [syllable for clause in HAN.findall(sentence) for syllable in lazy_pinyin(clause)]
    return " ".join(syllables) if all(map(SYLLABLE.fullmatch, syllables)) else None


def sentences() -> list[str]:
    distinct = {row.split("\t")[1] for row in read_lines(packaged("hsg", "assets/tatoeba.tsv"))}
    # pypinyin picks among a character's readings with a dictionary of simplified words.
    return list(map(OpenCC("t2s").convert, distinct))


def build(out: Path) -> None:
    write_lines(out / "pinyin.txt.gz", shuffled(filter(None, map(transcribe, sentences()))))
