"""What a run holds, in today's format, whichever format it was written in."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import safetensors.numpy

from seqkit.arrays import Array
from seqkit.contract.abilities import Migrating, Saved
from seqkit.contract.spec import NetworkSpec
from seqkit.contract.task import Task
from seqkit.errors import SeqkitError
from seqkit.recipes import parse_yaml
from seqkit.registry import TASKS
from seqkit.store import run as files
from seqkit.store.run import Run


class SavedRun:
    def __init__(self, run: Run) -> None:
        name, self._old = run.manifest["task"], run.manifest["format"] == 1
        if name not in TASKS.names():
            raise SeqkitError(f"{run.folder} needs the task {name!r}: {run.manifest['plugin']}")
        self.task_class = TASKS.get(name)
        self._saved = saved = Saved(
            parse_yaml(run.read(files.CONFIG).decode(), files.CONFIG, trusted=True),
            run.task_state(),
            run.read(files.GRAPH) if files.GRAPH in run.names else None,
            _LazyWeights(run),
        )
        if self._old:
            saved.settings["train"]["refit"] = False
            if issubclass(self.task_class, Migrating):
                self.task_class.from_format_1(saved)
        self.settings, self.state, self.graph = saved.settings, saved.state, saved.graph

    def weights(self) -> Mapping[str, Array]:
        if self._old and issubclass(self.task_class, Migrating):
            return self.task_class.weights_from_format_1(self._saved)
        return self._saved.weights

    def network(self, task: Task[Any]) -> NetworkSpec:
        spec = task.network()
        for head in spec.heads.values() if self._old and not isinstance(task, Migrating) else ():
            if head.module.endswith(":LabelHead"):  # it pooled in one direction unless told
                head.options.setdefault("bidirectional", False)
        return spec


class _LazyWeights(Mapping[str, Array]):
    def __init__(self, run: Run) -> None:
        self._run = run

    @cached_property
    def _arrays(self) -> dict[str, Array]:
        arrays: dict[str, Array] = safetensors.numpy.load(self._run.read(files.WEIGHTS))
        return arrays

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)
