"""`seqkit export`: a model as one file, for seqkit itself or for ONNX Runtime alone."""

import json
import os
import zipfile
from pathlib import Path

from seqkit.contract.abilities import Exporting
from seqkit.contract.engine import HIDDEN, UNBLENDED
from seqkit.errors import SeqkitError
from seqkit.inference.model import Model
from seqkit.store.atomic import replacing, write_file
from seqkit.store.finding import is_finished
from seqkit.store.run import GRAPH, ONE_FILE, sealed


def export(model: Model, out: str | os.PathLike[str]) -> Path:
    """Write `NAME.seqkit`, or `NAME.onnx` with each of the task's facts as JSON in its metadata."""
    path = Path(out)
    if path.suffix.lower() not in (".onnx", ONE_FILE):
        raise SeqkitError(f"{path}: the name must end in {ONE_FILE} or .onnx")
    if is_finished(path.parent):
        raise SeqkitError(f"{path.parent} is a run folder, which never changes; choose another")
    if path.suffix.lower() == ONE_FILE:
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in sealed(model.run.files(measured=False), model.run.facts()).items():
                archive.writestr(zipfile.ZipInfo(name), content)
        return path

    SeqkitError.unless_installed("onnx", "an ONNX export")
    import onnx

    if not model.saved.graph:
        raise SeqkitError(f"{model.folder} has no {GRAPH}: its network could not be exported")
    whole = onnx.load_from_string(model.saved.graph)
    for output in [each for each in whole.graph.output if each.name in (HIDDEN, UNBLENDED)]:
        whole.graph.output.remove(output)
    if isinstance(model.task, Exporting):
        model.task.exported(whole.graph)
    facts = {"task": model.config.task, **model.task.export_facts()}
    onnx.helper.set_model_props(whole, {key: json.dumps(value) for key, value in facts.items()})
    write_file(path, whole.SerializeToString())
    return path
