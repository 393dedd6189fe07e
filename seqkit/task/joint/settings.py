"""A joint model's settings: those that its tasks share, and each task's data."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from seqkit.config import Config, Positive, Section, Settings
from seqkit.encoders.text_settings import TextEncoderConfig
from seqkit.errors import SeqkitError
from seqkit.registry import TASKS

SHARED_DATA = {"unit", "keep_case", "min_count"}
_RESERVED = {"input", "inputs", "output", "hidden", "lengths", "error", "spelling", "characters"}


class Entry(Section):
    task: str
    data: Settings = Field(default_factory=dict)
    weight: Positive = 1.0


class JointConfig(TextEncoderConfig):
    tasks: dict[str, Entry] = Field(default_factory=dict)

    reads_other_paths: ClassVar = True

    @model_validator(mode="after")
    def _names_and_paths(self) -> Self:
        for name in self.tasks:
            if name in _RESERVED or not name.replace("-", "_").isidentifier():
                raise ValueError(f"tasks: {name!r} cannot name a task; use a word such as intent")
        if self.data.path or self.data.valid_path or self.data.test_path:
            raise ValueError("each task has its own paths, such as tasks.intent.data.path")
        return self

    @property
    def asks_for_test(self) -> bool:
        return all(
            self.config_of(name).asks_for_test or entry.data.get("test_path")
            for name, entry in self.tasks.items()
        )

    @classmethod
    def path_keys(cls, settings: Mapping[str, Any]) -> dict[str, bool]:
        names = settings["tasks"] if isinstance(settings.get("tasks"), Mapping) else ()
        paths = ("path", "valid_path", "test_path")
        return super().path_keys(settings) | {
            f"tasks.{name}.data.{key}": False for name in names for key in paths
        }

    def config_of(self, name: str) -> Config:
        """A task's whole config. What nobody has set here stays unset there."""
        entry = self.tasks[name]
        config_class = TASKS.get(entry.task).config_class()
        if not issubclass(config_class, TextEncoderConfig) or issubclass(config_class, JointConfig):
            raise SeqkitError(
                f"tasks.{name}: a {entry.task} model cannot share a backbone here. The tasks must "
                "all read a whole text at once, as classifiers and taggers do"
            )
        shared = self.model_dump(exclude_unset=True, include={"data", "model", "train"})
        for key in SHARED_DATA & entry.data.keys():
            if shared.get("data", {}).get(key, entry.data[key]) != entry.data[key]:
                raise SeqkitError(
                    f"tasks.{name}.data.{key}: the tasks share one vocab, so set data.{key} for all"
                )
        try:
            return config_class.parse(
                shared | {"task": entry.task, "data": shared.get("data", {}) | entry.data}
            )
        except SeqkitError as error:
            raise SeqkitError(f"tasks.{name}.{error}") from None
