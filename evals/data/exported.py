"""The columns in which a run exports a row, so that `score` reads it back unchanged."""

import re
from typing import cast, get_args

from tts_graph.evals.data.records import Fields, RowError, as_list, as_text, parse_json
from tts_graph.evals.data.row import Row
from tts_graph.graph_runtime.answers import Kind

_COLUMNS = {"id", "kind", "gold", "metadata"}
# With the apostrophes that it may have already, so that guarding can be undone exactly.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def to_columns(row: Row) -> dict[str, object]:
    """JSON-able. In a flat file, write the lists and the mapping as JSON."""
    return {
        "id": row.id,
        "question": row.question,
        "choices": None if row.choices is None else list(row.choices),
        "kind": row.kind,
        # A list, since a flat file could not otherwise tell no gold from an empty one.
        "gold": [] if row.gold is None else [row.gold, *row.also_correct],
        "metadata": dict(row.metadata),
    }


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_formula(cell: object) -> object:
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell


def is_exported(fields: Fields) -> bool:
    return fields.record.cells.keys() >= _COLUMNS and as_list(fields.cell("gold")) is not None


def from_columns(fields: Fields) -> Row:
    golds = [as_text(gold) for gold in as_list(fields.cell("gold")) or ()]
    return Row(
        id=as_text(fields.cell("id")),
        question=as_text(fields.cell("question")),
        choices=tuple(map(as_text, as_list(fields.cell("choices")) or ())) or None,
        kind=as_kind(as_text(fields.cell("kind"))),
        gold=golds[0] if golds else None,
        also_correct=tuple(golds[1:]),
        metadata=_as_metadata(fields.cell("metadata")),
    )


def as_kind(name: str) -> Kind:
    if name not in get_args(Kind):
        raise RowError(f"the kind {name[:80]!r} is not one of {', '.join(get_args(Kind))}")
    return cast(Kind, name)


def _as_metadata(value: object) -> dict[str, str]:
    try:
        value = parse_json(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise RowError("'metadata' is not a JSON object")
    return {name: as_text(item) for name, item in value.items()}
