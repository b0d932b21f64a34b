"""Writes one evaluation's rows, variants and results to a run store."""

import io
import itertools
import json
import logging
import platform
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from importlib import metadata
from typing import Any, NamedTuple

from tts_graph.backends.images import Image, load_image
from tts_graph.evals.data.row import Row
from tts_graph.evals.store.current import mark_current
from tts_graph.evals.store.database import Database, digest_of
from tts_graph.evals.store.replies import Replies
from tts_graph.graph_runtime.calls import Call
from tts_graph.graph_runtime.state import Result

logger = logging.getLogger(__name__)

THUMBNAIL_EDGE = 512
_LIBRARIES = ("tts-graph", "torch", "transformers", "langgraph", "pillow", "math-verify")
_CALL_COLUMNS = [name for name in Call.__annotations__ if name != "seconds"]
_RESULT_COLUMNS = ("answer", "text", "found_by", "confidence", "agreement")
# What a variant's columns may differ in without changing its results.
_DESCRIPTIVE = ("description", "parameters")
_ANSWERED_ROWS = """
SELECT row FROM dataset_rows WHERE dataset = ? AND EXISTS (
    SELECT 1 FROM variants CROSS JOIN results ON results.variant = variants.id
    WHERE variants.dataset = dataset_rows.dataset AND current
      AND results.row = dataset_rows.row AND calls > 0
)
"""


class Progress(NamedTuple):
    """What the store holds of one variant on one row."""

    failed: bool
    correct: bool | None
    calls: int
    timed: bool


class Writer:
    """One evaluation's access to the store, which also reads what it needs to resume."""

    def __init__(self, database: Database) -> None:
        self._database = database
        started = datetime.now(UTC).isoformat(timespec="seconds")
        versions = {name: metadata.version(name) for name in _LIBRARIES}
        versions["python"] = platform.python_version()
        with database.transaction():
            self._evaluation = database.insert(
                "evaluations", {"started": started, "versions": versions}
            )
        self.version = versions["tts-graph"]
        self.replies = Replies(database, self._evaluation)

    def put_dataset(
        self, source: str, name: str, benchmark: str, rows: Iterable[tuple[Row, Sequence[str]]]
    ) -> int:
        """Make these the data set's rows, each given with the digests of its images.

        The results of its earlier rows are kept, out of sight.
        """
        database = self._database
        with database.transaction():
            dataset: int = database.value("SELECT id FROM datasets WHERE source = ?", source)
            dataset = dataset or database.insert(
                "datasets",
                {"source": source, "name": self._unused_name(name), "benchmark": benchmark},
            )
            hidden = {row for (row,) in database.execute(_ANSWERED_ROWS, dataset)}
            database.execute("DELETE FROM dataset_rows WHERE dataset = ?", dataset)
            for position, (row, digests) in enumerate(rows):
                row_id = self._put_row(row, digests)
                hidden.discard(row_id)
                place = {"dataset": dataset, "position": position}
                database.insert("dataset_rows", {**place, "row": row_id})
        if hidden:
            logger.warning(
                "Earlier results on %d rows of %s are hidden, as the data or --limit has changed. "
                "Evaluating those rows again shows them, and makes no calls.",
                len(hidden),
                name,
            )
        return dataset

    def put_variants(self, variants: Sequence[Mapping[str, Any]]) -> list[int]:
        """The ids of variants, given by their columns. They replace any that they make stale."""
        with self._database.transaction():
            ids = [self._put_variant(columns) for columns in variants]
            mark_current(self._database, self._evaluation)
        return ids

    def row_at(self, dataset: int, position: int) -> int | None:
        query = "SELECT row FROM dataset_rows WHERE dataset = ? AND position = ?"
        row: int | None = self._database.value(query, dataset, position)
        return row

    def find_row(self, row: Row, digests: Sequence[str]) -> int | None:
        digest = digest_of(_row_columns(row, digests))
        found: int | None = self._database.value("SELECT id FROM rows WHERE digest = ?", digest)
        return found

    def progress(self, variant: int, row: int) -> Progress | None:
        found = self._database.execute(
            "SELECT error IS NOT NULL, correct, calls, seconds_alone IS NOT NULL "
            "FROM results WHERE variant = ? AND row = ?",
            variant,
            row,
        ).fetchall()
        return Progress(*found[0]) if found else None

    def put_result(
        self, variant: int, row_id: int, row: Row, result: Result, error: str | None = None
    ) -> None:
        calls: Sequence[Mapping[str, Any]] = result["calls"]
        columns = {name: value for name, value in result.items() if name in _RESULT_COLUMNS}
        columns |= {
            **result["usage"],
            "variant": variant,
            "row": row_id,
            "correct": row.judge(result["answer"]),
            "error": error,
            "second_rounds": sum(call["second_round"] for call in calls),
            "truncated_calls": sum(call["truncated"] for call in calls),
        }
        verdicts = {answer: row.judge(answer) for answer in {call["answer"] for call in calls}}
        with self._database.transaction():
            result_id = self._database.insert("results", columns, replace=True)
            for position, call in enumerate(calls):
                own = {name: call[name] for name in _CALL_COLUMNS}
                place = {"result": result_id, "position": position}
                self._database.insert("calls", own | place | {"correct": verdicts[call["answer"]]})

    def put_seconds_alone(self, variant: int, row: int, seconds: float) -> None:
        statement = "UPDATE results SET seconds_alone = ? WHERE variant = ? AND row = ?"
        with self._database.transaction():
            self._database.execute(statement, seconds, variant, row)

    def _unused_name(self, name: str) -> str:
        names = itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2)))
        query = "SELECT id FROM datasets WHERE name = ?"
        return next(one for one in names if not self._database.value(query, one))

    def _put_row(self, row: Row, digests: Sequence[str]) -> int:
        if known := self.find_row(row, digests):
            return known
        for source, digest in zip(row.images, digests, strict=True):
            if not self._database.value("SELECT 1 FROM images WHERE digest = ?", digest):
                image = load_image(source)
                thumbnail = {"digest": image.digest, "jpeg": _jpeg(image)}
                self._database.insert("images", thumbnail, replace=True)
        columns = _row_columns(row, digests)
        return self._database.insert("rows", {"digest": digest_of(columns), **columns})

    def _put_variant(self, columns: Mapping[str, Any]) -> int:
        database = self._database
        digest = digest_of({name: columns[name] for name in columns if name not in _DESCRIPTIVE})
        variant: int = database.value("SELECT id FROM variants WHERE digest = ?", digest)
        variant = variant or database.insert(
            "variants", {**columns, "digest": digest, "current": 0}
        )
        statement = "UPDATE variants SET evaluation = ?, description = ? WHERE id = ?"
        database.execute(statement, self._evaluation, columns["description"], variant)
        return variant


def _row_columns(row: Row, digests: Sequence[str]) -> dict[str, object]:
    return {
        "name": row.id,
        "question": row.question,
        "choices": json.dumps(row.choices),
        "kind": row.kind,
        "gold": row.gold,
        "also_correct": row.also_correct,
        "metadata": dict(row.metadata),
        "images": list(digests),
        "problem": row.problem,
    }


def _jpeg(image: Image) -> bytes:
    buffer = io.BytesIO()
    image.to_pil(THUMBNAIL_EDGE).save(buffer, "JPEG", quality=75)
    return buffer.getvalue()
