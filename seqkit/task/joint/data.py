"""Each task's rows, split together and matched with those of the other tasks."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from seqkit.contract.task import Task
from seqkit.data.labelled import Labelled
from seqkit.data.splits import PARTS, Split
from seqkit.encoders.text import TextEncoder
from seqkit.errors import SeqkitError

Tasks = Mapping[str, Task[Any]]


@dataclass(frozen=True)
class JointData:
    by_task: dict[str, Labelled]
    kept_apart: frozenset[str] = frozenset()  # the tasks whose rows here are never to be learnt
    given: dict[str, dict[str, Labelled]] = field(default_factory=dict)  # by task, then by part

    def __len__(self) -> int:
        return sum(map(len, self.by_task.values()))


def split_together(tasks: Tasks, data: JointData, split: Split) -> list[JointData]:
    """A text goes to the same part in all tasks, so that none is tested on a learnt one."""
    parts: dict[str, dict[str, Labelled]] = {part: {} for part in PARTS}
    kept: dict[str, set[str]] = {part: set() for part in PARTS}
    places: dict[str, str] = {}
    absent = [part for part, amount in zip(PARTS, split.amounts, strict=True) if not amount]
    for name, whole in data.by_task.items():
        task, given = tasks[name], data.given[name]
        pieces = task.split(whole, Split.from_config(task.config.data, [*given, *absent]))
        for part, piece in zip(PARTS, pieces, strict=True):
            places = dict.fromkeys(map(_key, piece.inputs), part) | places
        found = [places.get(_key(text)) for text in whole.inputs]
        for part in PARTS:
            rows = (
                row
                for row, place in enumerate(found)
                if place and part == ("train" if place in given else place)
            )
            if len(piece := given.get(part) or whole.take(rows)):
                parts[part][name] = piece
            elif part != "test" and part not in absent:
                raise SeqkitError(
                    f"tasks.{name}: too little data, which leaves its {part} part empty"
                )
            if part in given or (part == "test" and task.config.asks_for_test):
                kept[part].add(name)
    spare = [name for part in PARTS[1:] for name in parts[part].keys() - kept[part]]
    return [
        JointData(
            parts[part],
            frozenset(kept[part] if part != "train" else () if spare else tasks),
        )
        for part in PARTS
    ]


def rows_in_common(tasks: Tasks, data: JointData) -> list[dict[str, list[int]]]:
    """For each set of tasks, their rows with the same tokens, which no other task has."""
    rows_of: dict[Any, dict[str, int]] = defaultdict(dict)
    for name, part in data.by_task.items():
        encoder, copies = tasks[name].parts.encoder, Counter[tuple[str, ...]]()
        assert isinstance(encoder, TextEncoder)
        for row, tokens in enumerate(map(tuple, encoder.tokens(part.inputs))):
            copies[tokens] += 1
            rows_of[tokens, copies[tokens]][name] = row
    groups = defaultdict(list)
    for rows in rows_of.values():
        groups[tuple(rows)].append(rows)
    return [{name: [x[name] for x in group] for name in key} for key, group in groups.items()]


def _key(text: str) -> str:
    return "".join(text.casefold().split())
