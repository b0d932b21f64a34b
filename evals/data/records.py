"""A record is one line of a file, whatever its format; its cells are read by field name."""

import ast
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from tts_graph.errors import TtsGraphError

Columns = Mapping[str, tuple[str, ...]]
"""For each field, the columns that may hold it, best first."""


class DataError(TtsGraphError):
    """A data set cannot be read as it is."""


class RowError(DataError):
    """One row cannot be used. The message leaves its place to the caller."""


@dataclass(frozen=True, slots=True)
class Unreadable:
    """A cell with no value to trust. It spoils its row only if the column is used."""

    reason: str


@dataclass(frozen=True, slots=True)
class Record:
    """Cells by `column_key`. `damage` says why they cannot be trusted, if so."""

    place: str
    cells: dict[str, object]
    damage: str | None = None

    @classmethod
    def of(cls, place: str, cells: Iterable[tuple[object, object]]) -> "Record":
        keyed: dict[str, object] = {}
        for name, value in cells:
            key = column_key(str(name))
            if key in keyed and keyed[key] != value:
                value = Unreadable(f"two columns are named {key!r}, and they differ; rename one")
            keyed[key] = value
        return cls(place, keyed)


@dataclass(frozen=True, slots=True)
class Table:
    """Records that can be read again and again. Image paths start from `folder`."""

    name: str
    folder: Path | None
    read: Callable[[], Iterator[Record]]


@dataclass(frozen=True, slots=True)
class Fields:
    """A record seen through a column mapping. A name that is no field is taken as a column."""

    record: Record
    columns: Columns

    def column(self, field: str) -> str | None:
        names = self.columns.get(field, (field,))
        return next((name for name in names if name in self.record.cells), None)

    def has(self, field: str) -> bool:
        return self.column(field) is not None

    def value(self, field: str) -> object:
        column = self.column(field)
        return None if column is None else self.cell(column)

    def cell(self, column: str) -> object:
        value = self.record.cells.get(column)
        if isinstance(value, Unreadable):
            raise RowError(value.reason)
        return value

    def text(self, field: str) -> str:
        value = self.value(field)
        if isinstance(value, list | dict | bytes):
            raise RowError(f"{self.column(field)!r} holds a {type(value).__name__}, not text")
        return as_text(value)

    def required(self, field: str) -> str:
        if text := self.text(field):
            return text
        raise RowError(f"{self.column(field) or field!r} is empty")

    def texts(self, field: str) -> list[str]:
        """The items of a list, or else the one value; none for an empty cell."""
        items = as_list(self.value(field))
        texts = [self.text(field)] if items is None else map(as_text, items)
        return [text for text in texts if text]


def column_key(name: str) -> str:
    """A header without the differences that people don't mean: case, spaces and hyphens."""
    return re.sub(r"[\s_\-\ufeff]+", "_", name.casefold()).strip("_")


def as_text(value: object) -> str:
    """A cell as it reads. Only a true absence is empty: "None" and "nan" are words."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").strip()


def loose_spelling(text: str) -> str:
    """A name as people mean it, whatever its case, its final stop or the encoding of accents."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def without_point(text: str) -> str:
    """pandas writes 12 as 12.0 in a column that has an empty cell."""
    return text[:-2] if re.fullmatch(r"-?[0-9]+\.0", text) else text


def as_list(value: object) -> list[object] | None:
    """A list, or one written out in JSON or Python, as flat files hold them."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = _parse_literal(value.strip())
    return value if isinstance(value, list) else None


def parse_json(text: str) -> object:
    """Decimals stay as written, so that an option of 1.50 is not shown as 1.5."""
    return json.loads(text, parse_float=str, parse_constant=lambda _: None)


def _parse_literal(text: str) -> object:
    for parse in (parse_json, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
    return None
