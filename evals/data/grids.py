"""CSV, TSV and XLSX: grids of cells with a header somewhere near the top."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from tts_graph.evals.data.records import DataError, Record, Unreadable, as_text, column_key

DELIMITERS = ",\t;|"
HEADER_WITHIN_ROWS = 30
HEADER_WITHIN_CHARACTERS = 2**16
MAX_CELL_CHARACTERS = 2**29

Line = tuple[int, Sequence[object]]


def read_delimited(path: Path, known: Collection[str]) -> Iterator[Record]:
    """The delimiter is the one that reveals most of the `known` column names."""
    # A cell can hold a whole image in base64.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = file.read(HEADER_WITHIN_CHARACTERS)
        file.seek(0)
        headers = {mark: _find_header(_split_loosely(top, mark), known) for mark in DELIMITERS}
        delimiter = max(headers, key=lambda mark: _rank(headers[mark], known))
        lines = _split(path, file, delimiter, after=headers[delimiter][0])
        yield from _records(str(path), headers[delimiter], lines)


def read_workbook(path: Path, known: Collection[str], sheet: str | None) -> Iterator[Record]:
    """Read the named sheet, or the only one that has the `known` columns."""
    import openpyxl

    try:
        # openpyxl gives either a formula or its result, and only both show that one is missing.
        with (
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as results,
            closing(openpyxl.load_workbook(path, read_only=True)) as formulas,
        ):
            sheets = {each.title: (each, formulas[each.title]) for each in results.worksheets}
            headers = {name: _find_header(_rows(*each), known) for name, each in sheets.items()}
            name = _pick_sheet(path, {n: _rank(h, known)[0] for n, h in headers.items()}, sheet)
            lines = islice(_rows(*sheets[name]), headers[name][0], None)
            yield from _records(str(path), headers[name], lines)
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise DataError(f"{path}: not a readable XLSX workbook: {error}") from None


def _pick_sheet(path: Path, known_columns: dict[str, int], wanted: str | None) -> str:
    if wanted is None:
        enough = min(2, max(known_columns.values()))
        fitting = [name for name, count in known_columns.items() if count >= enough]
        if len(fitting) == 1 or not enough:
            return fitting[0]
        raise DataError(f"{path}: the sheets {fitting} all hold rows; name one with --split")
    if wanted not in known_columns:
        raise DataError(f"{path}: no sheet {wanted!r}; it has {list(known_columns)}")
    return wanted


def _split_loosely(text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    return ((reader.line_num, cells) for cells in reader)


def _split(path: Path, file: Iterable[str], delimiter: str, after: int) -> Iterator[Line]:
    # Strict, since a quote left open would otherwise swallow the rows that follow it.
    reader = csv.reader(
        islice(file, after, None), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    start = after + 1
    try:
        for cells in reader:
            yield start, cells
            start = after + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path}:{start}: {error}; a cell that starts with a quotation mark must end with "
            'one, and those inside it are doubled ("")'
        ) from None


def _rows(results: Any, formulas: Any) -> Iterator[Line]:
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # Some programs record a size that would cut rows off.
    for number, rows in enumerate(zip(results.iter_rows(), formulas.iter_rows(), strict=True), 1):
        yield number, list(map(_value, *rows))


def _value(cell: Any, written: Any) -> object:
    if cell.data_type == "e":
        return Unreadable(f"the cell {cell.coordinate} holds the error {cell.value}")
    # A formula whose result is empty text has the type "str".
    if written.data_type == "f" and cell.value is None and cell.data_type == "n":
        return Unreadable(
            f"the cell {written.coordinate} holds a formula with no result; save the workbook "
            "from a spreadsheet program, or write the cell as text"
        )
    return _as_shown(cell.value, cell.number_format or "")


def _as_shown(value: object, number_format: str) -> object:
    """A spreadsheet keeps a typed 007 or 50% as a number with a format."""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if number_format.endswith("%"):
        return f"{value * 100:.12g}%"
    if re.fullmatch("00+", number_format):
        return as_text(value).zfill(len(number_format))
    return value


def _find_header(lines: Iterable[Line], known: Collection[str]) -> Line:
    top = islice(lines, HEADER_WITHIN_ROWS)
    return max(top, key=lambda line: _rank(line, known), default=(0, ()))


def _rank(line: Line, known: Collection[str]) -> tuple[int, int]:
    """Most known names; with none, the widest line, so that an error can list the columns."""
    names = set(_names(line[1])) - {""}
    count = len(names.intersection(known))
    return count, 0 if count else len(names)


def _names(cells: Sequence[object]) -> list[str]:
    return [column_key(as_text(cell).strip('"')) for cell in cells]


def _records(file: str, header: Line, lines: Iterable[Line]) -> Iterator[Record]:
    names = _names(header[1])
    for number, cells in lines:
        if not any(map(as_text, cells)) or _repeats_header(cells, names):
            continue
        place = f"{file}:{number}"
        record = Record.of(place, (pair for pair in zip_longest(names, cells) if pair[0]))
        if any(map(as_text, cells[len(names) :])):
            damage = f"{len(cells)} cells under {len(names)} headers; is a delimiter unquoted?"
            record = Record(place, record.cells, damage)
        yield record


def _repeats_header(cells: Sequence[object], names: list[str]) -> bool:
    """As in files that were joined end to end."""
    return len(cells) == len(names) and all(
        column_key(as_text(cell)[:200]) == name for cell, name in zip(cells, names, strict=True)
    )
