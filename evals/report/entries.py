"""A run's results, boiled down to one byte a row and a few totals for each variant."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tts_graph.evals.benchmarks import Benchmark, Scores, get_benchmark
from tts_graph.evals.data.row import Metadata, Row
from tts_graph.evals.report import statistics
from tts_graph.evals.report.statistics import Difference, Estimate, Groups, Verdicts
from tts_graph.evals.store import Store, StoredDataset, StoredResult, StoredRow, Variant


class Outcome(IntEnum):
    """assets/browser.js reads these numbers. From RIGHT on, a row is in the accuracy."""

    NOT_RUN = 0
    NO_GOLD = 1
    RIGHT = 2
    WRONG = 3
    UNPARSED = 4
    FAILED = 5

    @classmethod
    def of(cls, result: StoredResult) -> "Outcome":
        if result.correct is None:
            return cls.NO_GOLD
        if result.correct:
            return cls.RIGHT
        if result.error is not None:
            return cls.FAILED
        return cls.UNPARSED if result.answer is None and result.calls else cls.WRONG


@dataclass(frozen=True, eq=False)
class Data:
    """A data set's rows, without their text."""

    stored: StoredDataset
    benchmark: Benchmark
    positions: dict[int, int]  # by the store's number for the row
    metadata: list[Metadata]
    groups: Groups
    without_gold: int
    bad_rows: set[int]

    @property
    def title(self) -> str:
        is_named = self.stored.name == self.benchmark.name and self.benchmark.hub
        return self.benchmark.title if is_named else self.stored.name

    @property
    def with_gold(self) -> int:
        return self.stored.rows - self.without_gold


@dataclass(frozen=True, eq=False)
class Entry:
    """One variant's results. Means and shares are None where there is nothing to divide by."""

    variant: Variant
    data: Data
    outcomes: NDArray[np.uint8]
    # The means are over the rows that ran to their end, or failing would look cheap.
    prompt_tokens: float | None
    completion_tokens: float | None
    calls: float | None
    seconds: float | None
    second_rounds: float | None  # of first rounds
    cut_off: float | None  # of first rounds
    unparsed: float | None  # of rows
    first_error: str | None

    @property
    def cost(self) -> float | None:
        if self.prompt_tokens is None or self.completion_tokens is None:
            return None
        return self.prompt_tokens + self.completion_tokens

    @property
    def is_finished(self) -> bool:
        return self.variant.finished == self.data.stored.rows

    @property
    def scored(self) -> Verdicts:
        return self.outcomes >= Outcome.RIGHT

    @property
    def right(self) -> Verdicts:
        return np.equal(self.outcomes, Outcome.RIGHT)

    @property
    def rows(self) -> int:
        return int(self.scored.sum())

    @property
    def correct(self) -> int:
        return int(self.right.sum())

    @cached_property
    def accuracy(self) -> Estimate | None:
        if not self.rows:
            return None
        return statistics.accuracy(self.right[self.scored], self.data.groups[self.scored])

    @cached_property
    def scores(self) -> Scores | None:
        """The benchmark's own metrics, which half a group of rows would distort."""
        if not (self.is_finished and self.rows):
            return None
        rows = zip(self.data.metadata, self.right.tolist(), self.scored.tolist(), strict=True)
        return self.data.benchmark.score((row, right) for row, right, scored in rows if scored)

    def minus(self, other: "Entry") -> Difference | None:
        """On the rows that both have finished."""
        both = self.scored & other.scored
        if not both.any():
            return None
        return statistics.difference(self.right[both], other.right[both], self.data.groups[both])


def read_data(store: Store, dataset: StoredDataset) -> Data:
    benchmark = get_benchmark(dataset.benchmark)
    positions, metadata, bad_rows, without_gold = {}, [], set(), 0
    for position, row in enumerate(store.rows(dataset)):
        positions[row.id] = position
        metadata.append(row.metadata)
        without_gold += row.gold is None
        if row.problem:
            bad_rows.add(row.id)
    groups = number_groups(benchmark, metadata)
    return Data(dataset, benchmark, positions, metadata, groups, without_gold, bad_rows)


def number_groups(benchmark: Benchmark, rows: Sequence[Metadata]) -> Groups:
    """A row outside the benchmark's groups is a group of its own."""
    numbers: dict[str | int, int] = {}
    names = (benchmark.group(metadata) or position for position, metadata in enumerate(rows))
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)


def as_row(row: StoredRow) -> Row:
    """Without its images."""
    return Row(
        row.name, row.question, row.choices, row.kind, row.gold, row.also_correct, row.metadata
    )


def read_entry(store: Store, variant: Variant, data: Data) -> Entry:
    outcomes = np.full(len(data.metadata), Outcome.NOT_RUN, dtype=np.uint8)
    totals: Counter[str] = Counter()
    seconds, first_error = [], None
    for result in store.results(variant):
        outcomes[data.positions[result.row]] = Outcome.of(result)
        first_error = first_error or result.error
        if result.error is None and result.row not in data.bad_rows:
            _add(totals, result)
            if result.seconds_alone is not None:
                seconds.append(result.seconds_alone)

    def ratio(part: str, whole: str = "rows") -> float | None:
        return totals[part] / totals[whole] if totals[whole] else None

    return Entry(
        variant,
        data,
        outcomes,
        prompt_tokens=ratio("prompt_tokens"),
        completion_tokens=ratio("completion_tokens"),
        calls=ratio("calls"),
        seconds=sum(seconds) / len(seconds) if seconds else None,
        second_rounds=ratio("second_rounds", "first_rounds"),
        cut_off=ratio("cut_off", "first_rounds"),
        unparsed=ratio("unparsed"),
        first_error=first_error,
    )


def _add(totals: Counter[str], result: StoredResult) -> None:
    first_rounds = result.calls - result.second_rounds
    totals["rows"] += 1
    totals["prompt_tokens"] += result.prompt_tokens
    totals["completion_tokens"] += result.completion_tokens
    totals["calls"] += result.calls
    totals["first_rounds"] += first_rounds
    totals["second_rounds"] += result.second_rounds
    # A chain and its second round can both be cut off.
    totals["cut_off"] += min(result.truncated_calls, first_rounds)
    totals["unparsed"] += result.answer is None
