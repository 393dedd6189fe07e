"""Pictures as arrays [rows, columns, channels], with values from 0 to 1."""

import io
from pathlib import Path

import numpy as np

from seqkit.arrays import Array
from seqkit.data.files import read_bytes
from seqkit.errors import SeqkitError

IMAGE_FORMATS = {".png", ".jpg", ".jpeg"}


def read_image(path: Path) -> Array:
    """Upright, and with anything transparent laid on white."""
    from PIL import Image, ImageOps

    try:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(read_bytes(path))))
        if image.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip
            return np.asarray(image, np.float32)[..., None] / 65_535
        grey = image.mode in ("1", "L", "LA")
        flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "too many pixels" if isinstance(error, Image.DecompressionBombError) else "damaged"
        raise SeqkitError(f"{path}: not a readable image ({cause})") from None
    return np.asarray(flat)[..., : 1 if grey else 3]


def channels_last(image: Array) -> Array:
    first = image.shape[0] in (1, 3) and image.shape[2] > 4
    return image.transpose(1, 2, 0) if first else image


def fit_image(image: Array, rows: int, columns: int, channels: int) -> Array:
    """Any image as float32 [rows, columns * channels]."""
    if image.ndim == 2 and image.shape == (rows, columns * channels):
        image = image.reshape(rows, columns, channels)
    pixels = channels_last(np.atleast_3d(image)).astype(np.float32)
    if image.dtype == np.uint8 or pixels.max() > 1.5:
        pixels /= 255
    if pixels.shape[2] != channels:
        pixels = pixels[..., :3].mean(axis=2, keepdims=True).repeat(channels, axis=2)
    if pixels.shape[:2] != (rows, columns):
        from PIL import Image

        planes = (
            Image.fromarray(np.ascontiguousarray(plane)) for plane in pixels.transpose(2, 0, 1)
        )
        resized = [plane.resize((columns, rows), Image.Resampling.BILINEAR) for plane in planes]
        pixels = np.stack([np.asarray(plane) for plane in resized], axis=2)
    return pixels.reshape(rows, -1)


def border(image: Array) -> float:
    """The brightness of the edges, where the background shows."""
    return float(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]).mean())


def on_background(image: Array, background: float) -> Array:
    """Dark ink on paper as white on black, or the reverse, if the `background` is one of those."""
    if abs(background - 0.5) < 0.45 or abs(border(image) - background) <= 0.5:
        return image
    ink: Array = np.clip(np.abs(image - border(image)) / max(float(np.ptp(image)), 1e-6), 0, 1)
    return ink if background < 0.5 else 1 - ink
