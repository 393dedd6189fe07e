"""A finished run folder. Its manifest is written last, and after it nothing changes."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from seqkit import __version__
from seqkit.errors import SeqkitError
from seqkit.store.atomic import write_file
from seqkit.store.finding import MANIFEST, is_finished, newest_finished

FORMAT = 1

CONFIG = "config.yaml"
TASK_STATE = "task.json"
TASK_ARRAYS = "task.safetensors"
WEIGHTS = "model.safetensors"
GRAPH = "model.onnx"
METRICS = "metrics.json"
HISTORY = "history.json"
REPORT = "report.html"


def write_json(path: Path, content: Any) -> None:
    write_file(path, json.dumps(content, ensure_ascii=False, indent=1, allow_nan=False) + "\n")


def write_task_state(folder: Path, state: dict[str, Any]) -> None:
    """Arrays go to a file of their own, and all else is JSON."""
    arrays = {name: own for name, own in state.items() if isinstance(own, np.ndarray)}
    write_json(
        folder / TASK_STATE, {name: own for name, own in state.items() if name not in arrays}
    )
    if arrays:
        packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        write_file(folder / TASK_ARRAYS, safetensors.numpy.save(packed))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def seal(folder: Path, facts: dict[str, Any]) -> None:
    """Finish a run: write the manifest, with `facts` and the checksum of each of its files."""
    names = (CONFIG, TASK_STATE, TASK_ARRAYS, WEIGHTS, GRAPH, METRICS, HISTORY)
    files = {n: _digest((folder / n).read_bytes()) for n in names if (folder / n).exists()}
    write_json(
        folder / MANIFEST, {"format": FORMAT, "seqkit": __version__, **facts, "files": files}
    )


class Run:
    """A run's files, each checked against the manifest whenever it is read from disk."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise SeqkitError(f"{folder}: no such run folder")
        self.folder = folder if is_finished(folder) else newest_finished(folder) or folder
        if not is_finished(self.folder):
            begun = "the run is unfinished; `seqkit run --resume` goes on with it"
            reason = begun if (folder / CONFIG).exists() else "this is not a run folder"
            raise SeqkitError(f"{folder}: there is no {MANIFEST}, so {reason}")
        try:
            self.manifest: dict[str, Any] = json.loads((self.folder / MANIFEST).read_bytes())
            newer = self.manifest["format"] > FORMAT
            digests = {} if newer else dict(self.manifest["files"])
            whole = {"task", "plugin"} <= self.manifest.keys() and (
                {CONFIG, TASK_STATE, WEIGHTS, METRICS, HISTORY} <= digests.keys()
            )
        except (ValueError, KeyError, TypeError):
            newer = whole = False
        if newer:
            raise SeqkitError(
                f"{self.folder}: a newer seqkit wrote this, in format {self.manifest['format']}. "
                f"This one reads up to format {FORMAT}; upgrade it"
            )
        if not whole:
            raise SeqkitError(f"{self.folder}: {MANIFEST} is damaged")
        self.names: list[str] = list(digests)
        # Only torch reads the weights. They are checked now, but not kept: they can be large.
        found = ((name, self._from_disk(name)) for name in sorted(digests, key=WEIGHTS.__ne__))
        self._held = {name: content for name, content in found if name != WEIGHTS}

    def read(self, name: str) -> bytes:
        return self._held[name] if name in self._held else self._from_disk(name)

    def json(self, name: str) -> Any:
        return json.loads(self.read(name))

    def task_state(self) -> dict[str, Any]:
        arrays = safetensors.numpy.load(self.read(TASK_ARRAYS)) if TASK_ARRAYS in self.names else {}
        return {**self.json(TASK_STATE), **arrays}

    def _from_disk(self, name: str) -> bytes:
        path = self.folder / Path(name).name
        if not path.is_file():
            raise SeqkitError(f"{self.folder}: {name} is missing")
        content = path.read_bytes()
        if _digest(content) != self.manifest["files"][name]:
            raise SeqkitError(f"{self.folder}: {name} is cut off or altered; its checksum differs")
        return content
