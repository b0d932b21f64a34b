"""Choosing a gate for a target, and judging that choice on rows that it did not see."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tts_graph.evals.report.statistics import Groups, Verdicts

FOLDS = 10

Numbers = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Outcomes:
    """For each row, whether it was answered rightly and for how many tokens."""

    correct: Verdicts
    tokens: NDArray[np.int64]

    def __getitem__(self, rows: Verdicts) -> "Outcomes":
        return Outcomes(self.correct[rows], self.tokens[rows])

    @property
    def accuracy(self) -> float:
        return float(self.correct.mean())

    @property
    def cost(self) -> float:
        return float(self.tokens.mean())


@dataclass(frozen=True, slots=True)
class Evidence:
    """What the direct answer and each scaled strategy did on the same rows."""

    confidence: Numbers
    groups: Groups
    direct: Outcomes
    scaled: Sequence[Outcomes]

    def __getitem__(self, rows: Verdicts) -> "Evidence":
        scaled = [outcomes[rows] for outcomes in self.scaled]
        return Evidence(self.confidence[rows], self.groups[rows], self.direct[rows], scaled)


@dataclass(frozen=True, slots=True)
class Target:
    """The most tokens a question on average, or the least accuracy."""

    kind: Literal["cost", "accuracy"]
    value: float

    def shortfall(self, accuracy: float, cost: float) -> float:
        gap = cost - self.value if self.kind == "cost" else self.value - accuracy
        return max(round(gap, 9), 0)

    def is_met_by(self, outcomes: Outcomes) -> bool:
        return not self.shortfall(outcomes.accuracy, outcomes.cost)

    def rank(self, accuracy: float, cost: float) -> tuple[float, ...]:
        """Least is best: meet the target, or come nearest to it, and then do best otherwise."""
        rest = (-accuracy, cost) if self.kind == "cost" else (cost, -accuracy)
        return self.shortfall(accuracy, cost), *rest


@dataclass(frozen=True, slots=True)
class Gate:
    """Runs the scaled strategy of this index when the confidence is below the threshold."""

    scaled: int
    threshold: float

    def escalates(self, evidence: Evidence) -> Verdicts:
        return evidence.confidence < self.threshold

    def apply(self, evidence: Evidence) -> Outcomes:
        """A row that escalates has paid for its direct answer too."""
        unsure, direct = self.escalates(evidence), evidence.direct
        scaled = evidence.scaled[self.scaled]
        correct = np.where(unsure, scaled.correct, direct.correct)
        return Outcomes(correct, direct.tokens + unsure * scaled.tokens)


def fit(evidence: Evidence, target: Target) -> Gate:
    """The best of every scaled strategy with every threshold that these rows tell apart."""
    levels, level_of = np.unique(evidence.confidence, return_inverse=True)
    direct = evidence.direct

    def means(start: NDArray[np.generic], change: NDArray[np.int64]) -> list[float]:
        """Item i is for escalating the i lowest levels."""
        changes = np.append(0, np.bincount(level_of, weights=change)).cumsum()
        return list(map(float, (changes + int(start.sum())) / len(start)))

    def ranks(scaled: Outcomes) -> list[tuple[float, ...]]:
        accuracies = means(direct.correct, scaled.correct.astype(np.int64) - direct.correct)
        return list(map(target.rank, accuracies, means(direct.tokens, scaled.tokens)))

    _, index, cut = min(
        (rank, index, cut)
        for index, scaled in enumerate(evidence.scaled)
        for cut, rank in enumerate(ranks(scaled))
    )
    return Gate(index, _threshold(levels.tolist(), cut))


def cross_validate(evidence: Evidence, target: Target) -> tuple[Outcomes, Verdicts]:
    """Each row under a gate fitted without the fold of its group, and whether it escalated."""
    _, group_of = np.unique(evidence.groups, return_inverse=True)
    folds = np.random.default_rng(0).permutation(group_of.max() + 1)[group_of] % FOLDS
    outcomes = Outcomes(evidence.direct.correct.copy(), evidence.direct.tokens.copy())
    escalated = np.zeros_like(outcomes.correct)
    for fold in np.unique(folds):
        held_out = folds == fold
        gate, unseen = fit(evidence[~held_out], target), evidence[held_out]
        gated = gate.apply(unseen)
        outcomes.correct[held_out], outcomes.tokens[held_out] = gated.correct, gated.tokens
        escalated[held_out] = gate.escalates(unseen)
    return outcomes, escalated


def _threshold(levels: Sequence[float], cut: int) -> float:
    """A short decimal near the middle of the gap above the `cut` lowest levels."""
    if cut == 0:
        return 0.0
    if cut == len(levels):
        return 1.01
    below, above = levels[cut - 1], levels[cut]
    middles = (round((below + above) / 2, digits) for digits in range(2, 18))
    return next(itertools.chain((one for one in middles if below < one < above), [above]))
