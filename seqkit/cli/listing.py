"""`seqkit list`."""

import json as jsonlib
import re
from collections.abc import Iterator
from typing import Any

from seqkit.cli import options as shared
from seqkit.cli.terminal import show, show_json
from seqkit.errors import SeqkitError
from seqkit.store.finding import RUNS, bundled_recipes, is_finished, versions


def list_everything(json: shared.Json = False) -> None:
    """Show the tasks, the bundled recipes and the runs."""
    for kind, entries in (("task", _tasks()), ("recipe", _recipes()), ("run", _runs())):
        for number, entry in enumerate(entries):
            if json:
                show_json({"kind": kind, **entry})
                continue
            if not number:
                show(f"{kind.capitalize()}s")
            show(f"  {entry['name']:<22} {entry.get('error') or entry['about']}")


def _tasks() -> Iterator[dict[str, Any]]:
    from seqkit.registry import TASKS

    for name in TASKS.names():
        try:
            yield {
                "name": name,
                "about": (TASKS.get(name).__doc__ or "").strip().partition("\n")[0],
            }
        except SeqkitError as error:
            yield {"name": name, "error": str(error)}


def _recipes() -> Iterator[dict[str, Any]]:
    for name, path in bundled_recipes().items():
        yield {"name": name, "about": re.sub(r"^# |\n.*", "", path.read_text("utf-8"), flags=re.S)}


def _runs() -> Iterator[dict[str, Any]]:
    for folder in (each for parent in sorted(RUNS.glob("*")) for each in versions(parent)):
        about = "unfinished"
        try:
            if is_finished(folder):
                valid = jsonlib.loads((folder / "metrics.json").read_bytes())["valid"]
                figures = [f"{key} {x:.4f}" for key, x in valid.items() if isinstance(x, float)]
                about = f"valid: {', '.join(figures[:3])}"
        except OSError, ValueError, KeyError:
            about = "damaged"
        yield {"name": str(folder), "about": about}
