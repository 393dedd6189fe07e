"""Data that a recipe fetches: downloaded once, checked against its hash, and unpacked."""

import tempfile
from pathlib import Path

from seqkit.config import Download
from seqkit.data.cache import cache_folder, content_digest
from seqkit.data.files import open_zip
from seqkit.errors import SeqkitError


def fetch(download: Download) -> Path:
    """The folder that holds the download, or its contents if it is a zip archive."""
    from urllib.request import urlretrieve

    folder = cache_folder("downloads") / download.sha256
    name = Path(download.url.partition("?")[0]).name or "data"
    file = folder / name
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            try:
                fetched = Path(urlretrieve(download.url, Path(scratch, name))[0])
            except OSError as error:
                raise SeqkitError(
                    f"{download.url}: the download failed ({type(error).__name__}). "
                    "Try again, or fetch the data another way and give --set data.path=PATH"
                ) from None
            if content_digest(fetched).hex() != download.sha256:
                raise SeqkitError(f"{download.url}: its sha256 is not data.download.sha256")
            fetched.replace(file)
    if file.suffix.lower() != ".zip":
        return folder
    unpacked = folder / "unpacked"
    if not unpacked.exists():
        with open_zip(file, name) as archive, tempfile.TemporaryDirectory(dir=folder) as scratch:
            archive.extractall(Path(scratch, "unpacked"))
            Path(scratch, "unpacked").rename(unpacked)
    return unpacked
