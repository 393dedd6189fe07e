"""Which kind of target some labels are: one label, several, or a number."""

import itertools
import re
from collections import Counter
from dataclasses import replace

from seqkit.config import Settings
from seqkit.contract.parts import Target
from seqkit.data.cells import MISSING, is_number, is_whole
from seqkit.data.labelled import Labelled, label_key, with_unified_labels
from seqkit.errors import SeqkitError, log
from seqkit.targets.label import LabelTarget
from seqkit.targets.labels import LabelsTarget
from seqkit.targets.number import NumberTarget
from seqkit.targets.settings import PooledConfig, PooledData

_FEW_VALUES = 20


def target_for(config: PooledConfig) -> Target:
    return {"label": LabelTarget, "labels": LabelsTarget, "number": NumberTarget}[
        config.data.target
    ](config)  # type: ignore[abstract]


def labels_for(data: Labelled, options: PooledData) -> Labelled:
    """The labels as they were read, in the form that `data.target` asks for."""
    if options.target == "number":
        known = [row for row, label in enumerate(data.labels) if str(label).lower() not in MISSING]
        if len(known) < len(data):
            log.warning(f"skipped {len(data) - len(known):,} examples whose number is missing")
        return data.take(known)
    if options.target == "labels" and not isinstance(data.labels[0], list):
        separator = _separator(data.labels) or r"\s"
        data = replace(data, labels=[_split(cell, separator) for cell in data.labels])
    data, skipped = with_unified_labels(data, options), {*map(label_key, options.skip_labels)}
    if skipped and options.target == "label":
        kept = {label for label in set(data.labels) if label_key(label) not in skipped}
        return data.take(row for row, label in enumerate(data.labels) if label in kept)
    return data


def target_defaults(train: Labelled, options: PooledData) -> Settings:
    """`data.target`, where it is not set and the labels leave no doubt."""
    if "target" in options.model_fields_set:
        return {}
    if "target" in train.layout:  # the file says so itself
        return {"data": {"target": train.layout["target"]}}
    if isinstance(train.labels[0], list) or _are_lists(counts := Counter(train.labels[:100_000])):
        return {"data": {"target": "labels"}}
    values = [label for label in counts if label.lower() not in MISSING]
    if len(values) > _FEW_VALUES and all(map(is_number, values)):
        if not all(map(is_whole, values)):
            return {"data": {"target": "number"}}
        if counts.total() < 4 * len(values):
            raise SeqkitError(
                f"{counts.total():,} rows have {len(values):,} different whole numbers for "
                "labels. Set data.target to number if they are amounts, or to label if they name "
                "classes"
            )
        log.warning(
            f"the {len(values):,} whole numbers are read as classes; if they are amounts, set "
            "data.target to number"
        )
    if len(counts) > max(50, 0.9 * counts.total()) and not options.label:
        raise SeqkitError(
            f"{counts.total():,} rows have {len(counts):,} different labels, such as "
            f"{train.labels[0]!r}. Set data.label to the column that holds the classes"
        )
    return {}


def _separator(cells: list[str]) -> str | None:
    sample = cells[:5000]
    return next((re.escape(mark) for mark in "|;," if any(mark in cell for cell in sample)), None)


def _split(cell: str, separator: str) -> list[str]:
    """Also for a list as JSON or Python writes it."""
    listed = cell[:1] + cell[-1:] in ("[]", "()", "{}")
    parts = (
        part.strip().strip("'\"" * listed)
        for part in re.split("," if listed else separator, cell[1:-1] if listed else cell)
    )
    return [*dict.fromkeys(filter(None, parts))]


def _are_lists(counts: Counter[str]) -> bool:
    """Whether the cells mix a few labels in many ways, as names with a comma in them do not."""
    if all(cell[:1] + cell[-1:] == "[]" for cell in counts):
        return True
    if not (separator := _separator([*counts])) or all(map(is_number, counts)):
        return False
    lists = [_split(cell, separator) for cell in counts]
    uses = Counter(itertools.chain.from_iterable(lists))
    mixed = [labels for labels in lists if labels[1:]]
    first, later = (
        {labels[0] for labels in lists if labels},
        {label for labels in mixed for label in labels[1:]},
    )
    return len(uses) < len(lists) and len(first & later) * 2 >= len(later) > 0
