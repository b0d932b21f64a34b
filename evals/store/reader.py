"""Reads a run store. Only what is current can be seen here, and rows come one at a time."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from tts_graph.evals.store.records import (
    StoredCall,
    StoredDataset,
    StoredEvaluation,
    StoredMeasurement,
    StoredResult,
    StoredRow,
    Variant,
)
from tts_graph.evals.store.schema import FILE_NAME, StoreError, as_store_errors, check_format

T = TypeVar("T")

_RESULTS_OF_VARIANT = (
    "dataset_rows JOIN results ON results.row = dataset_rows.row "
    "WHERE dataset_rows.dataset = ? AND results.variant = ?"
)


@contextmanager
def open_store(folder: str | os.PathLike[str]) -> Iterator["Store"]:
    """A run's folder as it is now. A run that is still going neither waits nor shows through."""
    path = Path(folder).expanduser() / FILE_NAME
    with as_store_errors(path, "read"):
        if not path.is_file():
            raise StoreError(f"{folder}: no run here; 'tts-graph eval --out' makes one")
        # SQLite makes a file beside the store even to read it, unless nothing can change.
        frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
        mode = "immutable=1" if frozen else "mode=ro"
        database = sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)
    with closing(database):
        with as_store_errors(path, "read"):
            database.execute("BEGIN")
            check_format(database, path)
        yield Store(database, path)


class Store:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database = database
        self._path = path

    def evaluations(self) -> list[StoredEvaluation]:
        """Each time that the folder was evaluated into, oldest first."""
        return list(self._records(StoredEvaluation, "SELECT * FROM evaluations ORDER BY id"))

    def datasets(self) -> list[StoredDataset]:
        """Those that have a variant, in the order in which they were first evaluated."""
        query = (
            "SELECT *, (SELECT count(*) FROM dataset_rows WHERE dataset = datasets.id) AS rows "
            "FROM datasets WHERE id IN (SELECT dataset FROM variants WHERE current) ORDER BY id"
        )
        return list(self._records(StoredDataset, query))

    def variants(self) -> list[Variant]:
        """In the order in which they were first asked for. Some may be unfinished."""
        datasets = {dataset.id: dataset for dataset in self.datasets()}
        found = list(self._query("SELECT * FROM variants WHERE current ORDER BY id"))
        labels = _labels(found)
        counts = f"SELECT count(*) AS finished, count(error) AS failed FROM {_RESULTS_OF_VARIANT}"
        return [
            _record(
                Variant,
                {**columns, "dataset": datasets[columns["dataset"]], "label": label}
                | next(self._query(counts, columns["dataset"], columns["id"])),
            )
            for columns, label in zip(found, labels, strict=True)
        ]

    def rows(self, dataset: StoredDataset) -> Iterator[StoredRow]:
        """The rows that the data set had when it was last evaluated, in their order."""
        query = (
            "SELECT rows.* FROM dataset_rows JOIN rows ON rows.id = dataset_rows.row "
            "WHERE dataset = ? ORDER BY position"
        )
        return self._records(StoredRow, query, dataset.id)

    def results(self, variant: Variant) -> Iterator[StoredResult]:
        """In the order of `rows`, without the rows that have no result yet."""
        query = f"SELECT results.* FROM {_RESULTS_OF_VARIANT} ORDER BY position"
        return self._records(StoredResult, query, variant.dataset.id, variant.id)

    def result(self, variant: Variant, row: StoredRow) -> StoredResult | None:
        query = "SELECT * FROM results WHERE variant = ? AND row = ?"
        return next(self._records(StoredResult, query, variant.id, row.id), None)

    def outcomes(self, variant: Variant) -> Iterator[tuple[dict[str, str], bool | None]]:
        """Each result's row metadata and verdict, which is what `Benchmark.score` takes."""
        query = (
            "SELECT (SELECT metadata FROM rows WHERE id = results.row) AS metadata, correct "
            f"FROM {_RESULTS_OF_VARIANT} ORDER BY position"
        )
        for columns in self._query(query, variant.dataset.id, variant.id):
            yield columns["metadata"], columns["correct"]

    def calls(self, result: StoredResult) -> list[StoredCall]:
        """In the strategy's order."""
        query = "SELECT * FROM calls WHERE result = ? ORDER BY position"
        return list(self._records(StoredCall, query, result.id))

    def measurements(self, variant: Variant, analysis: str) -> Iterator[StoredMeasurement]:
        """In the order of `rows`, and only those made with the settings of the newest."""
        if not list(self._query("SELECT 1 FROM sqlite_master WHERE name = 'measurements'")):
            return iter(())
        own = "variant = ? AND analysis = ?"
        newest = f"SELECT max(rowid) FROM measurements WHERE {own}"
        query = (
            "SELECT measurements.* FROM dataset_rows CROSS JOIN measurements USING (row) "
            f"WHERE dataset = ? AND {own} "
            f"AND settings = (SELECT settings FROM measurements WHERE rowid = ({newest})) "
            "ORDER BY position"
        )
        values = (variant.dataset.id, *(variant.id, analysis) * 2)
        return self._records(StoredMeasurement, query, *values)

    def image(self, digest: str) -> bytes | None:
        """A small JPEG of one of a row's images."""
        found = next(self._query("SELECT jpeg FROM images WHERE digest = ?", digest), None)
        return found["jpeg"] if found else None

    def _records(self, kind: type[T], query: str, *values: object) -> Iterator[T]:
        return (_record(kind, columns) for columns in self._query(query, *values))

    def _query(self, query: str, *values: object) -> Iterator[dict[str, Any]]:
        with as_store_errors(self._path, "read"):
            cursor = self._database.execute(query, values)
            names = [column[0] for column in cursor.description]
            for cells in cursor:
                yield {
                    name: _DECODERS[name](cell) if cell is not None and name in _DECODERS else cell
                    for name, cell in zip(names, cells, strict=True)
                }


def _record(kind: Any, columns: dict[str, Any]) -> Any:
    return kind(*(columns[part.name] for part in fields(kind)))


def _tuple(text: str) -> tuple[str, ...] | None:
    items = json.loads(text)
    return None if items is None else tuple(items)


_MAPPINGS = ("versions", "metadata", "identity", "settings", "params", "roles", "limits")
_DECODERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(_MAPPINGS, json.loads),
    **dict.fromkeys(("choices", "also_correct", "images", "changed_params"), _tuple),
    **dict.fromkeys(("correct", "second_round", "truncated"), bool),
}


def _labels(variants: Sequence[dict[str, Any]]) -> Iterable[str]:
    """A param that any variant of a strategy changes is named in all, so k=3 follows k=2."""
    changed = {(one["strategy"], name) for one in variants for name in one["changed_params"]}
    for variant in variants:
        strategy, params = variant["strategy"], variant["params"]
        yield label(strategy, {k: v for k, v in params.items() if (strategy, k) in changed})


def label(strategy: str, params: dict[str, Any]) -> str:
    settings = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in params.items())
    return " ".join([strategy, *settings])
