"""The user's cache folder, and checksums that are remembered in it."""

import hashlib
import os
from pathlib import Path

_WORTH_REMEMBERING = 2**22  # bytes


def cache_folder(purpose: str) -> Path:
    import platformdirs

    return Path(os.environ.get("SEQKIT_CACHE") or platformdirs.user_cache_dir("seqkit")) / purpose


def content_digest(path: Path) -> bytes:
    """The file's sha256. A large file is read again only once it has changed."""
    import joblib

    now = path.stat()
    folder = cache_folder("digests") if now.st_size >= _WORTH_REMEMBERING else None
    stamp = now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns
    digest: bytes = joblib.Memory(folder, verbose=0).cache(_digest)(path.resolve(), stamp)
    return digest


def _digest(path: Path, stamp: tuple[int, ...]) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
