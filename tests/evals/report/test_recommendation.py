import numpy as np
import pytest

from tests.evals.report.runs import contest
from tts_graph.evals.report.entries import Outcome
from tts_graph.evals.report.recommendation import recommend


def right_on(start, stop, rows=1000):
    return [start <= row < stop for row in range(rows)]


def test_the_cheapest_that_keeps_up_with_the_best_is_chosen():
    advice = recommend(
        contest(
            baseline=(100, right_on(0, 500)),
            vote=(4000, right_on(20, 725)),
            cot=(400, right_on(0, 700)),
        )
    )
    assert advice.headline == "Use cot"
    assert "vote scored highest, 70.5% for 4,000 tokens" in advice.reasons[0]


def test_the_best_is_chosen_when_all_that_is_cheaper_is_worse():
    advice = recommend(contest(baseline=(1, right_on(0, 500)), cot=(9, right_on(0, 700))))
    assert advice.headline == "Use cot"


@pytest.mark.parametrize("cot", [right_on(0, 10, 20), right_on(0, 14, 20), right_on(0, 9, 20)])
def test_few_rows_never_pass_for_no_difference(cot):
    advice = recommend(contest(baseline=(1, right_on(0, 10, 20)), cot=(9, cot)))
    assert (advice.status, advice.choice) == ("too_few_rows", None)
    assert "baseline could still trail cot" in advice.reasons[1]


def test_strategies_that_agree_need_few_more_rows():
    advice = recommend(contest(baseline=(1, [True] * 6), cot=(9, [True] * 6)))
    assert advice.reasons[1].endswith("may take about 79 rows.")
    assert recommend(contest(baseline=(1, [True] * 79), cot=(9, [True] * 79))).status == "use"


def test_a_large_lead_needs_few_more_rows():
    advice = recommend(contest(baseline=(1, right_on(0, 4, 20)), cot=(9, right_on(2, 12, 20))))
    assert advice.reasons[1].endswith("may take about 170 rows.")


def test_many_rows_can_show_no_difference_unless_the_margin_is_tight():
    tied = contest(baseline=(1, right_on(0, 500)), cot=(9, right_on(40, 540)))
    assert recommend(tied).headline == "Use baseline"
    assert recommend(tied, margin=0.01).status == "too_few_rows"


def test_few_rows_can_show_a_large_difference():
    advice = recommend(contest(baseline=(1, right_on(0, 2, 20)), cot=(9, right_on(0, 18, 20))))
    assert advice.headline == "Use cot"


@pytest.mark.parametrize("rows", [20, 200, 1000])
def test_a_strategy_worse_by_more_than_the_margin_is_seldom_recommended(rows):
    random, mistakes = np.random.default_rng(rows), 0
    for _ in range(200):
        cheap, good = (random.random(rows) < chance for chance in (0.6, 0.655))
        advice = recommend(contest(cheap=(1, cheap), good=(9, good)))
        mistakes += advice.headline == "Use cheap"
    assert mistakes <= 10


def test_gains_are_corrected_for_their_number():
    base, better = (1, right_on(0, 10, 40)), (2, right_on(0, 16, 40))
    (alone,) = contest(baseline=base, cot=better).gains.values()
    among_two = next(iter(contest(baseline=base, cot=better, other=base).gains.values()))
    assert (alone.p, among_two.p) == pytest.approx((1 / 32, 1 / 16))
    assert alone.is_measurable and not among_two.is_measurable


def test_an_unfinished_strategy_is_named_and_not_chosen():
    lucky = (1, [True] * 50 + [Outcome.NOT_RUN] * 950)
    base, cot = (2, right_on(0, 500)), (9, right_on(0, 700))
    advice = recommend(contest(baseline=base, cot=cot, lucky=lucky))
    assert advice.headline == "Use cot, for now"
    assert "lucky" in advice.reasons[-1]
    assert recommend(contest(baseline=base, lucky=lucky)).status == "none"


def test_failures_count_as_wrong_and_make_the_advice_provisional():
    failing = (9, [True] * 300 + [Outcome.FAILED] * 700)
    advice = recommend(contest(baseline=(1, right_on(0, 500)), cot=failing))
    assert advice.headline == "Use baseline, for now"
    assert "Failed calls count against cot" in advice.reasons[-1]
