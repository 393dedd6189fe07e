"""The error for a user's mistake, the logger for notices, and wording that both share."""

import logging
from collections.abc import Iterable, Sequence

log = logging.getLogger("seqkit")


class SeqkitError(ValueError):
    """Something the user can put right. The message says what, and needs no traceback."""

    @classmethod
    def missing_extra(cls, feature: str, extra: str) -> "SeqkitError":
        return cls(f'{feature} needs an extra. In a clone of seqkit, run: pip install ".[{extra}]"')


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, or else all of them."""
    import difflib

    known = sorted(choices)
    if nearest := difflib.get_close_matches(word.lower(), known, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {some(known, 20)}" if known else "there are none"


def some(items: Sequence[object], most: int = 5) -> str:
    """The first few items, and a count of the rest."""
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def on_lines(numbers: Sequence[object]) -> str:
    return f"line{'s' * (len(numbers) > 1)} {some(numbers)}"
