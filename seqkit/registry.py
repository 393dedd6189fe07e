"""Tasks and backbones by name, from decorators, entry points and `--plugin` files."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from seqkit.errors import SeqkitError, did_you_mean

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from seqkit.config import ModelConfig
    from seqkit.models.backbones import Backbone
    from seqkit.task.base import Task

T = TypeVar("T")
TaskClass = TypeVar("TaskClass", bound="type[Task[Any]]")
BackboneFactory = TypeVar("BackboneFactory", bound="Callable[[int, ModelConfig], Backbone]")


class Registry(Generic[T]):
    """Things of one kind. An entry point is imported only when its name is asked for."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.loaded: dict[str, T] = {}

    @cached_property
    def entry_points(self) -> dict[str, "EntryPoint"]:
        from importlib.metadata import entry_points

        return {point.name: point for point in entry_points(group=f"seqkit.{self.kind}s")}

    def names(self) -> list[str]:
        return sorted({*self.loaded, *self.entry_points})

    def add(self, name: str, item: T) -> None:
        # The same module may register again: notebooks re-run their cells.
        known = self.loaded.get(name, item)
        if known.__module__ != item.__module__:
            raise SeqkitError(f"the {self.kind} {name!r} is already taken by {known.__module__}")
        self.loaded[name] = item

    def get(self, name: str) -> T:
        if name not in self.loaded and name in self.entry_points:
            point = self.entry_points[name]
            _import_plugin(point.value, point.load)
            if name not in self.loaded:
                raise SeqkitError(f"the plugin {point.value} registers no {self.kind} {name!r}")
        if name not in self.loaded:
            raise SeqkitError(f"unknown {self.kind} {name!r}; {did_you_mean(name, self.names())}")
        return self.loaded[name]

    def how_to_get(self, name: str) -> str:
        """What someone who lacks this plugin has to do."""
        point = self.entry_points.get(name)
        if point and point.dist:
            return f"install the package {point.dist.name}"
        module = self.get(name).__module__
        file = getattr(sys.modules.get(module), "__file__", None)
        if file and "." not in module:
            return f"pass --plugin with the path of {Path(file).name}"
        return f"pass --plugin {module}" if file else f"run the code that registers {name!r}"


TASKS: "Registry[type[Task[Any]]]" = Registry("task")
BACKBONES: "Registry[Callable[[int, ModelConfig], Backbone]]" = Registry("backbone")


def register_task(name: str) -> Callable[[TaskClass], TaskClass]:
    """Make a `Task` subclass available as `task: NAME`."""

    def register(task: TaskClass) -> TaskClass:
        TASKS.add(name, task)
        return task

    return register


def register_backbone(name: str) -> Callable[[BackboneFactory], BackboneFactory]:
    """Make a `Backbone`, built from `(input_size, config)`, available as `model.cell: NAME`."""

    def register(factory: BackboneFactory) -> BackboneFactory:
        BACKBONES.add(name, factory)
        return factory

    return register


def load_plugin(file_or_module: str | Path) -> None:
    """Import a plugin that is not installed, so that its decorators run."""
    path = Path(file_or_module)
    if path.suffix != ".py":
        _import_plugin(str(path), lambda: importlib.import_module(str(file_or_module)))
        return
    if not path.is_file():
        raise SeqkitError(f"the plugin {path} does not exist")
    # Its folder joins the path, so that the plugin's torch modules can sit in a file beside it.
    folder = str(path.resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
    found = None if "." in path.stem else importlib.util.find_spec(path.stem)
    if not found or not found.origin or Path(found.origin).resolve() != path.resolve():
        raise SeqkitError(
            f"the plugin {path} needs another file name: `import {path.stem}` misses it"
        )
    _import_plugin(str(path), lambda: importlib.import_module(path.stem))


def _import_plugin(name: str, load: Callable[[], object]) -> None:
    try:
        load()
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise SeqkitError(f"the plugin {name} is broken: {cause}") from error
