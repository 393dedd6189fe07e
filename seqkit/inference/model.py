"""A trained model: a run, opened and ready to use."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seqkit.arrays import Array
from seqkit.config import Config, Settings, flatten, merge
from seqkit.contract.abilities import (
    Decoding,
    Generating,
    LiveStream,
    Remembering,
    Scoring,
    Streaming,
)
from seqkit.contract.engine import HIDDEN, Engine
from seqkit.contract.parts import Metrics, Result
from seqkit.contract.task import Task, check_options
from seqkit.data.files import Source, as_source
from seqkit.data.labelled import Labelled
from seqkit.errors import SeqkitError, did_you_mean, log
from seqkit.inference.saved import SavedRun
from seqkit.inference.tidy import Results, results_frame
from seqkit.recipes import Overrides, parse_overrides
from seqkit.store import run as files
from seqkit.store.run import Run

if TYPE_CHECKING:
    from seqkit.models.network import Network


# What training was told about its own file need not hold for the next. It is only a first guess.
_OF_ONE_FILE = dict.fromkeys(["separator", "header", "decimal", "time_format", "sheet"]) | {
    "encoding": "utf-8"
}


def load(
    folder: str | os.PathLike[str], device: str | None = None, reading: Overrides = ()
) -> Model:
    """Open a run folder, a `.seqkit` file, or the newest finished run under `runs/NAME`.

    The model runs on ONNX Runtime; with a `device`, such as "cuda" or "cpu", on torch.
    `reading` says how to read its input files, like `{"data.encoding": "gbk"}`.
    """
    return Model(Run(Path(folder)), device, reading)


class Model:
    def __init__(self, run: Run, device: str | None = None, reading: Overrides = ()) -> None:
        self.run, self.folder, self._device = run, run.folder, device
        self.saved = SavedRun(run)
        self.config: Config = self.saved.task_class.config_class().parse(self.saved.settings)
        changes, allowed = (
            parse_overrides(reading),
            [f"data.{key}" for key in self.config.data.READING],
        )
        for key in flatten(changes).keys() - allowed:
            raise SeqkitError(f"{key}: not a way to read a file; {did_you_mean(key, allowed)}")
        self.task: Task[Any] = self.restored_task(merge({"data": _OF_ONE_FILE}, changes))

    def restored_task(self, changes: Settings) -> Task[Any]:
        task = self.saved.task_class(self.config.parse(merge(self.saved.settings, changes)))
        task.restore(self.saved.state)
        return task

    @property
    def version(self) -> str:
        return self.folder.name or self.folder.resolve().name

    @property
    def metrics(self) -> Metrics:
        metrics: Metrics = self.run.json(files.METRICS)
        return metrics

    @cached_property
    def engine(self) -> Engine:
        if self._device is None and self.saved.graph:
            from seqkit.inference.onnx_engine import OnnxEngine

            return OnnxEngine(self.saved.graph)
        return self._torch_engine

    def network(self) -> "Network":  # noqa: UP037 (so that inspect.signature needs no torch)
        """The torch module, with its trained weights, in evaluation mode."""
        SeqkitError.unless_installed("torch", "this")
        import torch

        from seqkit.models.network import Network

        with torch.random.fork_rng([]):
            network = Network.build(self.saved.network(self.task), self.config.model)
        network.inherit(
            {name: torch.tensor(weight) for name, weight in self.saved.weights().items()}
        )
        return network.eval()

    def predict(self, inputs: Any, **options: Any) -> list[Result]:
        """One result for each input, in order; for a forecaster, one for each step ahead.

        A `Path` is read as a file. So is a string, for a model whose inputs are not texts.
        """
        check_options(self.task, options)
        named = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        kinds = os.PathLike if self.task.takes_text else (os.PathLike, str)
        given = [inputs]
        if isinstance(named, list) and named and isinstance(named[0], kinds):
            given = [chunk.inputs for path in named for chunk in self.task.read_inputs(Path(path))]
        results = Results(
            result for each in given for result in self.task.predict(self.engine, each, **options)
        )
        return results.of(self, given[0], options) if not self.task.independent_inputs else results

    def predict_frame(self, inputs: Any, **options: Any) -> Any:
        """The results of `predict` as a frame: of pandas if the inputs were, else of polars."""
        return results_frame(self.predict(inputs, **options), inputs, self.task.independent_inputs)

    def embed(self, inputs: Any, pooled: bool = True) -> Array | Sequence[Array]:
        """The backbone's outputs: their mean [inputs, size], or [steps, size] for each input."""
        engine = self.engine if HIDDEN in self.engine.outputs else self._torch_engine
        states = self.task.embed(engine, as_source(inputs) if not self.task.takes_text else inputs)
        return np.array([each.mean(axis=0) for each in states]) if pooled else list(states)

    def generate(self, prefix: str = "", k: int = 100, **options: Any) -> list[Result]:
        """Continue `prefix` by `k` tokens. The options are those of `Decoding`."""
        if isinstance(exclude := options.get("exclude"), str | os.PathLike):
            from seqkit.data.files import read_lines

            options["exclude"] = [*read_lines(Path(exclude), self.task.config.data.encoding)]
        *_, results = self.able(Generating).generation(
            self.engine, prefix, Decoding.parse({"k": k, **options})
        )
        assert isinstance(results, list)
        return results

    def score(
        self, texts: str | Iterable[str], per_token: bool = False, line: bool = False
    ) -> list[Result]:
        """The log-probability of each text, in nats. With `line`, that of its ending counts too."""
        return self.able(Scoring).score(self.engine, texts, per_token, line)

    def stream(self, history: Source | None = None) -> LiveStream:
        """A forecaster that takes one observation at a time, warmed up on `history`."""
        return self.able(Streaming).stream(self.engine, as_source(history))

    def evaluate(self, data: Source) -> Metrics:
        """The task's metrics on labelled data: a path, or Python data."""
        examples, note = self.read(data)
        return self.task.evaluate(self.engine, examples) | note

    def read(self, data: Source) -> tuple[Any, dict[str, str]]:
        """Labelled data to measure the model on, and a note if the model has learnt it."""
        source = as_source(data)
        examples, learnt = self.task.read(source), False
        if isinstance(examples, Labelled) and examples.test:
            examples = examples.test
        elif isinstance(self.task, Remembering):
            unseen = self.task.unseen(examples)
            if unseen is not None and len(unseen) < len(examples):
                log.warning(
                    f"only the {len(unseen):,} {self.task.unit} that the model has not learnt are "
                    "scored"
                )
            examples, learnt = unseen or examples, unseen is None
        elif isinstance(source, Path):
            from seqkit.data.cache import source_digest

            learnt = source_digest(source) == self.run.manifest.get("trained_on")
        note = "the model was trained on this data, so these figures flatter it"
        if learnt:
            log.warning(note)
        return examples, {"note": note} if learnt else {}

    def able[T](self, ability: type[T]) -> T:
        """The task, if it has this ability."""
        if not isinstance(self.task, ability):
            raise SeqkitError(f"a {self.config.task} model cannot do that; use predict")
        return self.task

    @cached_property
    def _torch_engine(self) -> Engine:
        network = self.network()
        from seqkit.inference.torch_engine import TorchEngine

        return TorchEngine(network, self._device or "cpu")

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_memory, (
            self.folder,
            files.sealed(self.run.files(), self.run.facts()),
            self._device,
        )

    def __repr__(self) -> str:
        return f"<seqkit.Model {self.config.task} from {self.folder}>"

    def _repr_html_(self) -> str:
        from seqkit.report.pages import fragment
        from seqkit.report.summary import about_measuring, metrics_table

        facts = [
            f"{self.metrics['parameters']:,} parameters",
            str(self.folder),
            *about_measuring(self.metrics),
        ]
        return fragment(f"seqkit {self.config.task}", facts, [metrics_table(self.metrics)])


def _in_memory(folder: Path, content: Mapping[str, bytes], device: str | None) -> Model:
    return Model(Run(folder, content), device)
