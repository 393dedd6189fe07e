"""The base of classifiers for sequences of vectors, and for images read row by row."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from seqkit import limits
from seqkit.arrays import Array
from seqkit.config import Config, Count, Settings, Share
from seqkit.data import images
from seqkit.data.examples import Ragged
from seqkit.data.files import Source, describe
from seqkit.data.labelled import Labelled, with_unified_labels
from seqkit.data.texts import Chunk
from seqkit.data.vectors import read_sequences
from seqkit.data.vectors.sequences import Sequences, VectorOptions, label_text
from seqkit.errors import SeqkitError, log, some
from seqkit.task.base import Result
from seqkit.task.classifier import (
    Classifier,
    ClassifierConfig,
    ClassifierModel,
    ClassifierTraining,
    Problems,
)
from seqkit.task.engine import Engine
from seqkit.task.spec import NetworkSpec, Part
from seqkit.task.vector_defaults import vector_defaults


class VectorData(VectorOptions):
    images: bool | None = None
    size: tuple[Count, Count] | None = None
    standardize: bool = True


class VectorModel(ClassifierModel):
    stride: Count = 1
    projection: Count | None = None


class VectorTraining(ClassifierTraining):
    augment: Share = 0.0


class VectorConfig(ClassifierConfig):
    data: VectorData = Field(default_factory=VectorData)
    model: VectorModel = Field(default_factory=VectorModel)
    train: VectorTraining = Field(default_factory=VectorTraining)


class VectorTask(Classifier):
    """Sequences of vectors to labels."""

    config: VectorConfig
    takes_text = False

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.features: list[str] | None = None  # the columns, if training read a long table
        self.image: list[int] | None = None  # rows, columns and channels
        self.background = 0.0  # the usual brightness of an image's edges
        self.scale = np.empty((2, 0), np.float32)  # each feature's mean and spread

    def read(self, source: Source) -> Labelled:
        found = read_sequences(source, self.config.data, self.features)
        if not self.scale.size:
            self.features, self.image = (
                self.features or found.features,
                self.image or self._image_shape(found),
            )

        def labelled(part: Sequences) -> Labelled:
            if part.labels is None:
                raise SeqkitError(
                    f"{describe(source)}: there are no labels. Give y beside x, "
                    "a labels file beside the images file, or data.label"
                )
            items = [self._steps(item) for item in part.items]
            if gappy := sum(bool(np.isnan(item).any()) for item in items):
                log.warning(f"{describe(source)}: {gappy:,} examples have gaps, read as the mean")
            if empty := [number for number, item in enumerate(items, 1) if not len(item)]:
                log.warning(f"{describe(source)}: no numbers, so skipped: examples {some(empty)}")
            filled = (row for row, item in enumerate(items) if len(item))
            return with_unified_labels(
                Labelled(items, [*map(label_text, part.labels)]), self.config.data
            ).take(filled)

        main = labelled(found)
        return Labelled(main.inputs, main.labels, test=labelled(found.test) if found.test else None)

    def own_parts(self, data: Labelled) -> dict[str, Labelled]:
        test = data.test
        return {"train": data, "test": test} if test else {"train": data}

    def key(self, input: Array) -> bytes:
        return hashlib.sha1(input.tobytes(), usedforsecurity=False).digest()

    def fit(self, train: Labelled, valid: Labelled) -> None:
        super().fit(train, valid)
        if self.scale.size:
            return
        sample = train.inputs[:: -(-len(train) // 5000)]
        width = sample[0].shape[1]
        for item in train.inputs:
            if item.shape[1] != width or not len(item):
                raise SeqkitError(f"every example needs steps of {width} numbers, as the first has")
        values = np.ma.masked_invalid(
            np.concatenate(sample).reshape(-1, 1 if self.image else width)
        )
        mean, spread = (np.ma.filled(f(axis=0, dtype=float), 0) for f in (values.mean, values.std))
        own = (
            [mean, np.where(spread > 0, spread, 1)] if self.config.data.standardize else [[0], [1]]
        )
        self.scale = np.broadcast_to(own, (2, width)).astype(np.float32)
        self.background = (
            float(np.mean([images.border(x) for x in sample[:500]])) if self.image else 0.0
        )
        self.longest = max(map(len, train.inputs))

    def defaults(self, train: Labelled) -> Settings:
        return vector_defaults(
            len(train), float(np.mean([len(x) for x in train.inputs])), bool(self.image)
        )

    def sequences(self, inputs: list[Array]) -> Ragged:
        """Standardised, with each `stride` steps side by side as one."""
        if problems := self._problems(inputs):
            position, problem = next(iter(problems.items()))
            raise SeqkitError(f"example {position + 1}: {problem}")
        stride = self.config.model.stride
        lengths = np.array([-(-len(item) // stride) for item in inputs])
        values = np.full((lengths.sum() * stride, self.scale.shape[1]), np.nan, np.float32)
        for item, start in zip(
            inputs, ((lengths.cumsum() - lengths) * stride).tolist(), strict=True
        ):
            values[start : start + len(item)] = item
        values -= self.scale[0]
        values /= self.scale[1]
        values[np.isnan(values)] = 0
        return Ragged(values.reshape(lengths.sum(), -1), lengths)

    def network(self) -> NetworkSpec:
        model = self.config.model
        input = Part(
            "seqkit.models.frames:FrameInput",
            features=self.scale.shape[1] * model.stride,
            projection=model.projection,
            augment=self.config.train.augment,
            channels=self.image[2] if self.image and model.stride == 1 else None,
        )
        head = self.head()
        head.options["steps"] = -(-self.longest // model.stride)
        return NetworkSpec(input, head)

    def scores(self, engine: Engine, inputs: list[Array]) -> tuple[Array, Problems]:
        problems = self._problems(inputs)
        usable = [self.scale[:1] if i in problems else item for i, item in enumerate(inputs)]
        return engine.each(self.sequences(usable))[:, None], problems

    def predict(
        self, engine: Engine, inputs: Any, top: int = 3, min_confidence: float = 0.0
    ) -> list[Result]:
        """A result's `input` is the example's name, or else its position."""
        found = inputs if isinstance(inputs, Sequences) else self._unlabelled(inputs)
        items = [self._steps(item) for item in found.items]
        if self.image:
            items = [images.on_background(item, self.background) for item in items]
        results = self.results(engine, items, top, min_confidence)
        names = found.names or range(len(items))
        return [{"input": name, **result} for name, result in zip(names, results, strict=True)]

    def read_inputs(self, path: Path) -> Iterator[Chunk]:
        yield Chunk(self._unlabelled(path))

    def suggest(self, data: Labelled) -> list[str]:
        return ["predict", "--input", "{data}"]

    def state(self) -> dict[str, Any]:
        own = {"features": self.features, "image": self.image, "background": self.background}
        return super().state() | own | {"scale": self.scale.tolist()}

    def export_facts(self) -> dict[str, Any]:
        return super().export_facts() | {"stride": self.config.model.stride}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.features, self.image = state["features"], state["image"]
        self.background, self.scale = state["background"], np.array(state["scale"], np.float32)

    def _unlabelled(self, source: Source) -> Sequences:
        found = read_sequences(source, self.config.data, self.features, self.longest)
        found = found.test or found
        first, width = found.items[0], self.scale.shape[1]
        if self.image:
            lone = first.ndim == 1 or (first.ndim == 2 and first.shape[1] <= 4 < width)
        else:
            lone = first.shape == (width,) and width > 1
        if lone and all(item.shape == first.shape for item in found.items):
            return Sequences([np.stack(found.items)])  # one example, without an axis around it
        if first.ndim == 3 and not self.image:
            raise SeqkitError(f"{describe(source)}: this model was not trained on images")
        return found

    def _image_shape(self, found: Sequences) -> list[int] | None:
        data, first = self.config.data, found.items[0]
        square = first.ndim == 2 and first.shape[0] == first.shape[1] >= 8
        looks = first.ndim == 3 or (
            first.ndim == 2 and first.dtype == np.uint8 and min(first.shape) >= 8
        )
        guess = bool(data.size) or looks or (square and not found.features and np.min(first) >= 0)
        if not (guess if data.images is None else data.images):
            return None
        rows, columns, channels = images.channels_last(np.atleast_3d(first)).shape
        shrink = min(1.0, 64 / max(rows, columns))  # photographs have far more rows than they need
        size = data.size or (max(1, round(rows * shrink)), max(1, round(columns * shrink)))
        return [*size, 1 if channels < 3 else 3]

    def _steps(self, item: Array) -> Array:
        """An item as float32 [steps, features], without the NaN that pads its end."""
        if self.image:
            return images.fit_image(item, *self.image)
        limits.check(len(item), limits.EXAMPLE_STEPS, "steps in one example")
        steps = item.reshape(len(item), -1).astype(np.float32)
        known = np.flatnonzero(~np.isnan(steps).all(axis=1))
        return steps[: known[-1] + 1 if len(known) else 0]

    def _problems(self, inputs: list[Array]) -> Problems:
        width, problems = self.scale.shape[1], {}
        for position, item in enumerate(inputs):
            if item.shape[1] != width:
                problems[position] = f"{item.shape[1]} numbers a step, but the model reads {width}"
            elif not len(item):
                problems[position] = "empty"
            elif (np.abs(item) > 1e30).any():
                problems[position] = "an infinite or huge value"
        return problems
