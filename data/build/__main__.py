"""Rebuild the bundled data: `python data/build [SET ...]`."""

import sys
from pathlib import Path

import digits
import hanzi
import names
import pinyin
import pronunciations
import requests_
import ship
import shops
import weather

MODULES = names, pinyin, hanzi, pronunciations, requests_, weather, ship, shops, digits
SETS = {module.__name__.rstrip("_"): module.build for module in MODULES}


def main(chosen: list[str]) -> None:
    if unknown := [name for name in chosen if name not in SETS]:
        sys.exit(f"unknown set {unknown[0]!r}; choose from {', '.join(SETS)}")
    for name in chosen or SETS:
        print(f"building {name}")
        SETS[name](Path(__file__).resolve().parent.parent)


if __name__ == "__main__":
    main(sys.argv[1:])
