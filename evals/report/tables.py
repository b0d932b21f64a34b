"""What the page's tables hold: the paper's Tables 1 and 2, and each benchmark's own metrics."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean

from tts_graph.evals.benchmarks import Scores
from tts_graph.evals.report.contest import Contest
from tts_graph.evals.report.entries import Entry
from tts_graph.evals.report.findings import Findings
from tts_graph.evals.report.statistics import Difference

MOST_CATEGORIES = 80


@dataclass(frozen=True, slots=True)
class Cell:
    entry: Entry
    difference: Difference | None


@dataclass(frozen=True, slots=True)
class Line:
    """One strategy across the data sets. Its costs weigh them equally, as the paper's do."""

    label: str
    cells: list[Cell | None]

    def mean(self, figure: str) -> float | None:
        values = [getattr(cell.entry, figure) for cell in self.cells if cell]
        return None if None in values else fmean(values)


@dataclass(frozen=True, slots=True)
class Breakdown:
    """Metrics or categories down, a contest's finished entries across."""

    title: str
    entries: list[Entry]
    lines: dict[str, list[float | None]]


Matrix = dict[str, list[Line]]  # by model


def accuracy_tables(findings: Findings) -> dict[int | None, Matrix]:
    """By budget."""
    return {
        size: _matrix(findings, size, lambda contest, e: Cell(e, contest.gains.get(e)))
        for size in findings.budgets
    }


def budget_tables(findings: Findings) -> dict[int | None, Matrix]:
    """By smaller budget, against the run's largest."""

    def cell(contest: Contest, entry: Entry) -> Cell | None:
        effect = contest.budget_effects.get(entry)
        return Cell(entry, effect) if effect and contest.budgets[0] == largest else None

    largest, *smaller = findings.budgets
    return {size: matrix for size in smaller if (matrix := _matrix(findings, size, cell))}


def breakdowns(contest: Contest) -> Iterator[Breakdown]:
    scores = {e: e.scores for size in contest.budgets for e in contest.at(size) if e.scores}
    if not scores:
        return
    first = next(iter(scores.values()))
    categories = {name for tallies in first.categories.values() for name in tallies}
    metrics = dict.fromkeys(n for s in scores.values() for n in s.metrics if n not in categories)
    if len(metrics) > 1:
        lines = {name: [each.metrics.get(name) for each in scores.values()] for name in metrics}
        yield Breakdown("Official metrics", list(scores), lines)
    for field in first.categories:
        yield _by_category(field, scores)


def _by_category(field: str, scores: dict[Entry, Scores]) -> Breakdown:
    tallies = next(iter(scores.values())).categories[field]
    names = sorted(sorted(tallies, key=lambda name: -tallies[name].rows)[:MOST_CATEGORIES])
    lines = {
        f"{name} ({tallies[name].rows:,})": [
            each.categories[field][name].accuracy for each in scores.values()
        ]
        for name in names
    }
    cut = f", the largest {len(names)} of {len(tallies):,}" if len(names) < len(tallies) else ""
    return Breakdown(f"Accuracy by {field} (rows){cut}", list(scores), lines)


def _matrix(
    findings: Findings, max_tokens: int | None, cell: Callable[[Contest, Entry], Cell | None]
) -> Matrix:
    matrix: Matrix = {}
    datasets, labels = findings.datasets, findings.labels
    for model in findings.models:
        contests = [findings.contest(model, data) for data in datasets]
        for label in labels:
            cells = [
                cell(c, e) if c and (e := c.find(label, max_tokens)) else None for c in contests
            ]
            if any(cells):
                matrix.setdefault(model, []).append(Line(label, cells))
    return matrix
