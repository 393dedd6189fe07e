"""Pictures, read row by row."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seqkit.arrays import Array, scale_of
from seqkit.config import Config, Settings, merge
from seqkit.contract.figures import Picture
from seqkit.contract.parts import Encoded
from seqkit.contract.spec import Part
from seqkit.data.files import read_bytes
from seqkit.data.labelled import Labelled
from seqkit.encoders.frames import FrameEncoder, schedule
from seqkit.errors import SeqkitError
from seqkit.task.vectors.settings import VectorConfig

IMAGE_FORMATS = {".png", ".jpg", ".jpeg"}
_LONGEST_SIDE = 64  # photographs have far more rows than they need


def read_image(path: Path) -> Array:
    """Upright, as [rows, columns, channels]."""
    from PIL import Image, ImageOps

    try:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(read_bytes(path))))
        if image.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip
            return np.asarray(image, np.float32)[..., None] / 65_535
        grey = image.mode in ("1", "L", "LA")
        mode = ("L" if grey else "RGB") + "A" * image.has_transparency_data
        return np.atleast_3d(np.asarray(image.convert(mode)))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "too many pixels" if isinstance(error, Image.DecompressionBombError) else "damaged"
        raise SeqkitError(f"{path}: not a readable image ({cause})") from None


def look_like_images(items: Sequence[Array]) -> bool:
    """Arrays with channels, or whose values are those of bytes, perhaps divided by 255."""
    sample = items[:200]
    if any(item.ndim == 3 for item in sample):
        return True
    if any(
        item.ndim != 2 or item.shape != sample[0].shape or min(item.shape) < 8 for item in sample
    ):
        return False
    values = np.array(sample, float)
    levels = values * 255 if values.max() <= 1 else values
    as_bytes = (
        levels.min() >= 0
        and 250 <= levels.max() <= 255
        and np.allclose(levels, levels.round(), atol=0.01)
    )
    return sample[0].dtype == np.uint8 or bool(as_bytes and values.shape[1] == values.shape[2])


class ImageEncoder(FrameEncoder):
    config: VectorConfig

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.shape: list[int] = []  # rows, columns and channels
        self.background = 0.0  # the usual brightness of an image's edges

    def defaults(self, train: Labelled) -> Settings:
        rows, columns, _ = _pixels(train.inputs[0]).shape
        shrink = min(1.0, _LONGEST_SIDE / max(rows, columns))
        size = max(1, round(rows * shrink)), max(1, round(columns * shrink))
        return merge(schedule(len(train)), {"data": {"size": size}})

    def fit(self, inputs: Sequence[Any]) -> None:
        if not self.shape:
            colour = any(
                item.ndim == 3 and min(item.shape) >= 3 and np.ptp(_pixels(item), axis=2).any()
                for item in inputs
            )
            self.shape = [
                *(self.config.data.size or _pixels(inputs[0]).shape[:2]),
                3 if colour else 1,
            ]
            self.background = float(
                np.mean([_border(self.frames(item)) for item in inputs[:: len(inputs) // 500 + 1]])
            )
        super().fit(inputs)

    def scale_of(self, frames: Array) -> Array:
        return scale_of(frames.reshape(-1, 1))

    def frames(self, item: Array) -> Array:
        """Any image as float32 [rows, columns * channels]."""
        rows, columns, channels = self.shape
        if item.shape in (
            (rows * columns * channels,),
            (rows * columns * channels, 1),
            (rows, columns * channels),
        ):
            item = item.reshape(self.shape)
        pixels = _pixels(item)
        if min(pixels.shape[:2]) < min(4, rows, columns):
            raise SeqkitError(
                f"its shape is {list(item.shape)}, but the model reads images of {rows} by "
                f"{columns}"
            )
        if pixels.shape[2] != channels:
            pixels = pixels.mean(axis=2, keepdims=True).repeat(channels, axis=2)
        if pixels.shape[:2] != (rows, columns):
            from PIL import Image

            planes = (
                Image.fromarray(np.ascontiguousarray(plane)) for plane in pixels.transpose(2, 0, 1)
            )
            pixels = np.dstack(
                [
                    np.asarray(plane.resize((columns, rows), Image.Resampling.BILINEAR))
                    for plane in planes
                ]
            )
        return pixels.reshape(rows, -1)

    def encode_to_predict(self, inputs: Sequence[Any]) -> Encoded:
        return super().encode_to_predict([*map(self._on_background, inputs)])

    def input(self) -> Part:
        part = super().input()
        part.options["channels"] = self.shape[2] if self.config.model.stride == 1 else None
        return part

    def show(self, data: Labelled, row: int) -> Any:
        return Picture(super().show(data, row), self.frames(data.inputs[row]).reshape(self.shape))

    def state(self) -> dict[str, Any]:
        return super().state() | {"image": self.shape, "background": self.background}

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.shape, self.background = state["image"], state["background"]

    def _on_background(self, item: Array) -> Array:
        """Dark ink on paper as white on black, or the reverse, if training had only one kind."""
        try:
            image = self.frames(item)
        except SeqkitError:  # `encode_to_predict` names it
            return item
        if abs(self.background - 0.5) < 0.45 or abs(_border(image) - self.background) <= 0.5:
            return image
        ink: Array = np.clip(np.abs(image - _border(image)) / max(float(np.ptp(image)), 1e-6), 0, 1)
        return ink if self.background < 0.5 else 1 - ink


def _pixels(image: Array) -> Array:
    """[rows, columns, 1 or 3] from 0 to 1, with anything transparent laid on white."""
    pixels = (
        np.atleast_3d(image).astype(np.float32)
        if image.ndim > 1
        else image[None, :, None].astype(np.float32)
    )
    if image.ndim == 3 and image.shape[0] in (1, 3, 4) and image.shape[2] > 4:
        pixels = pixels.transpose(1, 2, 0)
    if image.dtype == np.uint8 or pixels.max() > 1.5:
        pixels /= 255
    if pixels.shape[2] in (2, 4):
        return pixels[..., :-1] * pixels[..., -1:] + (1 - pixels[..., -1:])
    return pixels if pixels.shape[2] <= 3 else pixels.mean(axis=2, keepdims=True)


def _border(image: Array) -> float:
    """The brightness of the edges, where the background shows."""
    return float(image[0].sum() + image[-1].sum() + image[:, 0].sum() + image[:, -1].sum()) / (
        2 * sum(image.shape)
    )
