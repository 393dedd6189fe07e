"""Recipes: YAML files, dicts and `--set` options go in, one validated config comes out."""

import contextlib
import functools
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from seqkit import limits
from seqkit.config import Config, Settings, merge
from seqkit.data.files import read_text
from seqkit.errors import SeqkitError, did_you_mean
from seqkit.registry import TASKS
from seqkit.store.finding import bundled_recipes

Recipe = str | os.PathLike[str] | Mapping[str, Any] | Config
Overrides = Sequence[str] | Mapping[str, Any]


def load_config(recipe: Recipe, overrides: Overrides = ()) -> Config:
    """Validate a recipe against its task's config class.

    `overrides` are `KEY=VALUE` texts or a dict of dotted keys. Paths in a file are relative to
    that file, and all others to the working folder.
    """
    folder = Path.cwd()
    if isinstance(recipe, Config):
        settings = recipe.model_dump(exclude_unset=True)
    elif isinstance(recipe, Mapping):
        settings = dict(recipe)
    else:
        path = find_recipe(recipe)
        settings, folder = _read_recipe(path), path.parent

    changes = nest(overrides)
    if isinstance(changes.get("data"), Mapping) and "path" in changes["data"]:
        settings = _without_download(settings)
    settings = merge(_anchor_paths(settings, folder), _anchor_paths(changes, Path.cwd()))
    if not isinstance(settings.get("task"), str):
        raise SeqkitError(f"task: missing; {did_you_mean('', TASKS.names())}")
    return TASKS.get(settings["task"]).config_class().parse(settings)


def recipe_name(recipe: Recipe, config: Config) -> str:
    """The folder under `runs/` that a recipe trains to."""
    return config.task if isinstance(recipe, Config | Mapping) else find_recipe(recipe).stem


def find_recipe(name: str | os.PathLike[str]) -> Path:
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
    for section, key in (path.split(".") for path in Config.PATHS):
        if settings.get(section, {}).get(key) and Path(settings[section][key]).is_absolute():
            with contextlib.suppress(ValueError):  # on another Windows drive
                relative = os.path.relpath(settings[section][key], folder.resolve())
                settings[section][key] = Path(relative).as_posix()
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


def nest(overrides: Overrides) -> Settings:
    """Overrides as nested settings."""
    pairs = overrides.items() if isinstance(overrides, Mapping) else map(_parse_set, overrides)
    nested: Settings = {}
    for key, value in pairs:
        branch = functools.reduce(lambda inner, part: {part: inner}, key.split(".")[::-1], value)
        nested = merge(nested, branch)
    return nested


def _parse_set(option: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in option.partition("="))
    if not equals:
        raise SeqkitError(f"--set {option}: write it as KEY=VALUE, like train.epochs=5")
    literal = len(value) == 1 and not value.isdigit()  # such as "," which YAML reserves
    if literal or (key in Config.PATHS and value != "null"):
        return key, value
    return key, parse_yaml(value, f"--set {key}")


def _anchor_paths(settings: Settings, folder: Path) -> Settings:
    for section, key in (path.split(".") for path in Config.PATHS):
        group = settings.get(section)
        if not isinstance(group, Mapping) or group.get("download"):  # paths inside an archive
            continue
        if isinstance(group.get(key), str | os.PathLike):
            path = (folder / Path(group[key]).expanduser()).resolve()
            settings = merge(settings, {section: {key: path}})
    return settings
