"""What a command without a study has paid for so far, in a file beside its output."""

import sqlite3
import threading
from pathlib import Path
from typing import Self

from promptsweep.search.errors import InputError

SUFFIX = ".resume"
_APPLICATION = 0x70737770  # SQLite's mark for the program that owns a file


class ResumeFile:
    """A `Store`. It is removed when its block ends well, or with nothing in it."""

    def __init__(self, output: Path) -> None:
        self.path = output.expanduser().with_name(output.name + SUFFIX)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        fresh = not (self.path.exists() and self.path.stat().st_size)
        try:
            self._db = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
            if fresh:
                self._db.execute(f"PRAGMA application_id = {_APPLICATION}")
            if self._db.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
                raise sqlite3.DatabaseError("another program made it")
            self._db.execute("CREATE TABLE IF NOT EXISTS kept (key TEXT, data BLOB)")
            self._db.execute("CREATE INDEX IF NOT EXISTS by_key ON kept (key)")
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot keep progress in {self.path}: {error}. Move it, or name another output."
            ) from None
        return self

    def __exit__(self, error: object, *_: object) -> None:
        empty = not self._run("SELECT 1 FROM kept LIMIT 1")
        with self._lock:
            self._db.close()
        if error is None or empty:
            self.path.unlink(missing_ok=True)

    def read(self, key: str) -> list[bytes]:
        return [
            data for (data,) in self._run("SELECT data FROM kept WHERE key = ? ORDER BY rowid", key)
        ]

    def add(self, key: str, data: bytes) -> None:
        self._run("INSERT INTO kept VALUES (?, ?)", key, data)

    def delete(self, key: str) -> None:
        self._run("DELETE FROM kept WHERE key = ?", key)

    def _run(self, statement: str, *values: object) -> list[tuple[bytes]]:
        try:
            with self._lock:
                return self._db.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot keep progress in {self.path}: {error}. Free some space and run again."
            ) from None
