"""Figures drawn as PNG."""

import functools
import io
from collections.abc import Sequence
from contextlib import AbstractContextManager

import matplotlib
import numpy as np
from anyascii import anyascii
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from seqkit.contract.figures import Bars, Confusion, Heatmap, Plot

# Fonts with Chinese, Japanese and Korean that Linux, macOS and Windows come with.
_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei"),
    *("Hiragino Sans GB", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"),
)


_SIZE = np.array([4.8, 3.1])  # inches: small, so that the letters stay legible on a phone


def draw(figure: Plot | Bars | Heatmap | Confusion) -> bytes:
    with _style():
        canvas = Canvas(tuple(_SIZE), dpi=140)
        axes = _titled(canvas.subplots(), figure.title)
        if isinstance(figure, Plot):  # fixed margins, since fitting them draws everything twice
            canvas.subplots_adjust(0.165, 0.165, 0.96, 0.9)
            _draw_lines(axes, figure)
        elif isinstance(figure, Bars):
            _draw_bars(axes, figure)
        elif isinstance(figure, Heatmap):
            axes.imshow(figure.values, cmap="Blues", vmin=0, vmax=1, aspect="auto")
            axes.set_xticks(range(len(figure.columns)), [*map(_drawable, figure.columns)])
            axes.set_yticks(range(len(figure.rows)), [*map(_drawable, figure.rows)])
        else:
            canvas.set_size_inches(
                np.clip(len(figure.labels) * 0.13 + 3.5, 5, 18) * np.array([1.1, 1])
            )
            _draw_confusion(axes, figure)
        canvas.set_layout_engine(None if isinstance(figure, Plot) else "tight")
        png = io.BytesIO()
        canvas.savefig(png, format="png", pil_kwargs={"compress_level": 3})
    return png.getvalue()


def draw_together(plots: Sequence[Plot], kind: str) -> bytes:
    """Several plots as one picture, in a format such as "png"."""
    columns = 1 if len(plots) < 3 else 2 if len(plots) < 13 else 3
    rows, file = -(-len(plots) // columns), io.BytesIO()
    with _style():
        canvas = Canvas(tuple(_SIZE * (1.4 * columns, rows)), dpi=110, layout="constrained")
        for place, plot in enumerate(plots, 1):
            _draw_lines(_titled(canvas.add_subplot(rows, columns, place), plot.title), plot)
        canvas.savefig(file, format=kind)
    return file.getvalue()


def _style() -> AbstractContextManager[None]:
    style = {"font.family": _fonts()[0], "font.size": 10, "text.parse_math": False}
    return matplotlib.rc_context(style)  # type: ignore[arg-type]


def _titled(axes: Axes, title: str) -> Axes:
    axes.set_title(_drawable(title, 48), loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _draw_lines(axes: Axes, plot: Plot) -> None:
    for line in plot.lines:
        (drawn,) = axes.plot(line.x, line.y, line.style, linewidth=1.2, markersize=3.5)
        if line.band:
            axes.fill_between(line.x, *line.band, color=drawn.get_color(), alpha=0.2, linewidth=0)
    xs = np.concatenate([line.x for line in plot.lines])
    if xs.dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    elif not (xs % 1).any():
        axes.xaxis.set_major_locator(
            MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )
    axes.set(xlabel=_drawable(plot.x_label, 60), ylabel=_drawable(plot.y_label))
    axes.grid(alpha=0.25)
    if len(plot.lines) > 1:
        axes.legend(
            axes.lines,
            [_drawable(line.name, 50) for line in plot.lines],
            fontsize=8,
            framealpha=0.6,
        )


def _draw_bars(axes: Axes, bars: Bars) -> None:
    places = range(len(bars.values))
    drawn = axes.barh(places, list(bars.values.values()), color=[f"C{i}" for i in places])
    axes.set_yticks(places, [_drawable(name, 40) for name in bars.values])
    axes.bar_label(drawn, fmt="%.1f", padding=3)
    axes.invert_yaxis()
    axes.set_xlabel(bars.unit)


def _draw_confusion(axes: Axes, matrix: Confusion) -> None:
    shares = matrix.counts / np.maximum(matrix.counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    axes.figure.colorbar(image, label="share of the true class", shrink=0.7)
    places = range(0, len(matrix.labels), -(-len(matrix.labels) // 200))
    names = [_drawable(matrix.labels[i], 20) for i in places]
    size = 8 if len(names) <= 100 else 5
    axes.set_xticks(places, names, rotation=90, fontsize=size)
    axes.set_yticks(places, names, fontsize=size)
    axes.set(xlabel="predicted", ylabel="truth")


@functools.cache
def _fonts() -> tuple[list[str], frozenset[int]]:
    """The font families to draw with, and the characters that they have between them."""
    installed = {font.name: font.fname for font in font_manager.fontManager.ttflist}
    families = ["DejaVu Sans", *[name for name in _CJK_FONTS if name in installed][:2]]
    maps = [font_manager.get_font(font_manager.findfont(name)).get_charmap() for name in families]
    return families, frozenset().union(*maps)


def _drawable(text: str, longest: int = 30) -> str:
    """Shortened, with control characters escaped, and romanised if no font can draw it."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    known = "".join(c if ord(c) in _fonts()[1] else anyascii(c) for c in shown)
    return known if len(known) <= longest else known[: longest - 1] + "…"
