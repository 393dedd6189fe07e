"""Predictions for input of any size, a chunk at a time."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from seqkit.data.texts import Chunk
from seqkit.inference.model import Model
from seqkit.task.base import Result
from seqkit.workflows.results import REMEMBERED, Line, write_results

Answer = Callable[[Any], list[Result]]


def predict_file(
    model: Model, input: str | os.PathLike[str], output: str | os.PathLike[str], **options: Any
) -> None:
    """Predict for a file of any size, into CSV or JSON Lines, keeping the input's columns."""
    chunks = model.task.read_inputs(Path(input))
    lines = lines_for(model, chunks, lambda inputs: model.predict(inputs, **options))
    write_results(Path(output), lines, [Path(input)])


def lines_for(model: Model, chunks: Iterable[Chunk], answer: Answer) -> Iterator[Line]:
    """The network works on one chunk while the caller writes out the one before."""
    answer = _remembering(answer) if model.task.takes_text else answer
    with ThreadPoolExecutor(1) as worker:
        begun = ((chunk, worker.submit(answer, chunk.inputs)) for chunk in chunks)
        current = next(begun, None)
        while current:
            (chunk, results), current = current, next(begun, None)
            yield from itertools.zip_longest(chunk.rows, results.result(), fillvalue={})


def _remembering(answer: Answer) -> Answer:
    """Answer each text once, and give the very same result when it comes again."""
    known: dict[str, Result] = {}

    def remembered(texts: list[str]) -> list[Result]:
        if len(known) >= REMEMBERED:
            known.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, answer(new), strict=True))
        return [known[text] for text in texts]

    return remembered
