"""Opens a run store for writing: one writer, and every transaction safe from a kill."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import filelock

from tts_graph.evals.store import schema
from tts_graph.evals.store.schema import StoreError, as_store_errors

LOCK_NAME = "run.lock"
_ADVICE = f". {schema.RESUME_ADVICE}"


class Database:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection = connection
        self._path = path

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with as_store_errors(self._path, "write", _ADVICE), self._connection:
            yield

    def execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        """A statement that writes belongs inside `transaction`."""
        with as_store_errors(self._path, "use", _ADVICE):
            return self._connection.execute(statement, [_storable(value) for value in values])

    def value(self, query: str, *values: object) -> Any:
        """The first cell that a query finds, or None."""
        found = self.execute(query, *values).fetchall()
        return found[0][0] if found else None

    def insert(self, table: str, columns: Mapping[str, object], *, replace: bool = False) -> int:
        verb = "REPLACE" if replace else "INSERT"
        marks = ", ".join("?" * len(columns))
        statement = f"{verb} INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        return self.execute(statement, *columns.values()).lastrowid or 0


@contextmanager
def open_database(folder: str | os.PathLike[str]) -> Iterator[Database]:
    path = Path(folder).expanduser() / schema.FILE_NAME
    with ExitStack() as stack:
        with as_store_errors(path, "open"):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_only_writer(path.parent))
            # Threads take turns with it: the caller's prepares, and the event loop's runs.
            connection = stack.enter_context(
                closing(sqlite3.connect(path, check_same_thread=False))
            )
            _prepare(connection, path)
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
        yield Database(connection, path)


@contextmanager
def scratch_database() -> Iterator[Database]:
    """An empty store in memory."""
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        _prepare(connection, Path())
        yield Database(connection, Path())


def digest_of(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()


@contextmanager
def _only_writer(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however that happens."""
    try:
        held = filelock.FileLock(folder / LOCK_NAME).acquire(blocking=False)
    except filelock.Timeout:
        raise StoreError(
            f"{folder}: another evaluation is writing here. Wait for it, or choose another --out"
        ) from None
    with held:
        yield


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("SELECT count(*) FROM sqlite_master").fetchall() == [(0,)]:
        connection.executescript(
            f"BEGIN; PRAGMA application_id = {schema.APPLICATION_ID};"
            f"PRAGMA user_version = {schema.VERSION}; {schema.TABLES} COMMIT;"
        )
    schema.check_format(connection, path)
    connection.execute("PRAGMA foreign_keys = ON")


def _storable(value: object) -> object:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # half a surrogate pair is not UTF-8
    return json.dumps(value) if isinstance(value, dict | list | tuple) else value
