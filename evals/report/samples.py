"""Accuracy against the number of samples, from chains that a strategy has already drawn."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tts_graph.evals.report import statistics
from tts_graph.evals.report.entries import Entry
from tts_graph.evals.report.statistics import Estimate
from tts_graph.evals.store import Store, StoredCall, StoredResult
from tts_graph.graph_runtime.reply import Reply, group_by_answer


@dataclass(frozen=True, slots=True)
class Curve:
    """Item i is for the first i + 1 samples."""

    entry: Entry
    majority: list[Estimate]
    best_possible: list[float]


def samples(calls: Sequence[StoredCall]) -> list[StoredCall]:
    """The draws of the first sampled prompt. A second round with an answer replaces its chain."""
    first = next((call for call in calls if call.temperature > 0), None)
    drawn: dict[str, StoredCall] = {}
    for call in calls:
        if call.second_round:
            if call.path in drawn and call.answer is not None:
                drawn[call.path] = call
        elif first and _request(call) == _request(first):
            drawn[call.path] = call
    return list(drawn.values())


def same_answers(drawn: Sequence[StoredCall]) -> list[list[int]]:
    """Positions, grouped as a `vote` node would group them."""
    return group_by_answer([Reply("", call.answer, None, "", 0, False) for call in drawn])


def longest_curve(store: Store, entries: Sequence[Entry]) -> Curve | None:
    """Of the entry that draws most samples; None unless one draws two for every row."""
    counts = {entry: _samples_of_first_row(store, entry) for entry in entries if entry.rows}
    longest = None
    for entry in sorted(counts, key=lambda entry: -counts[entry]):
        known = len(longest.majority) if longest else 1
        if counts[entry] > known:
            curve = _curve(store, entry, counts[entry])
            longest = curve if len(curve.majority) > known else longest
    return longest


def _request(call: StoredCall) -> tuple[object, ...]:
    return call.prompt, call.system, call.images, call.role, call.temperature


def _answered(store: Store, entry: Entry) -> Iterator[StoredResult]:
    return (r for r in store.results(entry.variant) if r.calls and r.correct is not None)


def _samples_of_first_row(store: Store, entry: Entry) -> int:
    first = next(_answered(store, entry), None)
    return len(samples(store.calls(first))) if first else 0


def _curve(store: Store, entry: Entry, length: int) -> Curve:
    """Failed rows stay wrong at every number of samples."""
    majority = np.zeros((len(entry.outcomes), length), dtype=bool)
    alone: NDArray[np.bool_] = np.zeros_like(majority)
    has_answers = False
    for result in _answered(store, entry):
        drawn = samples(store.calls(result))[:length]
        length, position = len(drawn), entry.data.positions[result.row]
        has_answers |= any(call.answer is not None for call in drawn)
        majority[position, :length] = list(_majority_verdicts(drawn))
        alone[position, :length] = [bool(call.correct) for call in drawn]
    scored, length = entry.scored, length if has_answers else 0
    return Curve(
        entry,
        [
            statistics.accuracy(majority[scored, n], entry.data.groups[scored])
            for n in range(length)
        ],
        np.logical_or.accumulate(alone[scored, :length], axis=1).mean(axis=0).tolist(),
    )


def _majority_verdicts(drawn: Sequence[StoredCall]) -> Iterator[bool]:
    """After each sample. The earliest answer wins a tie."""
    first_alike = {position: group[0] for group in same_answers(drawn) for position in group}
    votes: Counter[int] = Counter()
    for position in range(len(drawn)):
        if position in first_alike:
            votes[first_alike[position]] += 1
        yield bool(votes and drawn[max(votes, key=votes.__getitem__)].correct)
