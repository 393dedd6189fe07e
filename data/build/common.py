"""Helpers shared by the builders."""

import gzip
import hashlib
import tomllib
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path


def packaged(package: str, path: str) -> Path:
    """Locate a file of an installed package without importing it, or its dependencies."""
    return Path(distribution(package).locate_file(path))


def load_written(name: str) -> dict:
    """Read one of the files that a language model wrote."""
    path = Path(__file__).parent / "written" / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig").splitlines()


def write_lines(path: Path, lines: Iterable[str]) -> None:
    data = "".join(f"{line}\n" for line in lines).encode()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)


def shuffled(items: Iterable[str], seed: str = "") -> list[str]:
    """Order the distinct items by hash, so that a sample barely moves when its source does."""
    return sorted(set(items), key=lambda item: hashlib.sha256(f"{seed}{item}".encode()).digest())
