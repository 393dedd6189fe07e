"""Recipes: YAML files, dicts and `--set` options go in, one validated config comes out."""

import contextlib
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from seqkit import limits
from seqkit.config import Config, Settings, flatten, merge, nest
from seqkit.data.files import read_text
from seqkit.errors import SeqkitError, did_you_mean, some
from seqkit.registry import TASKS
from seqkit.store.finding import bundled_recipes

Recipe = str | os.PathLike[str] | Mapping[str, Any] | Config
Overrides = Sequence[str] | Mapping[str, Any]


def load_config(recipe: Recipe, overrides: Overrides = (), has_data: bool = False) -> Config:
    """Validate a recipe against its task's config class.

    `overrides` are `KEY=VALUE` texts or a dict of dotted keys. Paths in a file are relative to
    that file, and all others to the working folder. A name is that of a bundled recipe, or else,
    or if the caller `has_data`, that of a task.
    """
    folder = Path.cwd()
    if isinstance(recipe, Config):
        settings = recipe.model_dump(exclude_unset=True)
    elif isinstance(recipe, Mapping):
        settings = dict(recipe)
    elif (
        recipe in TASKS.names()
        and not Path(recipe).is_file()
        and (has_data or recipe not in bundled_recipes())
    ):
        settings = {"task": recipe}
    else:
        path = find_recipe(recipe)
        settings, folder = _read_recipe(path), path.parent

    changes = parse_overrides(overrides)
    if isinstance(changes.get("data"), Mapping) and "path" in changes["data"]:
        settings = _without_download(settings)
    whole = merge(settings, changes)
    if not isinstance(whole.get("task"), str):
        raise SeqkitError(f"task: missing; {did_you_mean('', TASKS.names())}")
    config_class = TASKS.get(whole["task"]).config_class()
    keys = config_class.path_keys(whole)
    return config_class.parse(
        merge(_anchored(settings, keys, folder), _anchored(changes, keys, Path.cwd()))
    )


def recipe_name(recipe: Recipe, config: Config) -> str:
    """The folder under `runs/` that a recipe trains to."""
    if isinstance(recipe, Config | Mapping) or recipe == config.task:
        return config.task
    return find_recipe(recipe).stem


def find_recipe(name: str | os.PathLike[str]) -> Path:
    if Path(name).exists() and Path(name).suffix.lower() not in ("", ".yaml", ".yml", ".json"):
        raise SeqkitError(
            f"{name} is data, and no recipe. Write one with: seqkit init TASK --data {name}\n"
            f"The tasks are {some(TASKS.names(), 20)}"
        )
    if Path(name).is_file():
        return Path(name)
    bundled = bundled_recipes()
    if str(name) not in bundled:
        hint = did_you_mean(Path(name).stem, bundled)
        raise SeqkitError(f"{name}: no such file, and no bundled recipe of that name; {hint}")
    return bundled[str(name)]


def dump_config(config: Config, folder: Path, everything: bool = True) -> str:
    """The config, or only what was set in it, as the text of a recipe that lives in `folder`."""
    settings = config.model_dump(mode="json", exclude_unset=not everything)
    flat = flatten(settings)
    for key in config.path_keys(settings):
        if flat.get(key) and Path(flat[key]).is_absolute():
            with contextlib.suppress(ValueError):  # on another Windows drive
                relative = Path(os.path.relpath(flat[key], folder.resolve())).as_posix()
                settings = merge(settings, nest({key: relative}))
    return dump_yaml(settings)


def dump_yaml(settings: Any) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    text = io.StringIO()
    yaml.dump(settings, text)
    return text.getvalue()


def _without_download(settings: Settings) -> Settings:
    """A path from the command line is the user's own, not one inside the recipe's archive."""
    fetches = isinstance(settings.get("data"), Mapping) and settings["data"].get("download")
    return merge(settings, {"data": {"download": None}}) if fetches else settings


def _read_recipe(path: Path) -> Settings:
    settings = parse_yaml(read_text(path), str(path))
    if not isinstance(settings, dict):
        raise SeqkitError(f"{path}: a recipe holds settings such as `task: names`")
    return {key: value for key, value in settings.items() if value is not None}


def parse_yaml(text: str, source: str, trusted: bool = False) -> Any:
    """YAML 1.2, in which `1e-3` is a number, `NO` is a word, and a repeated key is an error."""
    try:
        if not trusted:
            _check_size(text, source)
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source}, line {mark.line + 1}" if mark else source
        raise SeqkitError(f"{where}: {getattr(error, 'problem', error)}") from None


def _check_size(text: str, source: str) -> None:
    limits.check(len(text), limits.RECIPE_CHARACTERS, f"{source}: characters")
    depth = aliases = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        depth += isinstance(event, events.CollectionStartEvent)
        depth -= isinstance(event, events.CollectionEndEvent)
        aliases += isinstance(event, events.AliasEvent)
        limits.check(depth, limits.RECIPE_DEPTH, f"{source}: levels of nesting")
        limits.check(aliases, limits.RECIPE_ALIASES, f"{source}: aliases")


def parse_overrides(overrides: Overrides) -> Settings:
    """Overrides as nested settings."""
    return nest(overrides if isinstance(overrides, Mapping) else dict(map(_parse_set, overrides)))


def _parse_set(option: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in option.partition("="))
    if not equals:
        raise SeqkitError(f"--set {option}: write it as KEY=VALUE, like train.epochs=5")
    literal = len(value) == 1 and not value.isdigit()  # such as "," which YAML reserves
    if literal or (key.endswith(("path", "init_from", "time_format")) and value != "null"):
        return key, value
    return key, parse_yaml(value, f"--set {key}")


def anchor_paths(settings: Settings, config: Config, folder: Path) -> Settings:
    """The settings of a recipe in `folder`, with absolute paths."""
    return _anchored(settings, config.path_keys(settings), folder)


def _anchored(settings: Settings, keys: Mapping[str, bool], folder: Path) -> Settings:
    """The settings with their paths made absolute. A name stays, unless a file has it."""
    flat = flatten(settings)
    for key, may_be_name in keys.items():
        in_archive = flat.get(key.rpartition(".")[0] + ".download.url")
        if isinstance(flat.get(key), str | os.PathLike) and not in_archive:
            path = (folder / Path(flat[key]).expanduser()).resolve()
            settings = (
                merge(settings, nest({key: path})) if path.exists() or not may_be_name else settings
            )
    return settings
