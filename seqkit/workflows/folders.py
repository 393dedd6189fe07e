"""Where a workflow other than `run` puts what it makes."""

from pathlib import Path

from seqkit.errors import SeqkitError


def empty_folder(folder: Path) -> Path:
    if folder.exists() and any(folder.iterdir()):
        raise SeqkitError(f"{folder} already holds files; choose another folder")
    return folder


def new_file(path: Path) -> Path:
    if path.exists():
        raise SeqkitError(f"{path} exists already; choose another name with --out")
    return path
