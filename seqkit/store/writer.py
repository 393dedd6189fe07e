"""A run folder while it is being written."""

import contextlib
import json
import shutil
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from seqkit import __version__
from seqkit.errors import SeqkitError
from seqkit.store import run
from seqkit.store.atomic import PARTIAL, write_file
from seqkit.store.finding import claim_version, is_finished, versions

_LOCK = ".lock"
_PLAN = ".plan.json"
_CHECKPOINT = "checkpoint.safetensors"


def resumable(parent: Path, out: Path | None) -> Path | None:
    """The folder that `--resume` means, if there is one."""
    if out:
        return out if out.is_dir() else None
    return next(reversed(versions(parent)), None)


def begun_by_other_release(folder: Path) -> bool:
    plan = folder / _PLAN
    began = json.loads(plan.read_bytes()) if plan.exists() else {}
    if began and began.get("format") != run.FORMAT:
        raise SeqkitError(
            f"{folder} was begun by seqkit {began.get('release', '0.1.0')}, whose checkpoints "
            "this release cannot go on from. Finish it with that release, or run without --resume"
        )
    return bool(began.get("release", __version__) != __version__)


def is_being_trained(folder: Path) -> bool:
    if not (folder / _LOCK).exists():
        return False
    try:
        with FileLock(folder / _LOCK, timeout=0):
            return False
    except Timeout:
        return True


class RunWriter:
    """Holds a folder against other processes, and removes it if it fails with nothing to keep."""

    def __init__(self, parent: Path, out: Path | None = None, resume: bool = False) -> None:
        earlier = resumable(parent, out) if resume else None
        self.folder = earlier or out or claim_version(parent)
        self._made = not earlier and not (out and out.exists())
        self.folder.mkdir(parents=True, exist_ok=True)
        held = [p for p in self.folder.iterdir() if p.name != _LOCK and p.suffix != PARTIAL]
        if held and not (earlier and (self.folder / _PLAN).exists()):
            raise SeqkitError(
                f"{self.folder} already holds files, and a run never overwrites any. "
                "Choose another folder, or go on with an unfinished run by --resume"
            )
        self._fresh = not held
        self._lock = FileLock(self.folder / _LOCK, timeout=0)
        try:
            self._lock.acquire()
        except Timeout:
            raise SeqkitError(f"{self.folder}: another process is training this run") from None

    def __enter__(self) -> RunWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()
        (self.folder / _LOCK).unlink(missing_ok=True)
        if self._fresh and not (is_finished(self.folder) or self.checkpoint().exists()):
            for name in (_PLAN, run.CONFIG):
                (self.folder / name).unlink(missing_ok=True)
            shutil.rmtree(self.folder / "tensorboard", ignore_errors=True)
            with contextlib.suppress(OSError):
                if self._made:
                    self.folder.rmdir()

    def checkpoint(self, stage: str = "") -> Path:
        return self.folder / ".".join(filter(None, [stage, _CHECKPOINT]))

    def write(self, files: run.Files) -> None:
        for name, content in files.items():
            write_file(self.folder / name, content)

    def check_resume(self, plan: dict[str, Any]) -> None:
        """Record what is being trained, or refuse if this folder began as something else."""
        plan = json.loads(json.dumps(plan))
        if not (self.folder / _PLAN).exists():
            self.write(
                {_PLAN: run.json_bytes(plan | {"release": __version__, "format": run.FORMAT})}
            )
            return
        began = json.loads((self.folder / _PLAN).read_bytes())
        changes = [
            f"{key} has changed" if " " in key else f"{key} was {began[key]}, is now {value}"
            for key, value in plan.items()
            if began.get(key, value) != value  # an earlier release may not have had the key
        ]
        if changes:
            raise SeqkitError(f"{self.folder} cannot be resumed: {'; '.join(changes)}")

    def finish(self, files: run.Files) -> None:
        """Write the run's files, of which the manifest is the last."""
        for leftover in self.folder.glob(f".*{PARTIAL}"):
            leftover.unlink()
        self.write(files)
        for path in (*self.folder.glob(f"*{_CHECKPOINT}"), self.folder / _PLAN):
            path.unlink(missing_ok=True)
