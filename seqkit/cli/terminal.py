"""Results go to standard output, all else to standard error, and users' text stays text."""

import logging
import os
import re
import shlex
import sys
from typing import TYPE_CHECKING, Any

from seqkit.jsontext import as_json

if TYPE_CHECKING:
    from seqkit.contract.figures import Table

# Controls that a terminal obeys, and marks that reorder what it shows.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with those characters as escapes, which JSON reads back unchanged."""
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def show(text: str = "") -> None:
    print(printable(text))


def show_json(result: Any) -> None:
    show(as_json(result))


def show_either(json: bool, result: Any, text: str) -> None:
    show(as_json(result) if json else text)


def command_line(words: list[str]) -> str:
    """A command as this system's shell takes it."""
    if os.name != "nt":
        return shlex.join(words)
    # In double quotes, cmd.exe and PowerShell still act on these, and no escape suits both.
    safe = (re.sub(r'["%$`!]', "", word) for word in words)
    return " ".join(word if re.fullmatch(r"[\w./\\:=-]+", word) else f'"{word}"' for word in safe)


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


def show_table(table: Table) -> None:
    import rich.box
    import rich.table
    from rich.console import Console
    from rich.text import Text

    from seqkit.report.summary import cell_text

    drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for i, name in enumerate(table.header):
        drawn.add_column(Text(printable(name)), justify="right" if i else "left", overflow="fold")
    for i, row in enumerate(table.rows):
        quiet = table.quiet_from is not None and i >= table.quiet_from
        drawn.add_row(
            *(Text(printable(cell_text(value))) for value in row), style="dim" if quiet else None
        )
    Console(width=None if sys.stdout.isatty() else 200).print(drawn)


class Notices(logging.Handler):
    """Prints seqkit's log. A notice is given once, however often a file is read."""

    def __init__(self) -> None:
        super().__init__()
        self._given: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno != logging.WARNING:
            tell(text)
        elif text not in self._given:
            self._given = {*self._given, text} if len(self._given) < 100 else {text}
            tell(f"note: {text}")
