"""`report.html`: one page with nothing outside it. Its plots also go to `figures/`."""

import base64
import functools
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from seqkit.contract.figures import Confusion, Figure, Heatmap, Line, Picture, Plot, Table
from seqkit.errors import SeqkitError
from seqkit.report.summary import cell_text
from seqkit.store.atomic import write_file
from seqkit.store.run import REPORT

_CLASSES_IN_TABLE = 24
_CURVE_POINTS = 60


def write_report(
    folder: Path, title: str, facts: Sequence[str], figures: Sequence[Figure], config: str = ""
) -> Path:
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    blocks = _blocks(figures, folder / "figures")
    write_file(
        folder / REPORT,
        _template().render(whole=True, title=title, facts=facts, blocks=blocks, config=config),
    )
    return folder / REPORT


def fragment(title: str, facts: Sequence[str], figures: Sequence[Figure]) -> str:
    """The same as a part of a page, for a notebook."""
    return _template().render(whole=False, title=title, facts=facts, blocks=_blocks(figures, None))


def _blocks(figures: Sequence[Figure], folder: Path | None) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = []
    for number, figure in enumerate(figures, 1):
        if isinstance(figure, Table):
            blocks += [{"table": figure}] if figure.rows else []
            continue
        SeqkitError.unless_installed("matplotlib", "a plot")
        from seqkit.report.plots import draw

        png = draw(figure)
        if folder and not isinstance(figure, Heatmap):  # which quotes an example
            name = re.sub(r"[^a-z0-9]+", "-", figure.title.lower()).strip("-")[:60]
            write_file(folder / f"{number:02}-{name}.png", png)
        image = {"image": base64.b64encode(png).decode(), "title": figure.title}
        blocks += _confusion_blocks(figure, image) if isinstance(figure, Confusion) else [image]
    return blocks


def _picture_png(picture: Picture) -> str:
    from PIL import Image

    file, pixels = io.BytesIO(), (np.clip(picture.pixels, 0, 1) * 255).astype(np.uint8)
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(file, "png")
    return base64.b64encode(file.getvalue()).decode()


def training_curves(history: Mapping[str, Any]) -> Iterator[Plot]:
    for name in ("loss", "accuracy"):
        lines = [
            curve("training", history["steps"], name),
            curve("validation", history["epochs"], name, "o-"),
        ]
        if len(lines[0].x):
            yield Plot(name.capitalize(), "step", name, lines)


def curve(name: str, points: list[dict[str, float]], key: str, style: str = "-") -> Line:
    """The points that have `key`, averaged down to as many as the eye can follow."""
    known = np.array([(point["step"], point[key]) for point in points if key in point])
    stretches = np.array_split(known, min(len(known), _CURVE_POINTS)) if len(known) else []
    steps, values = [each[-1, 0] for each in stretches], [each[:, 1].mean() for each in stretches]
    return Line(name, steps, values, style=style)


def _confusion_blocks(matrix: Confusion, image: dict[str, Any]) -> list[dict[str, Any]]:
    """A table in four scalings. With many classes, it shows the most confused of them."""
    counts, labels = matrix.counts, matrix.labels
    errors = counts - np.diag(counts.diagonal())
    involved = errors.sum(axis=0) + errors.sum(axis=1)
    shown = np.sort(np.argsort(-involved, kind="stable")[:_CLASSES_IN_TABLE])
    totals = (counts.sum(axis=1, keepdims=True), counts.sum(axis=0, keepdims=True), counts.sum())
    shares = np.stack([counts / np.maximum(total, 1) for total in totals], axis=2)
    shades = np.dstack(
        [counts / max(1, counts.max()), shares / np.maximum(shares.max(axis=(0, 1)), 1e-9)]
    )

    def cell(i: int, j: int) -> list[tuple[str, str]]:
        texts = [
            str(counts[i, j]),
            *(f"{100 * share:.{int(share < 0.01)}f}" for share in shares[i, j]),
        ]
        tones = (f"{0.55 * shade**0.6:.2f}" for shade in shades[i, j])
        return list(zip(texts, tones, strict=True)) if counts[i, j] else []

    table = {
        "title": matrix.title,
        "labels": [labels[i] for i in shown],
        "matrix": [[cell(i, j) for j in shown] for i in shown],
    }
    if len(shown) == len(labels):
        return [table]
    table["title"] = f"{matrix.title}: the {len(shown)} most confused of {len(labels)} classes"
    worst = np.transpose(np.unravel_index(np.argsort(-errors, axis=None)[:20], errors.shape))
    pairs = [[labels[i], labels[j], int(errors[i, j])] for i, j in worst if errors[i, j]]
    return [
        image | {"wide": len(labels) > 50},
        table,
        {"table": Table("Most frequent confusions", ["truth", "predicted", "count"], pairs)},
    ]


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("seqkit.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell_text, "png": _picture_png}
    return environment.get_template("report.html.jinja")
