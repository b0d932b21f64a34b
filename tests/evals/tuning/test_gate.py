import numpy as np
import pytest

from tts_graph.evals.tuning.gate import Evidence, Gate, Outcomes, Target, cross_validate, fit


def noise(seed, rows=60, strategies=3):
    """Every strategy is right half the time, whatever the confidence."""
    rng = np.random.default_rng(seed)
    direct, *scaled = (
        Outcomes(rng.random(rows) < 0.5, rng.integers(5, 50, rows)) for _ in range(1 + strategies)
    )
    return Evidence(rng.random(rows).round(1), np.arange(rows), direct, scaled)


@pytest.mark.parametrize("seed", range(10))
def test_the_fit_is_the_best_gate_that_meets_the_target(seed):
    evidence = noise(seed)
    every = [Gate(i, t / 10).apply(evidence) for i in range(3) for t in range(12)]
    most, least = 1.5 * evidence.direct.cost, evidence.direct.accuracy + 0.01

    best = fit(evidence, Target("cost", most)).apply(evidence)
    assert best.cost <= most
    assert best.accuracy == max(one.accuracy for one in every if one.cost <= most)

    least = min(least, max(one.accuracy for one in every))
    best = fit(evidence, Target("accuracy", least)).apply(evidence)
    assert best.accuracy >= least
    assert best.cost == min(one.cost for one in every if one.accuracy >= least)


def test_cross_validation_finds_no_gain_in_noise_where_the_fit_does():
    target = Target("cost", 1000)
    runs = [noise(seed) for seed in range(100)]
    assert np.mean([fit(run, target).apply(run).accuracy for run in runs]) > 0.57
    assert np.mean([cross_validate(run, target)[0].accuracy for run in runs]) < 0.525


@pytest.mark.parametrize(("groups", "fixed"), [(np.arange(100) // 5, 0), (np.arange(100), 5)])
def test_a_group_cannot_teach_the_gate_about_itself(groups, fixed):
    unsure, tokens = np.arange(100) < 5, np.ones(100, dtype=int)
    scaled = [Outcomes(unsure, tokens)]
    evidence = Evidence(np.where(unsure, 0.1, 0.9), groups, Outcomes(~unsure, tokens), scaled)
    outcomes, escalated = cross_validate(evidence, Target("cost", 2))
    assert (outcomes.correct.sum(), escalated.sum()) == (95 + fixed, fixed)


@pytest.mark.parametrize(
    ("confidences", "threshold"),
    [((0.31, 0.69), 0.5), ((0.99991, 0.99999), 0.99995), ((np.nextafter(1, 0), 1), 1)],
)
def test_the_threshold_is_a_short_number_that_parts_the_rows(confidences, threshold):
    unsure, tokens = np.array([True, False]), np.ones(2, dtype=int)
    direct, scaled = Outcomes(~unsure, tokens), Outcomes(unsure, tokens)
    evidence = Evidence(np.array(confidences), np.arange(2), direct, [scaled])
    assert fit(evidence, Target("accuracy", 1)).threshold == threshold
