"""A contest: the variants that one model ran on one data set. Comparisons stay inside one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from tts_graph.evals.budget import budget_size
from tts_graph.evals.report.entries import Data, Entry
from tts_graph.evals.report.statistics import Difference, holm


@dataclass(frozen=True, eq=False)
class Contest:
    model: str
    data: Data
    entries: list[Entry]
    baseline_label: str

    @cached_property
    def budgets(self) -> list[int | None]:
        return largest_first(entry.variant.max_tokens for entry in self.entries)

    def find(self, label: str, max_tokens: int | None) -> Entry | None:
        return next((e for e in self.at(max_tokens) if e.variant.label == label), None)

    def at(self, max_tokens: int | None) -> list[Entry]:
        return [entry for entry in self.entries if entry.variant.max_tokens == max_tokens]

    def baseline(self, max_tokens: int | None) -> Entry | None:
        """At this budget if it was run, and otherwise at the largest at which it was."""
        found = (self.find(self.baseline_label, size) for size in (max_tokens, *self.budgets))
        return next(filter(None, found), None)

    def name(self, entry: Entry) -> str:
        """Its label, with its budget where the contest has several."""
        label, max_tokens = entry.variant.label, entry.variant.max_tokens
        budget = f"budget {max_tokens}" if max_tokens else "default budget"
        return f"{label} ({budget})" if len(self.budgets) > 1 else label

    @cached_property
    def gains(self) -> Mapping[Entry, Difference]:
        """Each entry minus the baseline."""
        return compare(
            (entry, self.baseline(entry.variant.max_tokens))
            for entry in self.entries
            if entry.variant.label != self.baseline_label
        )

    @cached_property
    def budget_effects(self) -> Mapping[Entry, Difference]:
        """Each entry minus the same strategy at the largest budget."""
        return compare(
            (entry, self.find(entry.variant.label, self.budgets[0]))
            for entry in self.entries
            if entry.variant.max_tokens != self.budgets[0]
        )


def compare(pairs: Iterable[tuple[Entry, Entry | None]]) -> dict[Entry, Difference]:
    """One family of comparisons: each `p` is adjusted for their number."""
    found = {entry: gap for entry, other in pairs if other and (gap := entry.minus(other))}
    adjusted = holm([gap.p for gap in found.values()])
    return {e: replace(gap, p=p) for (e, gap), p in zip(found.items(), adjusted, strict=True)}


def largest_first(budgets: Iterable[int | None]) -> list[int | None]:
    return sorted(dict.fromkeys(budgets), key=budget_size, reverse=True)
