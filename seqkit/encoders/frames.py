"""Sequences of vectors as standardised frames."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from seqkit import limits
from seqkit.arrays import Array, scale_of, standardize
from seqkit.config import Config, Count, Settings, Share
from seqkit.contract.parts import Encoded, Encoder, Problems, Target
from seqkit.contract.spec import MemberSpec, Part
from seqkit.data.batch import INPUTS
from seqkit.data.examples import Ragged
from seqkit.data.labelled import Labelled
from seqkit.errors import SeqkitError
from seqkit.targets.settings import PooledConfig, PooledData, PooledModel, PooledTraining

_MOST_CONVOLVED_STEPS = 3_000_000


class FrameData(PooledData):
    standardize: bool = True


class FrameModel(PooledModel):
    stride: Count = 1
    projection: Count | None = 128
    convolutions: int = Field(0, ge=0, le=100_000)
    dropout: Share = 0.2


class FrameTraining(PooledTraining):
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "muon"
    warmup: Share = 0.05
    weight_decay: float = Field(0.05, ge=0)
    label_smoothing: Share = 0.1
    augment: Share = 0.12


class FrameConfig(PooledConfig):
    data: FrameData = Field(default_factory=FrameData)
    model: FrameModel = Field(default_factory=FrameModel)
    train: FrameTraining = Field(default_factory=FrameTraining)


class FrameEncoder(Encoder):
    """Each input is an array [steps] or [steps, features]. NaN pads its end, or marks a gap."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, FrameConfig):
            raise SeqkitError("a task with a FrameEncoder needs `config: seqkit.VectorConfig`")
        self.config, self.longest = config, 0
        self.scale = np.empty((2, 0), np.float32)  # each feature's mean and standard deviation

    def frames(self, item: Array) -> Array:
        """An input as float32 [steps, features], without the NaN that pads its end."""
        item = np.atleast_1d(item)
        limits.check(len(item), limits.EXAMPLE_STEPS, "steps in one example")
        steps = np.asarray(item, np.float32).reshape(len(item), -1)
        known = np.flatnonzero(~np.isnan(steps).all(axis=1))
        return steps[: known[-1] + 1 if len(known) else 0]

    def defaults(self, train: Labelled) -> Settings:
        steps = float(
            np.mean([len(self.frames(item)) for item in train.inputs[:: len(train) // 500 + 1]])
        )
        convolved = (
            steps >= 9 and len(train) <= 5000 and len(train) * steps <= _MOST_CONVOLVED_STEPS
        )
        model = {
            "pooling": "mean",
            "stride": max(1, round(steps / 32)),
            "convolutions": 10_000 * convolved,
        }
        settings = schedule(len(train), convolved)
        return settings | {"model": settings["model"] | model}

    def keys(self, inputs: Sequence[Any]) -> list[bytes]:
        return [
            hashlib.blake2b(np.ascontiguousarray(item).data, digest_size=12).digest()
            for item in inputs
        ]

    def fit(self, inputs: Sequence[Any]) -> None:
        if self.scale.size:
            return
        sample = [*map(self.frames, inputs[:: len(inputs) // 5000 + 1])]
        width = sample[0].shape[1]
        if any(item.shape[1] != width for item in sample):
            raise SeqkitError(f"every example needs steps of {width} numbers, as the first has")
        scale = (
            self.scale_of(np.concatenate(sample)) if self.config.data.standardize else [[0], [1]]
        )
        self.scale = np.broadcast_to(scale, (2, width)).astype(np.float32)
        self.longest = max(map(len, sample))

    def scale_of(self, frames: Array) -> Array:
        return scale_of(frames)

    @property
    def steps(self) -> int:  # type: ignore[override]
        return -(-self.longest // self.config.model.stride)

    def encode(self, inputs: Sequence[Any]) -> Encoded:
        encoded = self._encode(inputs)
        for position, problem in encoded.problems.items():
            raise SeqkitError(f"example {position + 1}: {problem}")
        return encoded

    def encode_to_predict(self, inputs: Sequence[Any]) -> Encoded:
        return self._encode(inputs)

    def input(self) -> Part:
        model = self.config.model
        options = {
            "projection": model.projection,
            "augment": self.config.train.augment,
            "channels": None,
        }
        return Part(
            "seqkit.models.frames:FrameInput",
            features=self.scale.shape[1] * model.stride,
            **options,
        )

    def members(self, target: Target) -> dict[str, MemberSpec]:
        if not self.config.model.convolutions:
            return {}
        shape = {
            "channels": self.scale.shape[1],
            "steps": self.longest,
            "features": self.config.model.convolutions,
        }
        part = Part(
            "seqkit.models.convolutions:RandomConvolutions",
            outputs=target.size,
            loss=target.loss,
            **shape,
        )
        return {"convolutions": MemberSpec(part, 0.8 if target.loss == "squared" else 4.0)}

    def recurrent_weight(self, target: Target) -> float:
        model = self.config.model
        if not (model.recurrent or model.convolutions):
            raise SeqkitError("model.recurrent: it cannot be false without model.convolutions")
        return model.recurrent * (
            1.0 if not model.convolutions else 0.2 if self.longest > 64 else 0.5
        )

    def state(self) -> dict[str, Any]:
        return {"scale": self.scale.tolist(), "longest": self.longest}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.scale, self.longest = np.array(state["scale"], np.float32), state["longest"]

    def export_facts(self) -> dict[str, Any]:
        return self.state() | {"stride": self.config.model.stride}

    def inspect(self, parts: Mapping[str, Labelled]) -> dict[str, Any]:
        lengths = [len(self.frames(item)) for item in parts["train"].inputs]
        steps = {"least": min(lengths), "median": int(np.median(lengths)), "most": max(lengths)}
        return {"steps": steps, "features": self.scale.shape[1]}

    def _encode(self, inputs: Sequence[Any]) -> Encoded:
        """Standardised, with each `stride` steps side by side as one."""
        problems: Problems = {}
        items, width, stride = [], self.scale.shape[1], self.config.model.stride
        for position, item in enumerate(inputs):
            try:
                frames = self.frames(item)
                if frames.shape[1] != width:
                    raise SeqkitError(
                        f"{frames.shape[1]} numbers a step, but the model reads {width}"
                    )
                if not len(frames) or (np.abs(frames) > 1e30).any():
                    raise SeqkitError("an infinite or huge value" if len(frames) else "empty")
            except SeqkitError as error:
                problems[position], frames = str(error), self.scale[:1]
            items.append(frames)
        lengths = np.array([-(-len(item) // stride) for item in items])
        values = np.full((lengths.sum() * stride, width), np.nan, np.float32)
        for item, start in zip(
            items, ((lengths.cumsum() - lengths) * stride).tolist(), strict=True
        ):
            values[start : start + len(item)] = item
        values = standardize(values, self.scale)
        values[np.isnan(values)] = 0
        return Encoded({INPUTS: Ragged(values.reshape(lengths.sum(), -1), lengths)}, problems)


def schedule(examples: int, convolved: bool = False) -> Settings:
    batch_size = 2 ** min(max(round(np.log2(examples) / 2) - 1, 4), 7)
    updates = 2.7 * examples**0.62 + (100 if convolved else 400)
    epochs = max(2, round(updates / -(-examples // batch_size)))
    return {
        "model": {"dropout": 0.1 if examples > 2000 else 0.2},
        "train": {
            "epochs": epochs,
            "batch_size": batch_size,
            "lr": 0.01 if examples > 2000 else 0.005,
        },
    }
