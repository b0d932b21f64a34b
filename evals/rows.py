"""Records become rows here, for a run and for scoring alike. A bad record is still a row."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from tts_graph.evals.benchmarks import Benchmark
from tts_graph.evals.data.columns import GOLD_FIELDS
from tts_graph.evals.data.exported import from_columns, is_exported
from tts_graph.evals.data.records import DataError, Fields, RowError
from tts_graph.evals.data.row import Row

LISTED_PROBLEMS = 20
_ID_ADVICE = "--column id= numbers the rows instead"


class BadRowsError(DataError):
    """Some rows cannot be used. `problems` names them all."""

    def __init__(self, problems: Sequence[str], rows: int) -> None:
        super().__init__(problems, rows)
        self.problems, self.rows = problems, rows

    def __str__(self) -> str:
        return (
            f"{describe_problems(self.problems, self.rows)}\n"
            "Fix them, or pass --keep-bad-rows to go on and count them as wrong."
        )


def describe_problems(problems: Sequence[str], rows: int) -> str:
    lines = [f"{len(problems)} of {rows} rows cannot be used:", *problems[:LISTED_PROBLEMS]]
    if len(problems) > LISTED_PROBLEMS:
        lines.append(f"... and {len(problems) - LISTED_PROBLEMS} more")
    return "\n".join(lines)


def read_rows(records: Iterable[Fields], benchmark: Benchmark) -> Iterator[tuple[Fields, Row]]:
    """Each record with its row, which has an id of its own and no images yet."""
    seen: set[str] = set()
    for position, fields in enumerate(records, 1):
        row = _read_row(fields, benchmark, position)
        if row.id in seen:
            reason = f"an earlier row has the id {row.id[:80]!r} too ({_ID_ADVICE})"
            row = replace(with_problem(row, fields, reason), id=f"{row.id}#{position}")
        seen.add(row.id)
        yield fields, row


def with_problem(row: Row, fields: Fields, reason: object) -> Row:
    return replace(row, images=(), problem=row.problem or f"{fields.record.place}: {reason}")


def _read_row(fields: Fields, benchmark: Benchmark, position: int) -> Row:
    # Filled in step by step, so that a bad row keeps its place in its category and group.
    labelled = any(map(fields.has, GOLD_FIELDS)) or not fields.record.cells
    row = Row(f"#{position}", "", None, "open", "" if labelled else None)
    try:
        if fields.record.damage:
            raise RowError(fields.record.damage)
        if is_exported(fields):
            return from_columns(fields)
        row = replace(row, metadata=benchmark.metadata(fields))
        row = replace(row, id=benchmark.row_id(fields) or row.id)
        asked = benchmark.question(fields)
    except RowError as error:
        return with_problem(row, fields, error)
    return Row(
        row.id, asked.stem, asked.choices, asked.kind, asked.gold, asked.also_correct, row.metadata
    )
