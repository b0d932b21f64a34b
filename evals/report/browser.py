"""The questions that a page holds for assets/browser.js, within limits of number and size."""

import base64
import gzip
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields
from itertools import zip_longest
from typing import Any

import numpy as np

from tts_graph.evals.report.contest import Contest
from tts_graph.evals.report.entries import Data, Entry, Outcome
from tts_graph.evals.report.findings import Findings, ReportError
from tts_graph.evals.report.markup import data_url
from tts_graph.evals.report.samples import same_answers, samples
from tts_graph.evals.report.viewer import Trace
from tts_graph.evals.store import Store, StoredCall, StoredResult, StoredRow

PREVIEW_CHARACTERS = 300
_CALL_KEYS = [part.name for part in fields(StoredCall) if part.name != "seed"]

Place = tuple[Data, int]


@dataclass(frozen=True, slots=True)
class Selection:
    """The rows with these `ids` go in whatever the limits."""

    ids: Collection[str]
    max_questions: int
    max_megabytes: float


def browser_data(findings: Findings, selection: Selection) -> dict[str, Any]:
    contests = {d: [c for c in findings.contests if c.data is d] for d in findings.datasets}
    entries = {d: [e for c in found for e in c.entries] for d, found in contests.items()}
    questions: dict[Data, dict[int, object]] = {data: {} for data in contests}
    pictures: dict[str, str] = {}
    room = selection.max_megabytes * 1e6
    for (data, position), row in _rows(findings, contests, selection):
        question = _question(findings.store, row, position, entries[data])
        new = _pictures(findings.store, set(row.images) - pictures.keys())
        room -= len(json.dumps([question, new]))
        if room < 0 and row.name not in selection.ids:
            break
        questions[data][position] = question
        pictures |= new
    datasets = [
        {
            "title": data.title,
            "rows": data.stored.rows,
            "variants": [v for c in contests[data] for v in _variants(c, entries[data])],
            "questions": [found[position] for position in sorted(found)],
        }
        for data, found in questions.items()
    ]
    return {"datasets": datasets, "pictures": pictures}


def _rows(
    findings: Findings, contests: dict[Data, list[Contest]], selection: Selection
) -> list[tuple[Place, StoredRow]]:
    """Those asked for by id, then one from each kind and data set in turn."""
    kinds = [kind for data, found in contests.items() for kind in _kinds(data, found)]
    in_turn = (place for places in zip_longest(*kinds) for place in places if place)
    ranks = dict(zip(in_turn, range(selection.max_questions), strict=False))
    rows = [
        ((data, position), row)
        for data in contests
        for position, row in enumerate(findings.store.rows(data.stored))
        if (data, position) in ranks or row.name in selection.ids
    ]
    if unknown := set(selection.ids) - {row.name for _, row in rows}:
        raise ReportError(f"the run has no question with the id {min(unknown)!r}")
    return sorted(rows, key=lambda pair: -1 if pair[1].name in selection.ids else ranks[pair[0]])


def _kinds(data: Data, contests: list[Contest]) -> Iterator[list[Place]]:
    """Rows with a failure, rows on which strategies disagree, and the rest; each shuffled."""
    failed, split, started = np.zeros((3, data.stored.rows), dtype=bool)
    for contest in contests:
        outcomes = np.stack([entry.outcomes for entry in contest.entries])
        failed |= (outcomes == Outcome.FAILED).any(axis=0)
        split |= (outcomes == Outcome.RIGHT).any(axis=0) & (outcomes > Outcome.RIGHT).any(axis=0)
        started |= outcomes.any(axis=0)
    for kind in (failed, split & ~failed, started & ~split & ~failed):
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(kind))
        yield [(data, position) for position in shuffled.tolist()]


def _variants(contest: Contest, entries: list[Entry]) -> Iterator[dict[str, object]]:
    for entry in contest.entries:
        baseline = contest.baseline(entry.variant.max_tokens)
        yield {
            "model": contest.model,
            "name": contest.name(entry),
            "baseline": entries.index(baseline) if baseline else None,
        }


def _question(store: Store, row: StoredRow, position: int, entries: list[Entry]) -> object:
    results = (store.result(entry.variant, row) for entry in entries)
    details = {
        "text": row.question,
        "choices": row.choices,
        "images": row.images,
        "gold": [] if row.gold is None else [row.gold, *row.also_correct],
        "metadata": row.metadata,
        "traces": [_trace(store, row, result) if result else None for result in results],
    }
    return {
        "id": row.name,
        "preview": row.question[:PREVIEW_CHARACTERS],
        "outcomes": "".join(str(entry.outcomes[position]) for entry in entries),
        # Each is packed alone, so that a browser unpacks only the one that it shows.
        "packed": base64.b64encode(
            gzip.compress(json.dumps(details).encode(), 6, mtime=0)
        ).decode(),
    }


def _trace(store: Store, row: StoredRow, result: StoredResult) -> Trace:
    calls = store.calls(result)
    drawn = samples(calls) if result.agreement is not None else []
    groups = sorted(same_answers(drawn), key=len, reverse=True)
    votes = [(str(drawn[group[0]].answer), len(group)) for group in groups]
    # The store keeps no weights, so the samples' count is shown only if it is the vote's.
    is_the_vote = votes and votes[0][1] / sum(map(len, groups)) == result.agreement
    return Trace(
        answer=result.answer,
        confidence=result.confidence,
        votes=votes if is_the_vote else [],
        calls=[{key: getattr(call, key) for key in _CALL_KEYS} for call in calls],
        seconds=result.seconds_alone,
        error=result.error or row.problem,
    )


def _pictures(store: Store, digests: set[str]) -> dict[str, str]:
    return {d: data_url("image/jpeg", jpeg) for d in sorted(digests) if (jpeg := store.image(d))}
