"""`seqkit export`: one ONNX file that holds all that is needed to use it."""

import json
import os
from pathlib import Path

from seqkit.errors import SeqkitError
from seqkit.inference.model import Model
from seqkit.store.atomic import write_file
from seqkit.store.finding import is_finished
from seqkit.store.run import GRAPH


def export(model: Model, out: str | os.PathLike[str]) -> Path:
    """Write the model's graph, with each of its task's facts as JSON in the metadata."""
    import onnx

    path = Path(out)
    if path.suffix.lower() != ".onnx":
        raise SeqkitError(f"{path}: the name must end in .onnx")
    if is_finished(path.parent):
        raise SeqkitError(f"{path.parent} is a run folder, which never changes; choose another")
    if GRAPH not in model.run.names:
        raise SeqkitError(f"{model.folder} has no {GRAPH}: its network could not be exported")
    graph = onnx.load_from_string(model.run.read(GRAPH))
    facts = {"task": model.config.task, **model.task.export_facts()}
    onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in facts.items()})
    write_file(path, graph.SerializeToString())
    return path
