"""A run's predictions as CSV or JSONL, one line for each row of each variant."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from tts_graph.evals.data.exported import guard_formula, to_columns
from tts_graph.evals.report.entries import as_row
from tts_graph.evals.report.files import replacing
from tts_graph.evals.report.findings import Findings, ReportError
from tts_graph.evals.store import Store, StoredResult, StoredRow, Variant

Line = dict[str, object]

_OF_RESULT = (
    "answer",
    "correct",
    "found_by",
    "confidence",
    "agreement",
    "calls",
    "second_rounds",
    "truncated_calls",
    "prompt_tokens",
    "completion_tokens",
    "seconds_alone",
)


def export_predictions(findings: Findings, path: Path) -> None:
    """The format is that of the extension. Rows that have not been run have no line."""
    formats = {".csv": (write_csv, "utf-8-sig"), ".jsonl": (_write_json_lines, "utf-8")}
    if path.suffix.lower() not in formats:
        raise ReportError(f"{path}: an export's name must end in {' or '.join(formats)}")
    # A source is a path, and then words such as its benchmark's name.
    if any(f"{d.source} ".startswith(f"{path.resolve()} ") for d in findings.store.datasets()):
        raise ReportError(f"{path} is the data that the run read; export to another file")
    # Excel takes a CSV file for UTF-8 only if it starts with a byte-order mark.
    write, encoding = formats[path.suffix.lower()]
    with replacing(path, encoding) as file:
        write(file, (line for e in findings.entries for line in _lines(findings.store, e.variant)))


def _lines(store: Store, variant: Variant) -> Iterator[Line]:
    rows = store.rows(variant.dataset)
    for result in store.results(variant):
        yield _line(variant, next(row for row in rows if row.id == result.row), result)


def _line(variant: Variant, row: StoredRow, result: StoredResult) -> Line:
    return {
        "model": variant.model,
        "data": variant.dataset.name,
        "benchmark": variant.dataset.benchmark,
        "strategy": variant.strategy,
        "params": variant.label.removeprefix(variant.strategy).strip(),
        "max_tokens": variant.max_tokens,
        **to_columns(as_row(row)),
        **{name: getattr(result, name) for name in _OF_RESULT},
        "error": result.error or row.problem,
        "response": result.text,
    }


def _write_json_lines(file: TextIO, lines: Iterator[Line]) -> None:
    file.writelines(json.dumps(line) + "\n" for line in lines)


def write_csv(file: TextIO, lines: Iterator[Line]) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    for number, line in enumerate(lines):
        if number == 0:
            writer.writerow(line)
        writer.writerow(map(_cell, line.values()))


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return guard_formula(value) if isinstance(value, str) else value
