"""Score a file of predictions, ours or another tool's, with no model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tts_graph.evals.benchmarks import Benchmark, Scores, get_benchmark
from tts_graph.evals.data.columns import column_names, map_columns, require_columns
from tts_graph.evals.data.exported import is_exported, unguard_formula
from tts_graph.evals.data.files import open_file
from tts_graph.evals.data.records import DataError, Fields, RowError, as_text, column_key
from tts_graph.evals.data.row import Row
from tts_graph.evals.rows import BadRowsError, read_rows, with_problem

# `answer` is the prediction only where another column holds the gold.
RESPONSE_COLUMNS = (
    "response",
    "prediction",
    "model_prediction",
    "model_answer",
    "pred",
    "output",
    "answer",
)
# An export of a run holds each row once for every combination of these.
_RUN_COLUMNS = ("strategy", "model", "benchmark", "data", "max_tokens", "params")


@dataclass(frozen=True, slots=True)
class Prediction:
    row: Row
    answer: str | None


@dataclass(frozen=True, slots=True)
class ScoredFile:
    benchmark: Benchmark
    scores: Scores
    unanswered: int
    """Scored rows whose reply states no answer. They count as wrong."""
    without_gold: int
    problems: list[str]


def score_file(
    path: Path,
    benchmark: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    sheet: str | None = None,
    keep_bad_rows: bool = False,
) -> ScoredFile:
    """`columns` may map `response` too. `where` keeps the rows whose columns have those values."""
    columns, where = columns or {}, where or {}
    rules = get_benchmark(benchmark or _exported_benchmark(path, columns, where, sheet))
    outcomes, problems, unanswered = [], [], 0
    for prediction in read_predictions(path, rules, columns, where, sheet):
        row = prediction.row
        outcomes.append((row.metadata, row.judge(prediction.answer)))
        unanswered += prediction.answer is None and row.gold is not None
        if row.problem:
            problems.append(row.problem)
    if problems and not keep_bad_rows:
        raise BadRowsError(problems, len(outcomes))
    scores = rules.score(outcomes)
    if not scores.total.rows:
        reason = "has a gold answer (--column answer=NAME)" if outcomes else "matches --where"
        raise DataError(f"{path}: no row {reason}")
    return ScoredFile(rules, scores, unanswered, len(outcomes) - scores.total.rows, problems)


def read_predictions(
    path: Path,
    benchmark: Benchmark,
    mapping: Mapping[str, str],
    where: Mapping[str, str],
    sheet: str | None = None,
) -> Iterator[Prediction]:
    records = _of_one_run(_selected(path, benchmark, mapping, where, sheet))
    for fields, row in read_rows(records, benchmark):
        try:
            yield Prediction(row, _answer(fields, row, reread="response" in mapping))
        except RowError as error:
            yield Prediction(with_problem(row, fields, error), None)


def _exported_benchmark(
    path: Path, mapping: Mapping[str, str], where: Mapping[str, str], sheet: str | None
) -> str | None:
    """An export of a run says which metrics are its own."""
    first = next(_selected(path, get_benchmark(None), mapping, where, sheet), None)
    return (first.text("benchmark") or None) if first and is_exported(first) else None


def _selected(
    path: Path,
    benchmark: Benchmark,
    mapping: Mapping[str, str],
    where: Mapping[str, str],
    sheet: str | None,
) -> Iterator[Fields]:
    columns = map_columns({**benchmark.columns, "response": RESPONSE_COLUMNS}, mapping)
    table = open_file(path, column_names(columns), sheet)
    require_columns(table, columns, ["response"], mapping)
    wanted = {column_key(name): value for name, value in where.items()}
    is_spreadsheet = path.suffix.lower() in (".csv", ".tsv", ".xlsx")
    for record in table.read():
        fields = Fields(record, columns)
        if is_spreadsheet and is_exported(fields):
            fields = _unguarded(fields)
        if all(as_text(fields.cell(column)) == value for column, value in wanted.items()):
            yield fields


def _unguarded(fields: Fields) -> Fields:
    cells = {name: unguard_formula(cell) for name, cell in fields.record.cells.items()}
    return replace(fields, record=replace(fields.record, cells=cells))


def _answer(fields: Fields, row: Row, reread: bool) -> str | None:
    if row.problem:
        return None
    # A run's own answer may come from a second round, which the reply's text does not hold.
    if is_exported(fields) and "answer" in fields.record.cells and not reread:
        return as_text(fields.cell("answer")) or None
    return row.read_answer(_response(fields))


def _of_one_run(records: Iterator[Fields]) -> Iterator[Fields]:
    first: dict[str, str] = {}
    for fields in records:
        for column in _RUN_COLUMNS if is_exported(fields) else ():
            value = as_text(fields.cell(column))
            if first.setdefault(column, value) != value:
                raise DataError(
                    f"{fields.record.place}: the file has more than one {column} "
                    f"({first[column]!r}, {value!r}); pick one with --where {column}=VALUE"
                )
        yield fields


def _response(fields: Fields) -> str:
    column = fields.column("response")
    if column is not None and column == fields.column("answer"):
        raise DataError(
            f"{fields.record.place}: {column!r} cannot be both the gold answer and the reply; "
            "name the reply's with --response-column, or the gold's with --column answer=NAME"
        )
    value = fields.value("response")
    if isinstance(value, list) and len(value) == 1:  # As lmms-eval logs a reply.
        return as_text(value[0])
    return fields.text("response")
