"""Reads what a gate's contenders did on the rows that they share."""

import logging
from collections.abc import Sequence

import numpy as np

from tts_graph.evals.report.entries import read_data
from tts_graph.evals.report.wording import count
from tts_graph.evals.store import Store
from tts_graph.evals.tuning.contenders import Contender, TuningError
from tts_graph.evals.tuning.gate import Evidence, Outcomes

logger = logging.getLogger(__name__)


def read_evidence(store: Store, direct: Contender, scaled: Sequence[Contender]) -> Evidence:
    """The data sets are pooled."""
    group_of = _groups(store, direct)
    tables = [contender.answers(store) for contender in (direct, *scaled)]
    rows = [row for row in group_of if all(row in table for table in tables)]
    if left_out := len(group_of) - len(rows):
        logger.warning(
            "Left out %s. A gate is fitted to rows that have a gold answer and that every "
            "strategy has run on without failing.",
            count(left_out, "row"),
        )
    confidences = [tables[0][row][2] for row in rows]
    if None in confidences:
        raise TuningError(
            f"the answers of {direct.label} have no confidence to gate on; that needs a backend "
            "that gives log-probabilities, and a strategy whose output is a reply"
        )
    first, *rest = (
        Outcomes(
            np.array([table[row][0] for row in rows], dtype=np.bool_),
            np.array([table[row][1] for row in rows], dtype=np.int64),
        )
        for table in tables
    )
    groups = np.array([group_of[row] for row in rows], dtype=np.intp)
    return Evidence(np.array(confidences, dtype=np.float64), groups, first, rest)


def _groups(store: Store, contender: Contender) -> dict[int, int]:
    """Each row's group, numbered across data sets. A row that is in two of them counts once."""
    group_of: dict[int, int] = {}
    first = 0
    for variant in contender.variants:
        data = read_data(store, variant.dataset)
        for row, position in data.positions.items():
            group_of.setdefault(row, first + int(data.groups[position]))
        first += len(data.groups)
    return group_of
