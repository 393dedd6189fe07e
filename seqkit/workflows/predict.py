"""Predictions for input of any size, a chunk at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from seqkit.contract.abilities import Plotting
from seqkit.contract.parts import Result
from seqkit.data.texts import Chunk
from seqkit.errors import SeqkitError
from seqkit.inference.model import Model
from seqkit.store.atomic import write_file
from seqkit.workflows.results import Block, write_results

Answer = Callable[[Any], list[Result]]

_REMEMBERED = 32_768  # texts repeat in real files, and memory must not grow with them


def predict_file(
    model: Model, input: str | os.PathLike[str], output: str | os.PathLike[str], **options: Any
) -> None:
    """Predict for a file of any size, into CSV or JSON Lines, keeping the input's columns."""
    blocks = blocks_for(
        model, model.task.read_inputs(Path(input)), lambda inputs: model.predict(inputs, **options)
    )
    write_results(Path(output), blocks, [Path(input), *filter(None, [options.get("future")])])


def blocks_for(model: Model, chunks: Iterable[Chunk], answer: Answer) -> Iterator[Block]:
    """The network works on one chunk while the caller writes out the one before."""
    from concurrent.futures import ThreadPoolExecutor

    answer = _remembering(answer) if model.task.takes_text else answer
    with ThreadPoolExecutor(1) as worker:
        begun = ((chunk, worker.submit(answer, chunk.inputs)) for chunk in chunks)
        current = next(begun, None)
        while current:
            (chunk, results), current = current, next(begun, None)
            yield Block(results.result(), chunk.names, chunk.rows)


def plot(model: Model, inputs: Any, path: Path, **options: Any) -> None:
    """Draw what `predict` gives, as PNG, SVG or PDF."""
    SeqkitError.unless_installed("matplotlib", "--plot")
    from seqkit.report.plots import draw_together

    if (kind := path.suffix.lower()[1:]) not in ("png", "svg", "pdf"):
        raise SeqkitError(f"{path}: the plot's name must end in .png, .svg or .pdf")
    plots = model.able(Plotting).plot(model.engine, inputs, **options)
    write_file(path, draw_together(plots, kind))


def _remembering(answer: Answer) -> Answer:
    """Answer each text once, and give the very same result when it comes again."""
    known: dict[str, Result] = {}

    def remembered(texts: list[str]) -> list[Result]:
        if len(known) >= _REMEMBERED:
            known.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, answer(new), strict=True))
        return [known[text] for text in texts]

    return remembered
