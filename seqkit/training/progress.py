"""Observers of training: a bar in a terminal, plain lines anywhere else, and TensorBoard."""

import time
from pathlib import Path

from seqkit.errors import SeqkitError

Point = dict[str, float]


class Observer:
    """Told of each recorded point. An exception raised here ends training."""

    def on_steps(self, point: Point) -> None:
        """Training figures since the last call, with the share of the run `done`."""

    def on_epoch(self, point: Point) -> None:
        """Validation figures."""

    def close(self) -> None:
        """Training has ended, for whatever reason."""


def _figures(point: Point) -> str:
    accuracy = f"  accuracy {point['accuracy']:.1%}" if "accuracy" in point else ""
    return f"loss {point['loss']:.4f}{accuracy}"


class Progress(Observer):
    """Loss, speed and time left, on standard error."""

    _SECONDS_BETWEEN_LINES = 5.0

    def __init__(self, epochs: int, stage: str = "") -> None:
        from rich import progress
        from rich.console import Console

        self._epochs, self._stage = epochs, stage or "epoch"
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(bar_width=None),
            progress.TaskProgressColumn(),
            console=self._console,
            auto_refresh=False,  # a drawing thread would take a core from training
            transient=True,
        )
        self._task = self._bar.add_task("starting", total=1)
        self._first: Point | None = None
        self._valid = ""
        self._shown = time.monotonic()
        self._live = self._console.is_interactive
        self._notebook = None
        if self._console.is_jupyter:  # rich's own bar needs ipywidgets there
            from IPython.display import display

            self._live, self._notebook = (
                False,
                display({"text/plain": "starting"}, raw=True, display_id=True),
            )
        elif self._live:
            self._bar.start()

    def on_steps(self, point: Point) -> None:
        first = self._first = self._first or point
        live = self._live or self._notebook
        waited = time.monotonic() - self._shown
        if point is first or waited < (0.1 if live else self._SECONDS_BETWEEN_LINES):
            return
        self._shown = time.monotonic()
        seconds = max(point["seconds"] - first["seconds"], 1e-3)
        left = (1 - point["done"]) * seconds / (point["done"] - first["done"])
        epoch = min(int(point["done"] * self._epochs) + 1, self._epochs)
        status = (
            f"{self._stage} {epoch}/{self._epochs}  loss {point['loss']:.4f}{self._valid}  "
            f"{(point['step'] - first['step']) / seconds:,.0f} steps/s  {left:,.0f} s left"
        )
        if self._notebook:
            bar = f'<progress value="{point["done"]:.3f}"></progress> {status}'
            self._notebook.update({"text/html": bar, "text/plain": status}, raw=True)
        elif live:
            self._bar.update(self._task, completed=point["done"], description=status, refresh=True)
        else:
            self._console.print(status)

    def on_epoch(self, point: Point) -> None:
        self._valid = f"  valid {point['loss']:.4f}"
        if not self._notebook and point["epoch"] % max(1, self._epochs // 10) == 0:
            self._console.print(f"epoch {point['epoch']}/{self._epochs}  valid {_figures(point)}")

    def close(self) -> None:
        if self._notebook:
            self._notebook.update(
                {"text/plain": f"{self._stage} {self._epochs}/{self._epochs}{self._valid}"},
                raw=True,
            )
        elif self._live:
            self._bar.stop()


class TensorBoard(Observer):
    def __init__(self, folder: Path) -> None:
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError:
            raise SeqkitError.missing_extra("train.tensorboard", "tensorboard") from None
        self._writer = SummaryWriter(str(folder))

    def on_steps(self, point: Point) -> None:
        self._write("train", point)

    def on_epoch(self, point: Point) -> None:
        self._write("valid", point)

    def close(self) -> None:
        self._writer.close()

    def _write(self, part: str, point: Point) -> None:
        for name in point.keys() & {"loss", "accuracy", "lr"}:
            self._writer.add_scalar(f"{name}/{part}", point[name], point["step"])
