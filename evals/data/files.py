"""A local file as a table, by its extension."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

from tts_graph.evals.data.grids import read_delimited, read_workbook
from tts_graph.evals.data.records import DataError, Record, Table, parse_json

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")
MAX_JSON_BYTES = 256 * 2**20
ARROW_BATCH_ROWS = 16


def open_file(path: Path, known: Collection[str], sheet: str | None = None) -> Table:
    """`known` holds the column names by which a header is recognised."""
    if not path.is_file():
        raise DataError(f"{path}: no such file")
    if path.suffix.lower() not in SUFFIXES:
        raise DataError(f"{path}: cannot read this kind of file; use {', '.join(SUFFIXES)}")
    if sheet is not None and path.suffix.lower() != ".xlsx":
        raise DataError(f"{path}: --split is for hub data sets and the sheets of a workbook")
    opened = _version(path)

    def read() -> Iterator[Record]:
        try:
            if _version(path) != opened:
                raise DataError(f"{path}: the file changed after it was checked; start again")
            yield from _read(path, known, sheet)
        except UnicodeDecodeError:
            raise DataError(
                f'{path}: not UTF-8 text; save it as UTF-8 (in Excel, "CSV UTF-8")'
            ) from None
        except OSError as error:
            raise DataError(f"{path}: cannot be read: {error.strerror or error}") from None

    return Table(str(path), path.absolute().parent, read)


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _read(path: Path, known: Collection[str], sheet: str | None) -> Iterator[Record]:
    match path.suffix.lower():
        case ".jsonl" | ".ndjson":
            return _read_json(path) if _is_one_list(path) else _read_json_lines(path)
        case ".json":
            return _read_json(path)
        case ".parquet":
            return _read_parquet(path)
        case ".xlsx":
            return read_workbook(path, known, sheet)
    return read_delimited(path, known)


def _is_one_list(path: Path) -> bool:
    with path.open(encoding="utf-8-sig") as file:
        return file.read(1) == "["


def _read_json_lines(path: Path) -> Iterator[Record]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                yield _from_json(f"{path}:{number}", parse_json(line))
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", error)
                yield Record(f"{path}:{number}", {}, f"not one JSON object on a line: {reason}")


def _read_json(path: Path) -> Iterator[Record]:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise DataError(
            f"{path}: a .json file is read whole, so it may have at most "
            f"{MAX_JSON_BYTES >> 20} MiB; convert it to .jsonl or .parquet"
        )
    text = path.read_text(encoding="utf-8-sig")
    try:
        document = parse_json(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text.lstrip().startswith("{"):
            return _read_json_lines(path)  # What `datasets` and pandas write under this name.
        raise DataError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path}: not valid JSON: {error}") from None
    items = enumerate(_json_rows(path, document), 1)
    return (_from_json(f"{path}: row {number}", item) for number, item in items)


def _json_rows(path: Path, document: object) -> list[object]:
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        if all(isinstance(value, dict) for value in document.values()):
            return [{"id": key, **value} for key, value in document.items()]
        lists = [v for v in document.values() if v and isinstance(v, list) and type(v[0]) is dict]
        if len(lists) == 1:
            return lists[0]
    raise DataError(
        f"{path}: expected a list of rows, an object of rows by id, or an object that holds "
        "one list of rows"
    )


def _from_json(place: str, item: object) -> Record:
    if isinstance(item, dict):
        return Record.of(place, item.items())
    return Record(place, {}, "not a JSON object")


def _read_parquet(path: Path) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        # Buffered by the page: one row group can hold every image of a benchmark.
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            batches = file.iter_batches(ARROW_BATCH_ROWS, use_threads=False)
            items = (item for batch in batches for item in batch.to_pylist())
            for number, item in enumerate(items, 1):
                yield Record.of(f"{path}: row {number}", item.items())
    except pyarrow.ArrowException as error:
        raise DataError(f"{path}: not a readable Parquet file: {error}") from None
