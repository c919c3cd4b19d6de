"""Finished fits, in SQLite with one writer. Resuming is replaying the searches against it."""

import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from gputune.engine.fit import Done, Fit, Read, Reading

# Part of every key. Raise one with any change to what that kind of read gives, to keep old readings out.
VERSIONS = {"curve": 2, "glance": 2, "score": 1, "predictions": 1, "model": 1}


class Ledger:
    """With no path, it lives in a temporary database that SQLite removes."""

    def __init__(self, path: Path | None) -> None:
        self._db = sqlite3.connect(path or "")
        # Each commit reaches the operating system, so it survives kill -9, and readers never block it.
        self._db.executescript("""
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS readings (key TEXT PRIMARY KEY, reading TEXT, payload BLOB);
        """)
        self._earlier = self._db.execute("SELECT coalesce(max(rowid), 0) FROM readings").fetchone()[0]

    def get(self, fit: Fit, read: Read) -> tuple[Reading, bool] | None:
        """A reading, and whether an earlier process made it."""
        query = "SELECT rowid, reading, payload FROM readings WHERE key = ?"
        row = self._db.execute(query, [_key(fit, read)]).fetchone()
        if row is None:
            return None
        fields = json.loads(row[1])
        fields |= {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
        return Reading(**fields, payload=row[2]), row[0] <= self._earlier

    def put(self, finished: Iterable[Done]) -> None:
        rows = (
            (
                _key(done.task.fit, read),
                json.dumps({k: v for k, v in vars(r).items() if k != "payload"}),
                r.payload,
            )
            for done in finished
            for read, r in zip(done.task.reads, done.readings, strict=True)
            if not r.cut
        )
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO readings VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        self._db.close()


def _key(fit: Fit, read: Read) -> str:
    return "|".join(map(str, (VERSIONS[read.kind], *fit, *read)))
