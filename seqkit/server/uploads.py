"""A file that a client sent, read by the same readers as any other."""

import io
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from seqkit import limits
from seqkit.contract.abilities import Plotting
from seqkit.contract.figures import Plot
from seqkit.contract.task import check_options
from seqkit.data.files import open_zip
from seqkit.errors import SeqkitError, collecting_notices
from seqkit.inference.model import Model
from seqkit.server.bodies import BATCH_INPUTS
from seqkit.workflows.results import Block, write_results

_UNPACKED_BYTES = 64 * 2**20


def answer_file(model: Model, name: str, content: bytes, options: dict[str, Any]) -> dict[str, Any]:
    """The results, the same as CSV, and any plots. Of the name, only the extension is used."""
    suffix = Path(name).suffix.lower()
    if suffix == ".gz" or not suffix[1:].isalnum():
        raise SeqkitError("name: it needs the extension of an unpacked file, such as .csv or .png")
    if content.startswith(b"PK\3\4"):
        unpacked = sum(each.file_size for each in open_zip(io.BytesIO(content), name).infolist())
        limits.check(unpacked, _UNPACKED_BYTES, f"{name}: unpacked bytes")
    check_options(model.task, options)
    with tempfile.TemporaryDirectory() as scratch, collecting_notices() as notices:
        path, table = Path(scratch, f"upload{suffix}"), Path(scratch, "results.csv")
        path.write_bytes(content)
        try:
            blocks, plots = [], []
            for chunk in model.task.read_inputs(path):
                if isinstance(chunk.inputs, list):
                    limits.check(len(chunk.inputs), BATCH_INPUTS, "inputs in one request")
                blocks.append(
                    Block(
                        model.task.predict(model.engine, chunk.inputs, **options),
                        chunk.names,
                        chunk.rows,
                    )
                )
                plots += (
                    model.task.plot(model.engine, chunk.inputs, **options)
                    if isinstance(model.task, Plotting)
                    else []
                )
        except SeqkitError as error:
            raise SeqkitError(str(error).replace(str(path), name)) from None
        results = [result for block in blocks for result in block.results]
        for result in results:
            result.update({"input": name} if result.get("input") == str(path) else {})
        write_results(table, blocks)
        reply = {
            "version": model.version,
            "results": results,
            "csv": table.read_text("utf-8"),
            "plots": [*map(_as_json, plots)],
        }
        return reply | {
            "notices": [*dict.fromkeys(each.replace(str(path), name) for each in notices)]
        }


def _as_json(plot: Plot) -> dict[str, Any]:
    """Dates are milliseconds from 1970 on the data's own clock, and a gap is null."""

    def numbers(values: Any) -> list[float | None]:
        return [
            None if value != value else value for value in np.asarray(values).astype(float).tolist()
        ]

    lines = [
        {
            "name": line.name,
            "x": numbers(line.x),
            "y": numbers(line.y),
            "band": line.band and [*map(numbers, line.band)],
        }
        for line in plot.lines
    ]
    return {
        "title": plot.title,
        "x_label": plot.x_label,
        "dated": np.asarray(plot.lines[0].x).dtype.kind == "M",
        "lines": lines,
    }
