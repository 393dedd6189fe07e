"""Several tasks on one vocab and one backbone, each with its own data and head."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seqkit.arrays import Array
from seqkit.config import Config, Settings, merge
from seqkit.contract.composed import by_name
from seqkit.contract.engine import Engine, State
from seqkit.contract.figures import Figure
from seqkit.contract.parts import Metrics, Result
from seqkit.contract.spec import NetworkSpec
from seqkit.contract.task import Refit, Task
from seqkit.data.batch import OUTPUT, Named
from seqkit.data.examples import Examples
from seqkit.data.files import Source, as_source, files_in, format_of
from seqkit.data.labelled import Labelled
from seqkit.data.replay import Mixture, Replay
from seqkit.data.splits import Split
from seqkit.data.texts import as_texts
from seqkit.encoders.text import Lexicon, TextEncoder
from seqkit.errors import SeqkitError, some
from seqkit.registry import TASKS
from seqkit.task.joint.data import JointData, rows_in_common, split_together
from seqkit.task.joint.settings import SHARED_DATA, JointConfig

_LEXICON = re.compile(r"vocab|spelling|characters|pretrained.*")  # in a text encoder's state


class _HeadEngine(Engine):
    """The shared network, as a task sees it that has one of its heads for its only one."""

    def __init__(self, engine: Engine, head: str) -> None:
        self._engine, self._head, self.map = engine, head, engine.map  # type: ignore[method-assign]

    def run(
        self, inputs: Named, outputs: Sequence[str], lengths: Array | None, state: State | None
    ) -> tuple[list[Array], State]:
        return self._engine.run(
            inputs, [self._head if name == OUTPUT else name for name in outputs], lengths, state
        )


class JointTask(Task[JointData]):
    """Several text classifiers and taggers on one backbone, each with its own data."""

    config: JointConfig

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._engines: tuple[Engine | None, dict[str, Engine]] = None, {}

    @classmethod
    def recipe_for(cls, name: str, data: Path) -> Settings:
        """A task for each file in a folder: a tagger for CoNLL, and else a classifier."""
        if not data.is_dir():
            raise SeqkitError(f"{data}: give a folder that holds one file for each task")
        kinds = {
            file: "tag" if format_of(file).startswith(".conll") else "classify"
            for file in files_in(data)
        }
        names = (re.sub(r"\W|^(?=\d)", "_", file.name.partition(".")[0]) for file in kinds)
        entries = ({"task": kind, "data": {"path": file}} for file, kind in kinds.items())
        return {"task": name, "tasks": dict(zip(names, entries, strict=True))}

    def settle(self, config: Config) -> None:
        super().settle(config)
        vars(self).pop("tasks", None)

    @functools.cached_property
    def tasks(self) -> dict[str, Task[Any]]:
        if len(self.config.tasks) < 2:
            raise SeqkitError(
                "tasks: give two or more, like `intent: {task: classify, data: {path: FILE}}`"
            )
        tasks, lexicon = {name: self._new_task(name) for name in self.config.tasks}, Lexicon()
        for name, task in tasks.items():
            if not (
                task.targets()
                and isinstance(task.parts.encoder, TextEncoder)
                and OUTPUT in task.parts.heads
            ):
                raise SeqkitError(
                    f"tasks.{name}: to share a backbone, a task needs a TextEncoder and one target"
                )
            task.parts.encoder.lexicon = lexicon
        return tasks

    @functools.cached_property
    def ranked_by(self) -> tuple[str, str]:
        name, task = next(iter(self.tasks.items()))
        return f"{name}_{task.ranked_by[0]}", task.ranked_by[1]

    def read(self, source: Source) -> JointData:
        """The recipe's paths, or data by the name of its task, or one task's file."""
        if isinstance(source, Path):
            return JointData({(name := self._owner_of(source)): self.tasks[name].read(source)})
        if source is not None and not (
            isinstance(source, Mapping) and source.keys() <= self.tasks.keys()
        ):
            raise SeqkitError(f"give the data as a dict with the keys {some([*self.tasks])}")
        whole, given = {}, {}
        for name in source or self.tasks:
            task, options = self.tasks[name], self.tasks[name].config.data
            if not (source or options.path):
                raise SeqkitError(f"tasks.{name}.data.path: missing; give the file to train on")
            data = task.read(first := as_source(source[name]) if source else options.path)
            if (
                settled := task.config.with_defaults({"data": self._data_defaults(task, data)})
            ).data != options:
                data = (task := type(task)(settled)).read(first)  # such as labels that are lists
            whole[name], paths = data, {"valid": options.valid_path, "test": options.test_path}
            given[name] = {
                part: task.read(path) for part, path in paths.items() if path and not source
            }
        return JointData(whole, given=given)

    def split(self, data: JointData, split: Split) -> list[JointData]:
        return split_together(self.tasks, data, split)

    def defaults(self, train: JointData) -> Settings:
        """Each task's own. Where they differ, a tagger's go first, since it needs the most."""
        found: Settings = {}
        entries, config = {}, self.config
        for name, task in sorted(
            self.tasks.items(), key=lambda pair: pair[1].parts.target.per_step
        ):
            data = train.by_task[name]
            chosen = task.config.with_defaults(task.defaults(data))
            shared = chosen.model_dump(
                include={
                    "model": set(type(config.model).model_fields),
                    "train": set(type(config.train).model_fields),
                    "data": SHARED_DATA,
                }
            )
            for key in ("ngrams", "markov"):  # a task that has no use for them ignores them
                shared["model"][key] = max(shared["model"][key], found.get("model", {}).get(key, 0))
            found = merge(found, shared)
            entries[name] = {"data": self._data_defaults(task, data) | {"layout": data.layout}}
        found["model"]["spelling"] |= found["data"]["unit"] == "word"
        found["train"]["refit"] = not train.kept_apart
        return found | {"tasks": {name: entries[name] for name in self.tasks}}

    def fit(self, train: JointData, valid: JointData) -> None:
        for name, data in train.by_task.items():
            self.tasks[name].fit(data, valid.by_task.get(name))

    def encode(self, data: JointData) -> Mixture:
        """A text that several tasks have is one example with several targets, read only once."""
        datasets = []
        for rows in rows_in_common(self.tasks, data):
            examples = [self._examples(name, data.by_task[name].take(rows[name])) for name in rows]
            inputs = {key: x for each in examples for key, x in each.named_inputs.items()}
            targets = {key: y for each in examples for key, y in each.named_targets.items()}
            datasets.append(Examples(inputs, targets))
        return Mixture(datasets)

    def network(self) -> NetworkSpec:
        specs = {name: task.network() for name, task in self.tasks.items()}
        return NetworkSpec(
            next(iter(specs.values())).input,
            {name: spec.heads[OUTPUT] for name, spec in specs.items()},
            members={name: spec.members[OUTPUT] for name, spec in specs.items() if spec.members},
            loss_weights={name: entry.weight for name, entry in self.config.tasks.items()},
        )

    def calibrate(self, engine: Engine, valid: JointData) -> None:
        for _, task, head, data in self._each(engine, valid):
            task.calibrate(head, data)

    def refit(self, engine: Engine, train: JointData, held_out: Sequence[JointData]) -> Refit:
        whole, spare = dict(train.by_task), []
        for part in held_out:
            spare.append(
                JointData(
                    {
                        name: data
                        for name, data in part.by_task.items()
                        if name not in part.kept_apart
                    }
                )
            )
            whole |= {name: whole[name] + data for name, data in spare[-1].by_task.items()}
        self.fit(JointData(whole), train)
        replay = Replay([self.encode(part) for part in spare if part], self.encode(train))
        return Refit(replay, everything=self.encode(JointData(whole)))

    def evaluate(self, engine: Engine, data: JointData) -> Metrics:
        return by_name(
            {name: task.evaluate(head, part) for name, task, head, part in self._each(engine, data)}
        )

    def baselines(self, data: JointData) -> dict[str, Metrics]:
        return {
            f"{name}: {baseline}": by_name({name: metrics})
            for name, part in data.by_task.items()
            for baseline, metrics in self.tasks[name].baselines(part).items()
        }

    def figures(self, engine: Engine, data: JointData, metrics: Metrics) -> list[Figure]:
        return [
            replace(figure, title=f"{name}: {figure.title}")
            for name, task, head, part in self._each(engine, data)
            for figure in task.figures(head, part, metrics[name])
        ]

    def details(self, engine: Engine, data: JointData) -> Iterator[Result]:
        for name, task, head, part in self._each(engine, data):
            yield from ({"task": name} | result for result in task.details(head, part))

    def predict(self, engine: Engine, inputs: Any, **options: Any) -> list[Result]:
        """An option goes to each task that takes it."""
        texts, heads = as_texts(inputs, self.config.data), self._heads(engine)
        taken = {
            name: {key for key in options if key in task.options()}
            for name, task in self.tasks.items()
        }
        for option in options.keys() - set().union(*taken.values()):
            raise SeqkitError(f"no task of this model takes the option {option!r}")
        results: list[Result] = [{"input": text} for text in texts]
        for name, task in self.tasks.items():
            found = task.predict(heads[name], texts, **{key: options[key] for key in taken[name]})
            for result, answer in zip(results, found, strict=True):
                result[name] = answer
        return results

    def embed(self, engine: Engine, inputs: Any) -> Sequence[Array]:
        return next(iter(self.tasks.values())).embed(engine, inputs)

    def describe(self, result: Result) -> str:
        width = max(map(len, self.tasks))
        return "\n".join(
            f"{name:<{width}}  {task.describe(result[name])}" for name, task in self.tasks.items()
        )

    def sample_inputs(self, data: JointData) -> Any:
        name, part = next(iter(data.by_task.items()))
        return self.tasks[name].sample_inputs(part)

    def inspect(self, parts: Mapping[str, JointData]) -> dict[str, Any]:
        facts: dict[str, Any] = {}
        for name, task in self.tasks.items():
            found = {
                part: data.by_task[name] for part, data in parts.items() if name in data.by_task
            }
            sizes = {task.unit: {part: len(data) for part, data in found.items()}}
            facts |= {
                f"{name}, {key}": value for key, value in (sizes | task.inspect(found)).items()
            }
        return facts

    def state(self) -> dict[str, Any]:
        return self._merged({name: task.state() for name, task in self.tasks.items()})

    def restore(self, state: dict[str, Any]) -> None:
        for name, task in self.tasks.items():
            task.restore({key.removeprefix(f"{name}."): value for key, value in state.items()})

    def export_facts(self) -> dict[str, Any]:
        facts = {name: task.export_facts() for name, task in self.tasks.items()}
        shared = next(iter(self.tasks.values())).parts.encoder.export_facts()
        return shared | {
            "tasks": {
                name: {key: each[key] for key in each if key not in shared}
                for name, each in facts.items()
            }
        }

    def _examples(self, name: str, data: Labelled) -> Examples:
        examples = self.tasks[name].encode(data)
        assert isinstance(examples, Examples)
        return Examples(examples.named_inputs, {name: examples.named_targets[OUTPUT]})

    def _new_task(self, name: str) -> Task[Any]:
        return TASKS.get(self.config.tasks[name].task)(self.config.config_of(name))

    def _data_defaults(self, task: Task[Any], data: Labelled) -> Settings:
        found = task.defaults(data).get("data", {})
        return {key: value for key, value in found.items() if key not in SHARED_DATA}

    def _owner_of(self, path: Path) -> str:
        trained_on = {name: Path(task.config.data.path or "") for name, task in self.tasks.items()}
        alike = [name for name, file in trained_on.items() if format_of(file) == format_of(path)]
        named = [name for name in self.tasks if name.casefold() in path.name.casefold()]
        for names in (named, alike):
            if len(names) == 1:
                return names[0]
        raise SeqkitError(
            f"{path}: put the name of its task in the file's name: one of {some([*self.tasks])}"
        )

    def _heads(self, engine: Engine) -> dict[str, Engine]:
        """The same objects for the same engine, since a task remembers its last outputs by them."""
        known = self._engines
        if known[0] is not engine:
            known = self._engines = engine, {name: _HeadEngine(engine, name) for name in self.tasks}
        return known[1]

    def _each(
        self, engine: Engine, data: JointData
    ) -> Iterator[tuple[str, Task[Any], Engine, Labelled]]:
        for name, part in data.by_task.items():
            yield name, self.tasks[name], self._heads(engine)[name], part

    def _merged(self, states: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        return {
            key if _LEXICON.fullmatch(key) else f"{name}.{key}": value
            for name, state in states.items()
            for key, value in state.items()
        }
