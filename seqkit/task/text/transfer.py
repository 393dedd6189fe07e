"""Starting a classifier from a language model, so that text without labels helps it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from seqkit.arrays import Array
from seqkit.config import Settings
from seqkit.contract.abilities import Generating
from seqkit.contract.task import Task
from seqkit.data.vocab import Vocab
from seqkit.encoders.text import BOUNDARIES

if TYPE_CHECKING:
    from seqkit.task.text import ClassificationTask

_EMBEDDING = "input.embedding.weight"


def settings_from(parent: Task[Any]) -> Settings | None:
    model = parent.config.model.model_dump(
        include={"cell", "hidden", "layers", "bias", "activation", "input", "embedding"}
    )
    unit = parent.export_facts().get("unit") if isinstance(parent, Generating) else None
    if unit not in ("char", "word") or model.get("input") != "embedding":
        return None
    return {"model": model, "data": {"unit": unit}, "train": {"lr": 0.003}}


def vocab_from(parent: Task[Any], task: ClassificationTask) -> Vocab:
    return Vocab(_rows_by_token(parent, task), BOUNDARIES)


def weights_from(
    parent: Task[Any],
    task: ClassificationTask,
    theirs: Mapping[str, Array],
    ours: Mapping[str, Array],
) -> dict[str, Array]:
    """The embedding and the forward direction. A line end stands for both boundaries."""
    facts, rows = parent.export_facts(), _rows_by_token(parent, task)
    embedding = ours[_EMBEDDING].copy()
    embedding[task.vocab.encode(rows)] = theirs[_EMBEDDING][[*rows.values()]]
    embedding[1:4] = theirs[_EMBEDDING][[1, *[facts["tokens"].index(facts["start"])] * 2]]
    return {name: weight for name, weight in theirs.items() if name.startswith("backbone.")} | {
        _EMBEDDING: embedding
    }


def _rows_by_token(parent: Task[Any], task: ClassificationTask) -> dict[str, int]:
    """The commonest of the spellings that are one token here, such as `The` and `the`."""
    rows: dict[str, int] = {}
    for row, token in list(enumerate(parent.export_facts()["tokens"]))[2:]:
        rows.setdefault(task.normalize(token) or token, row)
    return rows
