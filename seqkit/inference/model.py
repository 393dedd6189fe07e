"""A trained model: a run folder, opened and ready to use."""

import inspect
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqkit.config import FileOptions, flatten, merge
from seqkit.data.files import Source
from seqkit.errors import SeqkitError, did_you_mean
from seqkit.recipes import Overrides, nest, parse_yaml
from seqkit.registry import TASKS
from seqkit.store import run as files
from seqkit.store.run import Run
from seqkit.task.base import Metrics, Result, Task
from seqkit.task.engine import Engine

if TYPE_CHECKING:
    from seqkit.task.forecast.live import LiveForecast


# What training was told about its own file need not hold for the next one.
_UNSAID = {"data": {"encoding": "utf-8", "separator": None, "header": None, "decimal": None}}


def load(
    folder: str | os.PathLike[str], device: str | None = None, reading: Overrides = ()
) -> "Model":
    """Open a run folder, or the newest finished run under `runs/NAME`.

    The model runs on ONNX Runtime; with a `device`, such as "cuda" or "cpu", on torch.
    `reading` says how to read its input files, like `{"data.encoding": "gbk"}`.
    """
    return Model(Run(Path(folder)), device, reading)


class Model:
    def __init__(self, run: Run, device: str | None = None, reading: Overrides = ()) -> None:
        self.run, self.folder, self._device = run, run.folder, device
        name = run.manifest["task"]
        if name not in TASKS.names():
            raise SeqkitError(f"{run.folder} needs the task {name!r}: {run.manifest['plugin']}")
        task_class = TASKS.get(name)
        settings = parse_yaml(run.read(files.CONFIG).decode(), files.CONFIG, trusted=True)
        self.config = task_class.config_class().parse(settings)

        changes, allowed = nest(reading), [f"data.{key}" for key in FileOptions.model_fields]
        for key in flatten(changes).keys() - allowed:
            raise SeqkitError(f"{key}: not a way to read a file; {did_you_mean(key, allowed)}")
        self.task: Task[Any] = task_class(
            self.config.parse(merge(merge(settings, _UNSAID), changes))
        )
        self.task.restore(run.task_state())

    @property
    def version(self) -> str:
        return self.folder.name or self.folder.resolve().name

    @property
    def metrics(self) -> Metrics:
        metrics: Metrics = self.run.json(files.METRICS)
        return metrics

    @cached_property
    def engine(self) -> Engine:
        if self._device is None and files.GRAPH in self.run.names:
            from seqkit.inference.onnx_engine import OnnxEngine

            return OnnxEngine(self.run.read(files.GRAPH))
        from seqkit.inference.torch_engine import TorchEngine

        weights = self.run.read(files.WEIGHTS)
        spec = self.task.network()
        return TorchEngine.restore(spec, self.config.model, weights, self._device or "cpu")

    def predict(self, inputs: Any, **options: Any) -> list[Result]:
        """One result for each input, in order; for a forecaster, one for each step ahead.

        A `Path` is read as a file. So is a string, for a model whose inputs are not texts.
        """
        self.check_options(options)
        named = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        kinds = os.PathLike if self.task.takes_text else (os.PathLike, str)
        if isinstance(named, list) and named and isinstance(named[0], kinds):
            chunks = (chunk for path in named for chunk in self.task.read_inputs(Path(path)))
            return [r for c in chunks for r in self.task.predict(self.engine, c.inputs, **options)]
        return self.task.predict(self.engine, inputs, **options)

    def check_options(self, options: Iterable[str]) -> None:
        for name in options:
            if name not in self._options and "**" not in self._options:
                raise SeqkitError(f"a {self.config.task} model takes no option {name!r}")

    @cached_property
    def _options(self) -> set[str]:
        parameters = list(inspect.signature(self.task.predict).parameters.values())[2:]
        return {"**" if own.kind is own.VAR_KEYWORD else own.name for own in parameters}

    def generate(self, prefix: str = "", k: int = 100, **options: Any) -> list[Result]:
        """Continue `prefix` by `k` tokens. The options are those of `Decoding`."""
        results: list[Result] = self.ability("generate")(self.engine, prefix, k=k, **options)
        return results

    def score(self, texts: str | Iterable[str], per_token: bool = False) -> list[Result]:
        """The log-probability of each text, in nats."""
        results: list[Result] = self.ability("score")(self.engine, texts, per_token)
        return results

    def stream(self, history: Source | None = None) -> "LiveForecast":
        """A forecaster that takes one observation at a time, warmed up on `history`."""
        live: LiveForecast = self.ability("stream")(self.engine, as_source(history))
        return live

    def evaluate(self, data: Source) -> Metrics:
        """The task's metrics on labelled data: a path, or Python data."""
        return self.task.evaluate(self.engine, self.read(data))

    def read(self, data: Source) -> Any:
        """Labelled data in the task's own form. Of a file with a test set, that set."""
        parts = self.task.own_parts(self.task.read(as_source(data)))
        return parts.get("test", parts["train"])

    def ability(self, name: str) -> Any:
        """A method that only some tasks have."""
        if not hasattr(self.task, name):
            raise SeqkitError(f"a {self.config.task} model cannot do that; use predict")
        return getattr(self.task, name)

    def __repr__(self) -> str:
        return f"<seqkit.Model {self.config.task} from {self.folder}>"


def as_source(data: Any) -> Source:
    return Path(data) if isinstance(data, str | os.PathLike) else data
