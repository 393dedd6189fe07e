"""A finished run: a folder, one file, or bytes in memory. Its manifest is written last."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from seqkit import __version__, limits
from seqkit.errors import SeqkitError
from seqkit.jsontext import plain
from seqkit.store.finding import MANIFEST, is_finished, newest_finished

FORMAT = 2

CONFIG = "config.yaml"
TASK_STATE = "task.json"
TASK_ARRAYS = "task.safetensors"
WEIGHTS = "model.safetensors"
GRAPH = "model.onnx"
METRICS = "metrics.json"
HISTORY = "history.json"
REPORT = "report.html"
MEASURED = "measured."  # before the names of the files of the model as it was before its refit
ONE_FILE = ".seqkit"

Files = dict[str, bytes]


def json_bytes(content: Any) -> bytes:
    return (
        json.dumps(content, ensure_ascii=False, indent=1, allow_nan=False, default=plain) + "\n"
    ).encode(errors="backslashreplace")


def state_files(state: Mapping[str, Any]) -> Files:
    """Arrays go to a file of their own, and all else is JSON."""
    arrays = {
        name: np.ascontiguousarray(value)
        for name, value in state.items()
        if isinstance(value, np.ndarray)
    }
    files = {
        TASK_STATE: json_bytes({name: value for name, value in state.items() if name not in arrays})
    }
    return files | ({TASK_ARRAYS: safetensors.numpy.save(arrays)} if arrays else {})


def sealed(files: Mapping[str, bytes], facts: Mapping[str, Any]) -> Files:
    """The files, and last of them the manifest, with `facts` and each one's checksum."""
    digests = {name: _digest(content) for name, content in files.items()}
    return {
        **files,
        MANIFEST: json_bytes({"format": FORMAT, "seqkit": __version__, **facts, "files": digests}),
    }


class Run:
    """A run's files, each checked against the manifest."""

    def __init__(self, folder: Path, files: Mapping[str, bytes] | None = None) -> None:
        self.folder = folder
        if files is None and folder.is_file():
            files = _unpacked(folder)
        elif files is None:
            self.folder = _finished(folder)
        self._given = files
        try:
            self.manifest: dict[str, Any] = json.loads(self._raw(MANIFEST))
            newer = self.manifest["format"] > FORMAT
            self.names: list[str] = [] if newer else list(self.manifest["files"].keys())
            whole = {"task", "plugin"} <= self.manifest.keys() and {
                CONFIG,
                TASK_STATE,
                WEIGHTS,
                METRICS,
                HISTORY,
            } <= {*self.names}
        except ValueError, KeyError, TypeError, AttributeError:
            newer = whole = False
        if newer:
            raise SeqkitError(
                f"{self.folder}: a newer seqkit wrote this, in format {self.manifest['format']}. "
                f"This one reads up to format {FORMAT}; upgrade it"
            )
        if not whole:
            raise SeqkitError(f"{self.folder}: {MANIFEST} is damaged")
        # What only torch reads is checked now, but not kept: it can be large.
        found = ((name, self._checked(name)) for name in self.names)
        self._held = {name: content for name, content in found if not name.endswith(WEIGHTS)}

    def read(self, name: str) -> bytes:
        return self._held[name] if name in self._held else self._checked(name)

    def json(self, name: str) -> Any:
        return json.loads(self.read(name))

    def files(self, measured: bool = True) -> Files:
        return {
            name: self.read(name)
            for name in self.names
            if measured or not name.startswith(MEASURED)
        }

    def facts(self) -> dict[str, Any]:
        """What the manifest of a copy says of it."""
        return {
            key: self.manifest[key]
            for key in ("format", "task", "plugin", "valid_data", "trained_on")
            if key in self.manifest
        }

    def task_state(self) -> dict[str, Any]:
        arrays = safetensors.numpy.load(self.read(TASK_ARRAYS)) if TASK_ARRAYS in self.names else {}
        return {**self.json(TASK_STATE), **arrays}

    def measured(self) -> Run:
        """The model that the held-out rows measured, before it learnt them too."""
        earlier = {
            name.removeprefix(MEASURED): self.read(name)
            for name in self.names
            if name.startswith(MEASURED)
        }
        later = {
            name: content for name, content in self.files(measured=False).items() if name != GRAPH
        }
        return Run(self.folder, sealed(later | earlier, self.facts())) if earlier else self

    def _raw(self, name: str) -> bytes:
        path = self.folder / Path(name).name
        if not (path.is_file() if self._given is None else name in self._given):
            raise SeqkitError(f"{self.folder}: {name} is missing")
        return path.read_bytes() if self._given is None else self._given[name]

    def _checked(self, name: str) -> bytes:
        content = self._raw(name)
        if name.endswith((".json", ".yaml")):  # git on Windows changes line ends
            content = content.replace(b"\r\n", b"\n")
        if _digest(content) != self.manifest["files"][name]:
            raise SeqkitError(f"{self.folder}: {name} is cut off or altered; its checksum differs")
        return content


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _finished(folder: Path) -> Path:
    if not folder.is_dir():
        raise SeqkitError(f"{folder}: no such run folder or {ONE_FILE} file")
    if found := folder if is_finished(folder) else newest_finished(folder):
        return found
    begun = "the run is unfinished; `seqkit run --resume` goes on with it"
    raise SeqkitError(
        f"{folder}: there is no {MANIFEST}, so "
        f"{begun if (folder / CONFIG).exists() else 'this is not a run folder'}"
    )


def _unpacked(path: Path) -> Files:
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(path) as archive:
            limits.check(
                sum(each.file_size for each in archive.infolist()),
                limits.UNPACKED_BYTES,
                f"{path}: unpacked bytes",
            )
            return {name: archive.read(name) for name in archive.namelist()}
    except zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, RuntimeError:
        raise SeqkitError(f"{path}: it is cut off or altered, or no {ONE_FILE} file") from None
