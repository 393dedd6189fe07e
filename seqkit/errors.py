"""The error for a user's mistake, the logger for notices, and wording that both share."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("seqkit")
_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)


@contextmanager
def collecting_notices() -> Iterator[list[str]]:
    """Gather this thread's notices in a list, in place of logging them."""
    notices: list[str] = []
    token = _collected.set(notices)
    try:
        yield notices
    finally:
        _collected.reset(token)


def _unless_collected(record: logging.LogRecord) -> bool:
    if (notices := _collected.get()) is None or record.levelno > logging.WARNING:
        return True
    notices += [record.getMessage()] * (record.levelno == logging.WARNING)
    return False


log.addFilter(_unless_collected)


class SeqkitError(ValueError):
    """Something the user can put right. The message says what, and needs no traceback."""

    @classmethod
    def missing_extra(cls, feature: str, extra: str) -> SeqkitError:
        return cls(f'{feature} needs an extra. In a clone of seqkit, run: pip install ".[{extra}]"')

    @classmethod
    def unless_installed(cls, package: str, feature: str) -> None:
        """The install for using models alone lacks the large packages."""
        from importlib.util import find_spec

        if not find_spec(package):
            raise cls(
                f"{feature} needs {package}, which is not installed. "
                "In a clone of seqkit, run: pip install ."
            )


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
