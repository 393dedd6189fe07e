"""Tasks and backbones by name, from decorators, entry points and `--plugin` files."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqkit.errors import SeqkitError, did_you_mean, log

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from seqkit.contract.task import Task
    from seqkit.models.backbones import Backbone


class Registry[T]:
    """Things of one kind. An entry point is imported only when its name is asked for."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.loaded: dict[str, T] = {}

    @cached_property
    def entry_points(self) -> dict[str, EntryPoint]:
        from importlib.metadata import entry_points

        points = sorted(entry_points(group=f"seqkit.{self.kind}s"), key=_is_built_in)
        kept = {point.name: point for point in points}
        for point in points:
            if point.value != kept[point.name].value:
                log.warning(
                    f"{point.value} is not used: {self._taken(point.name, kept[point.name].module)}"
                )
        return kept

    def names(self) -> list[str]:
        return sorted({*self.loaded, *self.entry_points})

    def add(self, name: str, item: T) -> None:
        # The same module may register again: notebooks re-run their cells.
        home, point = item.__module__, self.entry_points.get(name)
        if point and point.module.partition(".")[0] != home.partition(".")[0]:
            raise SeqkitError(self._taken(name, point.module))
        if (known := self.loaded.get(name, item).__module__) != home:
            raise SeqkitError(self._taken(name, known))
        self.loaded[name] = item

    def get(self, name: str) -> T:
        """An entry point names the thing itself, or a module that registers it."""
        if name not in self.loaded and name in self.entry_points:
            point = self.entry_points[name]
            found = _import_plugin(point.value, point.load)
            if point.attr:
                self.loaded[name] = found
            elif name not in self.loaded:
                raise SeqkitError(f"the plugin {point.value} registers no {self.kind} {name!r}")
        if name not in self.loaded:
            raise SeqkitError(f"unknown {self.kind} {name!r}; {did_you_mean(name, self.names())}")
        return self.loaded[name]

    def _taken(self, name: str, module: str) -> str:
        return f"the {self.kind} {name!r} is already taken by {module}"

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


TASKS: Registry[type[Task[Any]]] = Registry("task")
BACKBONES: Registry[Callable[..., Backbone]] = Registry("backbone")


def register_task[T: type[Task[Any]]](name: str) -> Callable[[T], T]:
    """Make a `Task` subclass available as `task: NAME`."""

    def register(task: T) -> T:
        TASKS.add(name, task)
        return task

    return register


def register_backbone[F: Callable[..., Backbone]](name: str) -> Callable[[F], F]:
    """Make a `Backbone`, built from `(input_size, config)`, available as `model.cell: NAME`."""

    def register(factory: F) -> F:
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


def _is_built_in(point: EntryPoint) -> bool:
    return point.module.startswith("seqkit.")


def _import_plugin(name: str, load: Callable[[], object]) -> Any:
    try:
        return load()
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise SeqkitError(f"the plugin {name} is broken: {cause}") from error
