"""The sentences of the pinyin set, in simplified characters."""

from pathlib import Path

from common import shuffled, write_lines
from pinyin import sentences, transcribe


def build(out: Path) -> None:
    write_lines(out / "hanzi.txt.gz", shuffled(s.strip() for s in sentences() if transcribe(s)))
