"""Open a benchmark or a user's data for a run.

dataset = open_dataset("wemath", limit=100)       # checks every row and image first
for row in dataset:                               # read again, one at a time
    answer = None if row.problem else graph.invoke(row.task())["answer"]
    outcomes.append((row.metadata, row.judge(answer)))
get_benchmark(dataset.benchmark.name).score(outcomes)   # needs no data files
"""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Literal

from tts_graph.backends.images import ImageError, load_image
from tts_graph.evals.benchmarks import BENCHMARKS, Benchmark, find_benchmark, get_benchmark
from tts_graph.evals.data.columns import column_names, map_columns, require_columns
from tts_graph.evals.data.files import SUFFIXES, open_file
from tts_graph.evals.data.hub import HubSource, open_hub
from tts_graph.evals.data.image_cells import ImageCells
from tts_graph.evals.data.options import labels_in
from tts_graph.evals.data.records import Columns, DataError, Fields, RowError, Table
from tts_graph.evals.data.row import Row
from tts_graph.evals.data.sampling import sample_groups
from tts_graph.evals.rows import BadRowsError, describe_problems, read_rows, with_problem

ImagePolicy = Literal["required", "optional", "ignore"]
"""A row with an empty image cell is bad, or is asked without one; or no row gets its image."""

# A flaw of a benchmark itself, which no user could fix, so it does not stop a run.
_PUBLISHED_BLANK = "published without a question or an answer"
_DECODING_THREADS = min(8, os.cpu_count() or 1)


class Dataset:
    """Checked rows. Memory holds only ids and digests; each iteration reads the source again."""

    def __init__(
        self,
        table: Table,
        benchmark: Benchmark,
        columns: Columns,
        images: ImagePolicy,
        limit: int | None,
        seed: int,
    ) -> None:
        self.benchmark = benchmark
        self.source = table.name
        self.problems: dict[str, str] = {}
        """By row id: where each bad row is, and what is wrong with it."""
        self.image_digests: dict[str, list[str]] = {}
        """By row id. They spare a resumed run from decoding every image again."""
        self.without_gold = 0
        self.hides_images = False
        """Whether its rows have images that the model is not shown."""
        self._letters_without_options = 0
        self._table, self._columns, self._images = table, columns, images
        self._image_cells = ImageCells(table)
        self._length = 0
        self._groups: set[str] | None = None
        if limit is not None:
            self._groups = sample_groups((self._group(r) for _, r in self._read()), limit, seed)
        self._check()

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Row]:
        for _, row in self._sample():
            problem = self.problems.get(row.id)
            yield replace(row, images=(), problem=problem) if problem else row

    def warnings(self) -> Iterator[str]:
        """Bad rows, and signs of a column that was not recognised."""
        if self.problems:
            yield describe_problems(list(self.problems.values()), len(self))
        if self.without_gold == len(self):
            yield (
                f"{self.source}: no row has a gold answer, so there will be predictions but no "
                "scores. If a column holds it, name it with --column answer=NAME."
            )
        elif not self.benchmark.hub and self._letters_without_options == len(self):
            yield (
                f"{self.source}: every answer is a letter, but no row has options. Unless the "
                "questions or images show them, name their columns with --column choices=X,Y,Z."
            )

    def _read(self) -> Iterator[tuple[Fields, Row]]:
        records = (Fields(record, self._columns) for record in self._table.read())
        return read_rows(records, self.benchmark)

    def _group(self, row: Row) -> str:
        return self.benchmark.group(row.metadata) or row.id

    def _sample(self) -> Iterator[tuple[Fields, Row]]:
        for fields, row in self._read():
            if self._groups is None or self._group(row) in self._groups:
                try:
                    yield fields, row if row.problem else self._completed(fields, row)
                except RowError as error:
                    yield fields, with_problem(row, fields, error)

    def _completed(self, fields: Fields, row: Row) -> Row:
        if not row.question and row.gold != "":
            raise RowError("the question is empty")
        if not row.question:
            raise RowError(_PUBLISHED_BLANK)
        if self._images == "ignore":
            self.hides_images |= fields.has("image")
            return row
        if self.benchmark.is_text_only(row.metadata):
            return row
        images = self._image_cells.sources(fields)
        if not images and self._images == "required":
            raise RowError("no image (--images optional asks such rows without one)")
        return replace(row, images=images)

    def _check(self) -> None:
        for row, digests in _with_images_decoded(self._sample()):
            self._length += 1
            self.image_digests[row.id] = digests
            self.without_gold += row.gold is None
            self._letters_without_options += not row.choices and bool(labels_in(row.gold or ""))
            if row.problem and not row.problem.endswith(_PUBLISHED_BLANK):
                self.problems[row.id] = row.problem


def open_dataset(
    data: str | os.PathLike[str],
    *,
    benchmark: str | None = None,
    split: str | None = None,
    config: str | None = None,
    columns: Mapping[str, str] | None = None,
    images: ImagePolicy = "required",
    limit: int | None = None,
    seed: int = 0,
    keep_bad_rows: bool = False,
) -> Dataset:
    """Open a benchmark's name, a hub id, a folder or a file, and check its rows and images.

    With `benchmark`, any source is read with that benchmark's columns, splits and metrics, which
    is how a hub id is overridden. Bad rows raise `BadRowsError`, or with `keep_bad_rows` stay in
    the data set, marked with their `problem`, to be counted as wrong.
    """
    if limit is not None and limit < 1:
        raise DataError(f"--limit must be at least 1, not {limit}")
    data, mapping = os.fspath(data), columns or {}
    named = find_benchmark(data)
    rules = named if named and benchmark is None else get_benchmark(benchmark)
    mapped = map_columns(rules.columns, mapping)
    if named and named is not rules:
        raise DataError(f"{data} is a benchmark of its own, so it cannot be read as {benchmark}")
    if not named and _is_file(data):
        table = open_file(Path(data).expanduser(), column_names(mapped), split)
    else:
        table = open_hub(_hub_source(None if named else data, rules, split, config))
    needed = ("question", "image") if images == "required" else ("question",)
    require_columns(table, mapped, needed, mapping)
    dataset = Dataset(table, rules, mapped, images, limit, seed)
    if dataset.problems and not keep_bad_rows:
        raise BadRowsError(list(dataset.problems.values()), len(dataset))
    return dataset


def _is_file(data: str) -> bool:
    path = Path(data).expanduser()
    return not path.is_dir() and (path.exists() or path.suffix.lower() in SUFFIXES)


def _hub_source(
    hub_id: str | None, benchmark: Benchmark, split: str | None, config: str | None
) -> HubSource:
    source = benchmark.hub or HubSource("")
    if hub_id is not None:
        hub_id = str(Path(hub_id).expanduser())
        if hub_id.count("/") != 1 and not Path(hub_id).is_dir():
            raise DataError(
                f"{hub_id}: not a file, a folder, a hub id (owner/name) or one of "
                f"{', '.join(BENCHMARKS)}"
            )
        source = HubSource(hub_id, source.splits)
    splits = tuple(split.split("+")) if split else source.splits
    return HubSource(source.id, splits, config or source.config)


def _with_images_decoded(rows: Iterator[tuple[Fields, Row]]) -> Iterator[tuple[Row, list[str]]]:
    """A few rows at a time, since `map` alone would read them all into memory."""
    with ThreadPoolExecutor(_DECODING_THREADS) as pool:
        while batch := list(islice(rows, 2 * _DECODING_THREADS)):
            yield from pool.map(lambda pair: _decoded(*pair), batch)


def _decoded(fields: Fields, row: Row) -> tuple[Row, list[str]]:
    try:
        return row, [load_image(source).digest for source in row.images]
    except ImageError as error:
        return with_problem(row, fields, error), []
