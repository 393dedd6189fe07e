"""The settings of a run. A task extends these sections with keys of its own.

The values here are defaults. A task's `defaults` may suit them to the data, and never overrides
what the user set.
"""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from seqkit.errors import SeqkitError, did_you_mean

Count = Annotated[int, Field(ge=1, le=2**31)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Pooling = Literal["last", "mean", "max", "flatten"]
Settings = dict[str, Any]


class Section(BaseModel):
    """A group of settings that refuses what it does not understand."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_not_one(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool):
            kind = cls.model_fields[info.field_name or ""].annotation
            if bool not in (kind, *get_args(kind)):
                raise ValueError("true and false do not fit here")
        return value

    @classmethod
    def parse(cls, settings: Settings) -> Self:
        """Validate, with one plain line for each key at fault."""
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            raise SeqkitError(_explain(cls, error)) from None


class FileOptions(Section):
    """How to read a file, for the cases in which the file itself does not say."""

    encoding: str = "utf-8"
    separator: Literal["tab", ",", ";", "|"] | None = None
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    time_format: str | None = None
    sheet: str | None = None
    text: str | list[str] | None = None
    label: str | None = None
    label_case: Literal["keep", "ignore"] | None = None
    group: str | None = None
    layout: Settings = Field(default_factory=dict)  # as found in the training file

    @property
    def text_columns(self) -> list[str]:
        return [self.text] if isinstance(self.text, str) else self.text or []


class Download(Section):
    url: Annotated[str, Field(pattern=r"^https?://")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class DataConfig(FileOptions):
    path: Path | None = None
    valid_path: Path | None = None
    test_path: Path | None = None
    download: Download | None = None
    split: tuple[float, float, float] | None = None
    seed: Seed = 0

    SHARES: ClassVar[tuple[float, float, float]] = (0.8, 0.1, 0.1)  # without a `split`
    MOST_HELD_OUT: ClassVar[float] = 20_000
    READING: ClassVar[set[str]] = set(FileOptions.model_fields) - {"layout"}  # a model takes these
    UNUSED_IN_READING: ClassVar[set[str]] = set()  # a default for any other key reads the data anew

    @field_validator("split")
    @classmethod
    def _shares_or_counts(cls, split: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if split is None:
            return None
        shares = math.isclose(sum(split), 1, abs_tol=1e-6)
        if min(split) < 0 or not (shares or all(part.is_integer() for part in split)):
            raise ValueError("give three shares that add up to 1, or three row counts")
        if not split[0]:
            raise ValueError("the training part cannot be 0")
        return split


class ModelConfig(Section):
    cell: str = "lstm"
    hidden: Count = 128
    layers: Annotated[int, Field(ge=1, le=64)] = 1
    bidirectional: bool = False
    bias: bool = True
    activation: Literal["tanh", "relu"] = "tanh"
    dropout: Share = 0.0
    weight_dropout: Share = 0.0
    recurrent: bool = True
    backbone: Settings = Field(default_factory=dict)  # keyword arguments of a plugin's backbone


class TrainConfig(Section):
    epochs: Count = 10
    batch_size: Count = 32
    micro_batches: Count = 1
    sampling: Literal["shuffled", "random", "balanced", "sequential"] = "shuffled"
    bptt: Count = 64
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "adamw"
    lr: Positive = 0.002
    momentum: Share = 0.0
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    adam_boost: Positive = 1.0
    adam_decay: bool = True
    warmup: Share = 0.0
    decay: Literal["none", "linear", "cosine"] = "none"
    clip: Positive | None = 1.0
    monitor: Literal["loss", "accuracy"] = "loss"
    patience: Count | None = None
    max_seconds: Positive | None = None
    init_from: Path | None = None
    refit: bool = True
    seed: Seed = 0
    threads: Annotated[int, Field(ge=1, le=1024)] | Literal["auto"] = "auto"
    processes: Annotated[int, Field(ge=1, le=256)] = 1
    precision: Literal["auto", "fp32", "bf16", "int16"] = "auto"
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    kernels: Literal["auto", "torch"] = "auto"
    tensorboard: bool = False


class Config(Section):
    task: str
    data: DataConfig = Field(default_factory=DataConfig)
    model: ModelConfig = Field(default_factory=ModelConfig)
    train: TrainConfig = Field(default_factory=TrainConfig)
    report: bool = True

    WORTH_SHOWING: ClassVar[tuple[str, ...]] = ()  # by `seqkit init`, beside the usual settings
    reads_other_paths: ClassVar[bool] = False  # than `data.path`

    @property
    def asks_for_test(self) -> bool:
        """Whether the user wants a test part that is never learnt."""
        return self.data.split is not None

    @classmethod
    def path_keys(cls, settings: Mapping[str, Any]) -> dict[str, bool]:
        """The dotted keys that hold paths, each with whether it may hold a name instead."""
        kinds = {key: (kind, *get_args(kind)) for key, kind in known_keys(cls).items()}
        return {key: str in each for key, each in kinds.items() if Path in each}

    def with_defaults(self, defaults: Settings) -> Self:
        """This config, with `defaults` for the keys that nobody has set."""
        return self.parse(merge(defaults, self.model_dump(exclude_unset=True)))


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> Settings:
    merged = dict(base)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both else value
    return merged


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    """Nested settings under dotted keys, as `--set` spells them."""
    flat: Settings = {}
    for key, value in settings.items():
        nested = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def nest(flat: Mapping[str, Any]) -> Settings:
    """The reverse of `flatten`."""
    nested: Settings = {}
    for key, value in flat.items():
        branch = functools.reduce(lambda inner, part: {part: inner}, key.split(".")[::-1], value)
        nested = merge(nested, branch)
    return nested


def known_keys(section: type[BaseModel], prefix: str = "") -> dict[str, Any]:
    """Every dotted key of a config class, with its type."""
    keys = {}
    for name, field in section.model_fields.items():
        keys[prefix + name] = field.annotation
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                keys |= known_keys(kind, f"{prefix}{name}.")
    return keys


def _explain(section: type[Section], error: ValidationError) -> str:
    keys = known_keys(section)
    problems: dict[str, str] = {}
    for problem in error.errors():
        path, given = [str(part) for part in problem["loc"]], problem["input"]
        if problem["type"] == "extra_forbidden":
            key = ".".join(path)
            problems[key] = f"unknown key; {_nearest_key(key, list(keys))}"
            continue
        while path and ".".join(path) not in keys:  # drop list positions and union branches
            path.pop()
        key = ".".join(path)
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if problem["type"] == "model_type":
            reason = "should be a group of settings"
        if not isinstance(given, Mapping):
            reason += f", got {str(given)[:60]!r}"
        choices = [choice for choice in get_args(keys.get(key)) if isinstance(choice, str)]
        if (hint := did_you_mean(str(given), choices)).startswith("did"):
            reason += f"; {hint}"
        problems.setdefault(key, reason)
    return "\n".join(f"{key}: {reason}" if key else reason for key, reason in problems.items())


def _nearest_key(key: str, keys: list[str]) -> str:
    group, _, name = key.rpartition(".")
    misplaced = [known for known in keys if known.rpartition(".")[2] == name]
    if misplaced:
        return f"did you mean {misplaced[0]!r}?"
    siblings = [known.rpartition(".")[2] for known in keys if known.rpartition(".")[0] == group]
    return did_you_mean(name, siblings)
