"""Sequences of vectors, and images read row by row, to a label, several labels or a number."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.arrays import Array
from seqkit.config import Config, Settings, merge
from seqkit.contract.abilities import Saved
from seqkit.contract.engine import Engine
from seqkit.contract.parts import Result, Target
from seqkit.contract.task import Task
from seqkit.data.files import Source, describe
from seqkit.data.labelled import Labelled
from seqkit.data.splits import Split
from seqkit.data.texts import Chunk
from seqkit.encoders.frames import FrameEncoder
from seqkit.errors import SeqkitError, log, some
from seqkit.targets.choice import labels_for, target_defaults, target_for
from seqkit.task.vectors import shapes
from seqkit.task.vectors.images import ImageEncoder, look_like_images
from seqkit.task.vectors.reading import read_sequences
from seqkit.task.vectors.sequences import Sequences
from seqkit.task.vectors.settings import VectorConfig

__all__ = ["VectorConfig", "VectorTask"]

_BLOCKS = 30  # of overlapping windows, to split by


class _SensorEncoder(FrameEncoder):
    config: VectorConfig

    def frames(self, item: Array) -> Array:
        if item.ndim == 3:
            raise SeqkitError("it is an image, and this model was not trained on images")
        fitted = self.scale.shape[1]
        turned = self.config.data.channels_first and item.ndim == 2 and fitted in (0, len(item))
        return super().frames(item.T if turned else item)


class VectorTask(Task[Labelled]):
    """Sequences of vectors to labels or numbers: sensor windows, speech frames, images."""

    config: VectorConfig
    panel = Path(__file__).with_name("panel.js")

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.features: list[str] | None = None  # the columns, if training read a long table

    def read(self, source: Source) -> Labelled:
        found = read_sequences(source, self.config.data, self.features)
        self.features = self.features or found.features
        data = self._labelled(found, source)
        return replace(data, test=self._labelled(found.test, source) if found.test else None)

    def split(self, data: Labelled, split: Split) -> list[Labelled]:
        """Windows that share steps must not be on both sides, or the figures would flatter."""
        if self.config.data.group or split.counted:
            return super().split(data, split)
        if not shapes.overlap(data.inputs):
            return super().split(replace(data, groups=None), split)
        by_column = len(set(data.groups or ())) >= 3
        log.warning(
            "the examples overlap, so they are split "
            f"{'by their subjects' if by_column else 'in blocks of neighbours'}. "
            "Set data.group to the column that says whose or which recording each is of"
        )
        blocks = [str(row * _BLOCKS // len(data)) for row in range(len(data))]
        return super().split(data if by_column else replace(data, groups=blocks), split)

    def defaults(self, train: Labelled) -> Settings:
        data, given = self.config.data, self.config.data.model_fields_set
        found = target_defaults(train, data).get("data", {})
        if "images" not in given:
            found["images"] = bool(data.size) or (
                not self.features and look_like_images(train.inputs)
            )
        if "channels_first" not in given and not (
            found.get("images") or data.images or self.features
        ):
            found["channels_first"] = shapes.has_channels_first(train.inputs)
        config = self.config.with_defaults({"data": found})
        return merge(_encoder_for(config).defaults(train), {"data": found})

    def encoder(self) -> FrameEncoder:
        return _encoder_for(self.config)

    def targets(self) -> dict[str, Target]:
        return {self.config.data.target: target_for(self.config)}

    def predict(self, engine: Engine, inputs: Any, **options: Any) -> list[Result]:
        """A result's `input` is the example's name, or else its position."""
        found = self._unlabelled(inputs)
        results = super().predict(engine, found.items, **options)
        for result, name in zip(results, found.names or (), strict=False):
            result["input"] = name
        return results

    def embed(self, engine: Engine, inputs: Any) -> Sequence[Array]:
        return super().embed(engine, self._unlabelled(inputs).items)

    def read_inputs(self, path: Path) -> Iterator[Chunk]:
        yield Chunk(self._unlabelled(path))

    def state(self) -> dict[str, Any]:
        return {"image": None, "features": self.features} | super().state()

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.features = state["features"]

    def export_facts(self) -> dict[str, Any]:
        return {"image": None, "features": self.features} | super().export_facts()

    def about(self) -> dict[str, Any]:
        state = self.state()
        return {
            "image": state["image"],
            "features": len(state["scale"][0]),
            "steps": state["longest"],
        }

    @classmethod
    def from_format_1(cls, saved: Saved) -> None:
        saved.settings["data"]["images"] = bool(saved.state["image"])
        saved.state |= {"members": ["recurrent"], "label_type": "str"}

    @classmethod
    def weights_from_format_1(cls, saved: Saved) -> Mapping[str, Array]:
        return saved.weights

    def _labelled(self, found: Sequences, source: Source) -> Labelled:
        if found.labels is None:
            raise SeqkitError(
                f"{describe(source)}: there are no labels. Give y beside x, "
                "a labels file beside the images file, or data.label"
            )
        gaps = {
            row: np.isnan(item) for row, item in enumerate(found.items) if item.dtype.kind == "f"
        }
        empty = [row for row, missing in gaps.items() if missing.all()]
        if inner := sum(shapes.has_gaps(missing) for missing in gaps.values() if missing.any()):
            log.warning(f"{describe(source)}: {inner:,} examples have gaps, read as the mean")
        if empty:
            log.warning(
                f"{describe(source)}: no numbers, so skipped: examples "
                f"{some([row + 1 for row in empty])}"
            )
        label_type = "str" if isinstance(source, Path) else found.label_type
        names = found.names or [*range(len(found.items))]
        data = Labelled(found.items, found.labels, found.groups, names, found.layout, label_type)
        return labels_for(data.take(sorted(set(range(len(data))) - set(empty))), self.config.data)

    def _unlabelled(self, source: Source) -> Sequences:
        if isinstance(source, Sequences):
            return source
        encoder = self.parts.encoder
        assert isinstance(encoder, FrameEncoder)
        width, image = encoder.scale.shape[1], isinstance(encoder, ImageEncoder)
        steps = encoder.longest * width if image else encoder.longest
        if not isinstance(source, Path | Mapping | tuple) and not len(source):
            return Sequences([])
        found = read_sequences(source, self.config.data, self.features, steps)
        found = found.test or found
        first = found.items[0]
        if image:
            lone = (first.ndim <= 1 and first.size != steps) or (
                first.ndim == 2 and first.shape[1] <= 4 < width
            )
        elif self.config.data.channels_first:
            lone = first.ndim == 1 and len(found.items) == width
        else:
            lone = first.shape == ((width,) if width > 1 else ())
        if lone and all(item.shape == first.shape for item in found.items):
            return Sequences([np.stack(found.items)])  # one example, without an axis around it
        return found


def _encoder_for(config: VectorConfig) -> FrameEncoder:
    return ImageEncoder(config) if config.data.images else _SensorEncoder(config)
