"""Which column holds which field."""

from collections.abc import Iterable, Mapping

from tts_graph.evals.data.records import Columns, DataError, Table, column_key

GOLD_FIELDS = ("answer", "answer_index", "answer_letter", "answer_text")


def map_columns(defaults: Columns, mapping: Mapping[str, str]) -> Columns:
    """Apply a user's mapping from field to column. An empty column name turns the field off."""
    if unknown := sorted(mapping.keys() - defaults.keys()):
        raise DataError(f"no field is named {unknown[0]!r}; there are {', '.join(defaults)}")
    chosen = {field: _keys(field, names) for field, names in mapping.items()}
    taken = {name for names in chosen.values() for name in names}
    columns = {f: tuple(n for n in names if n not in taken) for f, names in defaults.items()}
    if chosen.keys() & GOLD_FIELDS:
        columns |= {field: () for field in GOLD_FIELDS if field in columns}
    columns |= chosen
    if len(columns["choices"]) > 1 and "choices" in chosen:
        columns["option_columns"], columns["choices"] = chosen["choices"], ()
    return columns


def column_names(columns: Columns) -> set[str]:
    return {name for names in columns.values() for name in names}


def require_columns(
    table: Table, columns: Columns, fields: Iterable[str], mapping: Mapping[str, str]
) -> None:
    """Each of `fields`, and each mapped column, must be in some record: JSON rows can differ."""
    wanted: list[tuple[str, tuple[str, ...]]]
    wanted = [(f, (key,)) for f, names in mapping.items() for key in _keys(f, names)]
    wanted += [(field, columns[field]) for field in fields]
    seen: dict[str, object] = {}
    damage = None
    for record in table.read():
        seen |= dict.fromkeys(record.cells)
        damage = damage or (record.damage and f"{record.place}: {record.damage}")
        wanted = [(field, names) for field, names in wanted if seen.keys().isdisjoint(names)]
        if not wanted:
            return
    if not seen:
        raise DataError(damage or f"{table.name}: no rows")
    field, names = wanted[0]
    advice = ", or use --images ignore for questions without any" if field == "image" else ""
    raise DataError(
        f"{table.name}: no column for the {field}: looked for {', '.join(names) or 'none'} among "
        f"{', '.join(seen)[:500]!r}. Name it with --column {field}=NAME{advice}"
    )


def _keys(field: str, names: str) -> tuple[str, ...]:
    """Only options can be spread over several columns."""
    parts = names.split(",") if field == "choices" else [names]
    return tuple(key for part in parts if (key := column_key(part)))
