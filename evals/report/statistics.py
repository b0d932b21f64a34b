"""Intervals and a paired test. Rows that share a group number are not taken to be independent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

ALPHA = 0.05
POWER = 0.8

Verdicts = NDArray[np.bool_]
Groups = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Estimate:
    """A fraction, or a difference of two, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Difference(Estimate):
    """One strategy's accuracy minus another's, on the same rows."""

    rows: int
    fixed: int
    broke: int
    p: float

    @property
    def is_measurable(self) -> bool:
        return self.p < ALPHA


def accuracy(correct: Verdicts, groups: Groups) -> Estimate:
    """Clopper and Pearson's interval, on Korn and Graubard's effective number of rows."""
    value = float(correct.mean())
    rows = _effective_rows(*_by_group(correct, groups))
    right, wrong = rows * value, rows * (1 - value)
    low = stats.beta.ppf(ALPHA / 2, right, wrong + 1) if right else 0
    high = stats.beta.ppf(1 - ALPHA / 2, right + 1, wrong) if wrong else 1
    return Estimate(value, float(low), float(high))


def difference(correct: Verdicts, reference: Verdicts, groups: Groups) -> Difference:
    changes = correct.astype(int) - reference
    sums, sizes = _by_group(changes, groups)
    value = float(changes.mean())
    # One group fixed and one broken are added, after Bonett and Price. Without them, two
    # strategies that agree on five rows would be known to be exactly equal.
    size = sizes.mean()
    centre, variance = _ratio(np.append(sums, [size, -size]), np.append(sizes, [size, size]))
    reach = float(stats.t.ppf(1 - ALPHA / 2, len(sizes)) * np.sqrt(variance))
    return Difference(
        value=value,
        low=max(centre - reach, -1),
        high=min(centre + reach, 1),
        rows=len(changes),
        fixed=int((changes > 0).sum()),
        broke=int((changes < 0).sum()),
        p=_sign_flip_p(sums),
    )


def rows_to_resolve(correct: Verdicts, reference: Verdicts, groups: Groups, gap: float) -> float:
    """How many rows like these `difference` needs, with POWER, to tell `gap` from none."""
    sums, sizes = _by_group(correct.astype(int) - reference, groups)
    z = stats.norm.ppf(1 - ALPHA / 2) + stats.norm.ppf(POWER)
    for_disagreement = len(correct) * _ratio(sums, sizes)[1] * (z / gap) ** 2
    # The two added groups count for less as rows are added, so they are not scaled up with them.
    for_added_groups = np.sqrt(2) * sizes.mean() * z / gap
    return float(for_disagreement + for_added_groups)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them is at most ALPHA."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        highest = max(highest, p_values[index] * (len(p_values) - rank))
        adjusted[index] = min(highest, 1.0)
    return adjusted


def _by_group(values: NDArray[np.generic], groups: Groups) -> tuple[NDArray[np.float64], Groups]:
    sizes = np.bincount(groups)
    sums = np.bincount(groups, weights=values.astype(float))
    return sums[sizes > 0].astype(float), sizes[sizes > 0]


def _ratio(sums: NDArray[np.float64], sizes: Groups) -> tuple[float, float]:
    """The mean over rows, and its variance when groups are what was drawn."""
    mean = sums.sum() / sizes.sum()
    return float(mean), float(((sums - mean * sizes) ** 2).sum() / sizes.sum() ** 2)


def _effective_rows(sums: NDArray[np.float64], sizes: Groups) -> float:
    rows, groups = int(sizes.sum()), len(sizes)
    mean, variance = _ratio(sums, sizes)
    if groups == rows or variance < 1e-15:
        return groups
    few_groups = stats.t.ppf(1 - ALPHA / 2, rows - 1) / stats.t.ppf(1 - ALPHA / 2, groups - 1)
    effective = min(mean * (1 - mean) / variance, rows) * few_groups**2
    # However alike its rows are, each group is worth one.
    return float(max(effective, rows**2 / (sizes**2).sum()))


def _sign_flip_p(sums: NDArray[np.float64]) -> float:
    """The exact two-sided test that swaps the strategies group by group.

    With one row a group, this is McNemar's exact test.
    """
    steps = np.abs(sums[sums != 0]).astype(int)
    chances = np.ones(1)  # of each total of the steps that fall on the positive side
    for step, count in zip(*np.unique(steps, return_counts=True), strict=True):
        part = np.zeros(step * count + 1)
        part[::step] = stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chances = np.convolve(chances, part)
    smaller_side = int(min(sums[sums > 0].sum(), -sums[sums < 0].sum()))
    return min(2 * float(chances[: smaller_side + 1].sum()), 1.0)
