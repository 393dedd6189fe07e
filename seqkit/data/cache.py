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
    now, record = path.stat(), None
    stamp = f"{now.st_ino} {now.st_size} {now.st_mtime_ns} {now.st_ctime_ns} {path.resolve()}"
    if now.st_size >= _WORTH_REMEMBERING:
        record = cache_folder("digests") / hashlib.sha256(os.fsencode(stamp)).hexdigest()
        if record.is_file() and len(digest := record.read_bytes()) == 32:
            return digest
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    if record:
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_bytes(digest)
    return digest


def source_digest(path: Path) -> str:
    """Of a file, or of all the files in a folder."""
    files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    return hashlib.sha256(
        b"".join(content_digest(each) for each in files if each.is_file())
    ).hexdigest()
