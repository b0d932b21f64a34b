"""What an analysis stored about one variant, and the forms in which it is shown."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from tts_graph.evals.benchmarks import get_benchmark
from tts_graph.evals.report import statistics, wording
from tts_graph.evals.report.entries import number_groups
from tts_graph.evals.report.figures import Panel, draw
from tts_graph.evals.report.statistics import Estimate, Groups
from tts_graph.evals.store import Store, StoredRow, Variant

Line = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Subject:
    store: Store
    variant: Variant
    analysis: str
    settings: Mapping[str, Any]

    @property
    def title(self) -> str:
        variant = self.variant
        budget = f", {wording.budget(variant.max_tokens)}" if variant.max_tokens else ""
        return f"{variant.label} on {variant.dataset.name}{budget}"

    @property
    def columns(self) -> Line:
        variant = self.variant
        place = {"model": variant.model, "data": variant.dataset.name}
        return place | {"strategy": variant.label, "max_tokens": variant.max_tokens}

    def measurements(self) -> Iterator[tuple[StoredRow, bytes]]:
        """In the data's order, without the rows that have none."""
        rows = self.store.rows(self.variant.dataset)
        for found in self.store.measurements(self.variant, self.analysis):
            yield next(row for row in rows if row.id == found.row), found.data

    def groups(self, rows: Sequence[StoredRow]) -> Groups:
        benchmark = get_benchmark(self.variant.dataset.benchmark)
        return number_groups(benchmark, [row.metadata for row in rows])

    def panel(self, plot: Callable[[Any], None], note: str) -> Panel:
        return Panel(self.title, draw(plot), [self.variant.model], note)

    def share_of_rows(self, rows: int) -> str:
        return f"{rows:,} of {wording.count(self.variant.dataset.rows, 'row')}"


def find_subjects(store: Store, analysis: str, variants: Iterable[Variant]) -> Iterator[Subject]:
    for variant in variants:
        if first := next(store.measurements(variant, analysis), None):
            yield Subject(store, variant, analysis, first.settings)


@dataclass(frozen=True, slots=True)
class Caption:
    title: str
    text: str


class View(Protocol):
    """The names of tables and plots are those of the exported files."""

    def summaries(self) -> Mapping[str, list[Line]]: ...

    def details(self) -> Mapping[str, Iterable[Line]]: ...

    def panels(self, most: int | None) -> Iterator[tuple[str, Panel]]:
        """`most` bounds those that show a single question."""


def accuracy_columns(correct: Sequence[bool | None], groups: Groups) -> Line:
    estimate = statistics.accuracy(np.array(correct, bool), groups) if correct else None
    return {"rows": len(correct), **estimate_columns("accuracy", estimate)}


def estimate_columns(name: str, estimate: Estimate | None) -> Line:
    parts = {name: "value", f"{name}_low": "low", f"{name}_high": "high"}
    return {column: getattr(estimate, part, None) for column, part in parts.items()}
