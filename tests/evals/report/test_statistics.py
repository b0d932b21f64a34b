import itertools

import numpy as np
import pytest
from scipy import stats

from tts_graph.evals.report.statistics import accuracy, difference, holm, rows_to_resolve


def verdicts(*runs):
    return np.concatenate([np.full(count, value, dtype=bool) for value, count in runs])


@pytest.mark.parametrize(("right", "rows"), [(18, 36), (0, 7), (7, 7), (1, 1), (977, 1500)])
def test_ungrouped_rows_get_the_exact_binomial_interval(right, rows):
    found = accuracy(verdicts((1, right), (0, rows - right)), np.arange(rows))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(right, rows).proportion_ci())


def test_copies_of_a_row_add_no_evidence():
    once, groups = verdicts((1, 30), (0, 10)), np.arange(40)
    other = verdicts((0, 3), (1, 15), (0, 22))
    copies = [np.repeat(array, 5) for array in (once, other, groups)]
    assert accuracy(copies[0], copies[2]).low == pytest.approx(accuracy(once, groups).low)
    alone, copied = difference(once, other, groups), difference(*copies)
    assert (copied.p, copied.low, copied.high) == pytest.approx((alone.p, alone.low, alone.high))


@pytest.mark.parametrize(("fixed", "broke"), [(9, 2), (0, 6), (4, 4), (310, 260)])
def test_ungrouped_rows_get_mcnemars_exact_test(fixed, broke):
    new, old = verdicts((1, fixed), (0, broke), (1, 20)), verdicts((0, fixed), (1, broke + 20))
    found = difference(new, old, np.arange(len(new)))
    assert (found.fixed, found.broke) == (fixed, broke)
    assert found.p == pytest.approx(stats.binomtest(fixed, fixed + broke).pvalue)


def test_ungrouped_rows_get_bonett_and_prices_interval():
    new, old = verdicts((1, 9), (0, 2), (1, 29)), verdicts((0, 9), (1, 31))
    fixed, broke = 10 / 42, 3 / 42
    error = np.sqrt((fixed + broke - (fixed - broke) ** 2) / 42)
    found = difference(new, old, np.arange(40))
    assert (found.low, found.high) == pytest.approx(
        stats.t.interval(0.95, 40, fixed - broke, error)
    )


@pytest.mark.parametrize(("disagree", "size"), [(0.04, 1), (0.3, 1), (0.1, 3)])
def test_the_rows_asked_for_show_a_tie_usually_but_not_always(disagree, size):
    random = np.random.default_rng(0)

    def tied(rows):
        draws = np.repeat(random.random(rows // size), size)
        return draws < disagree / 2, draws > 1 - disagree / 2, np.arange(len(draws)) // size

    needed = int(np.median([rows_to_resolve(*tied(60), 0.05) for _ in range(50)]))
    assert 0.72 < np.mean([difference(*tied(needed)).high <= 0.05 for _ in range(200)]) < 0.97


def test_grouped_rows_match_trying_every_swap():
    random = np.random.default_rng(1)
    groups = random.integers(0, 9, 50)
    new, old = random.random(50) < 0.7, random.random(50) < 0.45
    sums = np.bincount(groups, weights=new.astype(int) - old)
    swaps = np.array(list(itertools.product((1, -1), repeat=len(sums))))
    expected = (abs(swaps @ sums) >= abs(sums.sum())).mean()
    assert difference(new, old, groups).p == pytest.approx(expected)


def test_agreeing_on_a_few_rows_does_not_prove_equality():
    same = verdicts((1, 3), (0, 2))
    found = difference(same, same, np.arange(5))
    assert (found.value, found.p) == (0, 1)
    assert found.low < -0.3 and found.high > 0.3


@pytest.mark.parametrize("groups", [8, 60])
def test_intervals_cover_the_truth_when_rows_of_a_group_go_together(groups):
    random, trials = np.random.default_rng(0), 400
    covered = np.zeros(3)
    for _ in range(trials):
        members = np.repeat(np.arange(groups), random.integers(2, 9, groups))
        new = random.random(len(members)) < random.beta(0.7, 0.3, groups)[members]
        old = random.random(len(members)) < random.beta(0.5, 0.5, groups)[members]
        grouped, naive = accuracy(new, members), accuracy(new, np.arange(len(new)))
        gap = difference(new, old, members)
        covered += [e.low <= x <= e.high for e, x in ((grouped, 0.7), (gap, 0.2), (naive, 0.7))]
    assert min(covered[:2]) / trials > 0.925
    assert covered[2] / trials < 0.85


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.9]) == [1, 1]
    assert holm([]) == []
