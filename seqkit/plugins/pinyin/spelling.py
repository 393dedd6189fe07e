"""One spelling for pinyin, however it was typed: `Nǐhǎo!` and `你好` become `ni3 hao3`."""

import functools
import re
import unicodedata

from seqkit.plugins.pinyin.syllables import INTERJECTIONS, SYLLABLES

_TONE_MARKS = {"\u0304": "1", "\u0301": "2", "\u030c": "3", "\u0306": "3", "\u0300": "4"}
_HANZI = re.compile("[\u3007\u3400-\u9fff\U00020000-\U000323af]+")
_WORD = re.compile(r"(?:u:|[^\W_]|[\u0300-\u036f])+")
_LONGEST_WORD = 200


def respell(text: str, tones: bool = True) -> str:
    """Syllables between single spaces. Line ends stay, and so does a space at the very end."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", _HANZI.sub(_read_hanzi, text))
    lines = (_WORD.findall(line) for line in text.lower().split("\n"))
    spelt = "\n".join(" ".join(_respell_word(word, tones) for word in line) for line in lines)
    return spelt + " " * (text.endswith(" ") and spelt[-1:].isalnum())


def is_syllable(token: str) -> bool:
    base = token[:-1] if token.endswith(tuple("1234")) else token
    return base in SYLLABLES or base in INTERJECTIONS


def _read_hanzi(match: re.Match[str]) -> str:
    from pypinyin import Style, lazy_pinyin

    ends_text = match.end() == len(match.string)
    return " " + " ".join(lazy_pinyin(match[0], Style.TONE3)) + " " * (not ends_text)


@functools.lru_cache(2**16)
def _respell_word(word: str, tones: bool) -> str:
    letters = re.sub("u([\u0300-\u030c]?)(?:\u0308|:)", r"v\1", word).replace("e\u0302", "ê")
    letters = re.sub("(?<=[jqxy])v", "u", letters.replace("ɑ", "a").replace("ɡ", "g"))
    letters = re.sub("(?<=[ln])u(?=e)", "v", letters)
    letters = re.sub(r"([0-5])r$", r"r\1", letters)
    syllables = []
    for run in re.findall(r"\D+[0-5]?|\d+", letters):
        found = _split_run(run) if len(run) <= _LONGEST_WORD else None
        if found is None:  # not pinyin, or a prefix that stops inside a syllable
            return unicodedata.normalize("NFC", word)
        syllables += found
    return " ".join(base + tone * tones for base, tone in syllables)


def _split_run(run: str) -> list[tuple[str, str]] | None:
    """(syllable, tone) pairs for letters with tone marks, and perhaps one tone digit at the end."""
    letters, marks = "", {}
    for character in run.rstrip("012345"):
        if character in _TONE_MARKS:
            marks[len(letters) - 1] = _TONE_MARKS[character]
        else:
            letters += character
    if run[-1] in "1234":
        marks[len(letters) - 1] = run[-1]
    if letters in INTERJECTIONS:
        return [(letters, next(iter(marks.values()), ""))]

    # best[i] spells letters[i:]. Pinyin puts an apostrophe before a syllable that starts with a,
    # e or o, so a reading that needs none wins: `xian` is one syllable, `fangan` is `fan gan`.
    best: dict[int, tuple[int, list[tuple[str, str]]]] = {len(letters): (0, [])}
    for start in reversed(range(len(letters))):
        readings = []
        for end in range(min(start + 7, len(letters)), start, -1):
            piece = letters[start:end]
            tones = [marks[i] for i in range(start, end) if i in marks]
            erhua = piece not in SYLLABLES and piece.endswith("r") and piece[:-1] in SYLLABLES
            if end in best and len(tones) <= 1 and (erhua or piece in SYLLABLES):
                spelt = [(piece[:-1] if erhua else piece, "".join(tones))] + [("er", "")] * erhua
                cost = len(spelt) + 10 * (start > 0 and piece[0] in "aeo")
                readings.append((cost + best[end][0], spelt + best[end][1]))
        if readings:
            best[start] = min(readings, key=lambda reading: reading[0])
    return best[0][1] if letters and 0 in best else None
