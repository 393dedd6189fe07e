"""Finished runs made the newest version of their name: by the learner, or by a rollback."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from seqkit.errors import SeqkitError
from seqkit.store.atomic import write_file
from seqkit.store.finding import MANIFEST, claim_version, is_finished, versions
from seqkit.store.run import Run, sealed
from seqkit.store.writer import is_being_trained

KEPT_LEARNT_VERSIONS = 10


def latest_valid(parent: Path) -> Run | None:
    """The newest version that passes its checks."""
    for folder in reversed(versions(parent)):
        try:
            return Run(folder)
        except SeqkitError:
            continue
    return None


def publish(run: Run, parent: Path, facts: dict[str, Any], replacing: Path) -> Path | None:
    """Copy a run to the next version, unless `replacing` is no longer the one to replace."""
    with FileLock(parent / ".publishing.lock"):
        live = latest_valid(parent)
        # A run in training has its number already, and would finish behind this one.
        if not live or live.folder != replacing or any(map(is_being_trained, versions(parent))):
            return None
        folder = claim_version(parent)
        if is_finished(run.folder):  # with its report
            unverified = shutil.ignore_patterns(MANIFEST, *run.names)
            shutil.copytree(run.folder, folder, ignore=unverified, dirs_exist_ok=True)
        for name, content in sealed(run.files(), run.facts() | facts).items():
            write_file(folder / name, content)
        return folder


def rollback(parent: str | Path, to: int | None = None) -> tuple[Path, Path]:
    """Publish version `to`, or else the one before the live one. Returns it, and its copy."""
    parent = Path(parent)
    live = latest_valid(parent)
    if not live:
        raise SeqkitError(f"there is no finished run in {parent}")
    # A second rollback goes further back, not forward to what the first one left.
    current = int(live.manifest.get("copy_of", live.folder.name))
    finished = {int(folder.name): folder for folder in versions(parent) if is_finished(folder)}
    wanted = (
        max((number for number in finished if number < current), default=None) if to is None else to
    )
    if wanted not in finished:
        raise SeqkitError(f"{parent} has no {'earlier version' if to is None else f'version {to}'}")
    older = Run(finished[wanted])
    facts = {"copy_of": older.manifest.get("copy_of", older.folder.name)}
    facts |= {key: older.manifest[key] for key in older.manifest.keys() & {"learnt_up_to"}}
    if not (folder := publish(older, parent, facts, live.folder)):
        raise SeqkitError(f"a new version of {parent} is on its way; try again when it is done")
    return older.folder, folder


def drop_old_learnt(parent: Path) -> None:
    """Keep the learner's newest versions. Those that people made are never touched."""
    learnt = []
    for folder in versions(parent):
        with suppress(OSError, ValueError):  # unfinished or damaged, so not known to be learnt
            if "parent" in json.loads((folder / MANIFEST).read_bytes()):
                learnt.append(folder)
    for folder in learnt[:-KEPT_LEARNT_VERSIONS]:
        (folder / MANIFEST).unlink()
        shutil.rmtree(folder)
