"""A hub data set, or a folder laid out like one, as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tts_graph.evals.data.files import ARROW_BATCH_ROWS
from tts_graph.evals.data.records import DataError, Record, Table


@dataclass(frozen=True, slots=True)
class HubSource:
    """With no `splits`, the data set must have just one."""

    id: str
    splits: Sequence[str] = ()
    config: str | None = None


def open_hub(source: HubSource) -> Table:
    splits = _load(source)

    def read() -> Iterator[Record]:
        for name, split in splits.items():
            for number, item in enumerate(_items(split), 1):
                yield Record.of(f"{source.id}[{name}]: row {number}", item.items())

    folder = Path(source.id)
    return Table(source.id, folder.absolute() if folder.is_dir() else None, read)


def _load(source: HubSource) -> dict[str, Any]:
    import datasets

    try:
        names = source.splits or datasets.get_dataset_split_names(source.id, source.config)
        if source.splits or len(names) == 1:
            return {n: datasets.load_dataset(source.id, source.config, split=n) for n in names}
    except Exception as error:  # The hub client, Arrow and the builders share no base class.
        raise DataError(
            f"{source.id}: no such file, and `datasets` cannot load it: {error.__cause__ or error}"
        ) from error
    raise DataError(f"{source.id} has the splits {', '.join(names)}; name one with --split")


def _items(split: Any) -> Iterator[dict[str, object]]:
    """Straight from Arrow, so that images stay the bytes of their files."""
    import datasets

    classes = {n: f for n, f in split.features.items() if isinstance(f, datasets.ClassLabel)}
    for batch in split.with_format("arrow").iter(ARROW_BATCH_ROWS):
        for item in batch.to_pylist():
            for name, feature in classes.items():
                labelled = item[name] is not None and item[name] >= 0
                item[name] = feature.int2str(item[name]) if labelled else None
            yield item
