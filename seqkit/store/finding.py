"""Where runs and bundled recipes are. Cheap to import, as `seqkit list` needs."""

from pathlib import Path

RUNS = Path("runs")
MANIFEST = "manifest.json"


def bundled_recipes() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    root = package / "bundled" if (package / "bundled").is_dir() else package.parent
    return {path.stem: path for path in sorted((root / "tasks").rglob("*.yaml"))}


def is_finished(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def versions(parent: Path) -> list[Path]:
    """The numbered run folders under `runs/NAME`, oldest first, finished or not."""
    numbered = [path for path in parent.glob("[0-9]*") if path.name.isdecimal() and path.is_dir()]
    return sorted(numbered, key=lambda path: int(path.name))


def newest_finished(parent: Path) -> Path | None:
    return next((folder for folder in reversed(versions(parent)) if is_finished(folder)), None)


def claim_version(parent: Path) -> Path:
    """Make the next numbered folder. Of two processes that try at once, each gets its own."""
    parent.mkdir(parents=True, exist_ok=True)
    number = max((int(folder.name) for folder in versions(parent)), default=0)
    while True:
        number += 1
        try:
            (parent / f"{number:03}").mkdir()
        except FileExistsError:
            continue
        return parent / f"{number:03}"
