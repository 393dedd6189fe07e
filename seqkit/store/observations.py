"""The observations that a served forecaster learns from, kept in SQLite beside its runs."""

import itertools
import json
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from seqkit.arrays import Array

KEPT_ROWS = 100_000


class ObservationLog:
    def __init__(self, parent: Path) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(parent / "observations.db", timeout=30, check_same_thread=False)
        self._db.executescript(
            """
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            CREATE TABLE IF NOT EXISTS rows (
                number INTEGER PRIMARY KEY, stream TEXT, series TEXT, columns TEXT, row BLOB
            );
            """
        )

    def append(self, stream: str, series: str | None, columns: Sequence[str], rows: Array) -> None:
        """The rows are on disk when this returns. The oldest beyond `KEPT_ROWS` go."""
        entries = [
            (stream, series, json.dumps(columns), row.tobytes()) for row in rows.astype("<f8")
        ]
        with self._lock, self._db:
            self._db.executemany("INSERT INTO rows VALUES (NULL, ?, ?, ?, ?)", entries)
            self._db.execute(
                "DELETE FROM rows WHERE number <= last_insert_rowid() - ?", [KEPT_ROWS]
            )

    def newest(self) -> int:
        with self._lock:
            return int(self._db.execute("SELECT max(number) FROM rows").fetchone()[0] or 0)

    def read(self, columns: Sequence[str]) -> list[tuple[str | None, Array, Array]]:
        """The series, row numbers and values of each stream that has these columns."""
        query = (
            "SELECT stream, series, number, row FROM rows WHERE columns = ? ORDER BY stream, number"
        )
        with self._lock:
            entries = self._db.execute(query, [json.dumps(columns)]).fetchall()
        streams = []
        for (_, series), group in itertools.groupby(entries, lambda entry: entry[:2]):
            _, _, numbers, rows = zip(*group, strict=True)
            values = np.frombuffer(b"".join(rows), "<f8").reshape(len(rows), -1)
            streams.append((series, np.array(numbers), values))
        return streams

    def close(self) -> None:
        self._db.close()
