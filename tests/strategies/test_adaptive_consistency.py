"""`adaptive_consistency` against `self_consistency`, on the same draws."""

import random
from collections import Counter

import pytest

import tts_graph
from tts_graph import ScriptedModel

TASK = {"question": "Which?", "choices": ["one", "two", "three", "four"]}
TASKS = [{**TASK, "question": f"Question {number}?"} for number in range(300)]


def waves(result):
    return list(Counter(call["path"].partition("[")[0] for call in result["calls"]).values())


@pytest.mark.parametrize(
    ("answers", "params", "sizes"),
    [
        ("AAAA", {}, [4]),
        ("ABAAAAA", {}, [4, 3]),
        ("ABABAAAA", {}, [4, 4]),  # 6-2 with two left cannot be caught
        ("ABABAAAAAA", {"n": 40}, [4, 6]),  # 8-2
        ("ABABABABAB", {}, [4, 4, 2]),
        ("AA", {"n": 3}, [2]),
        ("A", {"n": 1}, [1]),
        ("AAAAAA", {"sure": 0.99, "n": 40}, [6]),
    ],
)
def test_each_wave_is_the_fewest_chains_that_could_settle_the_vote(answers, params, sizes):
    model = ScriptedModel(f"<answer>{answer}</answer>" for answer in answers)
    result = tts_graph.load("adaptive_consistency", model=model, **params).invoke(TASK)
    assert waves(result) == sizes
    assert result["answer"] == "A"


def answer_of(seed, probability):
    """A with this probability, and otherwise any of the other options."""
    weights = [probability, *[(1 - probability) / 3] * 3]
    return random.Random(seed).choices("ABCD", weights)[0]


def simulate(name, probability):
    model = ScriptedModel(
        lambda request: f"<answer>{answer_of(request.seed, probability)}</answer>", record=False
    )
    return tts_graph.load(name, model=model).batch(TASKS)


def seeds(result):
    return [call["seed"] for call in result["calls"]]


def majority(draws, probability):
    return Counter(answer_of(seed, probability) for seed in draws).most_common(1)[0][0]


@pytest.fixture(scope="module")
def full_draws():
    """Seeds do not depend on the replies, so one run of the full vote serves every probability."""
    results = simulate("self_consistency", 0.5)
    assert all(result["answer"] == majority(seeds(result), 0.5) for result in results)
    return [seeds(result) for result in results]


@pytest.mark.parametrize(
    ("probability", "most_used"), [(0.5, 0.9), (0.65, 0.8), (0.8, 0.65), (0.95, 0.48), (1, 0.4)]
)
def test_fewer_of_the_same_draws_give_the_full_votes_answer(full_draws, probability, most_used):
    used = same = 0
    for result, draws in zip(
        simulate("adaptive_consistency", probability), full_draws, strict=True
    ):
        assert seeds(result) == draws[: len(result["calls"])]
        used += len(result["calls"]) / len(draws)
        same += result["answer"] == majority(draws, probability)
    print(f"{used / len(TASKS):.1%} of the chains, {same / len(TASKS):.1%} the same answer")
    assert round(used / len(TASKS), 6) <= most_used
    assert same / len(TASKS) >= 0.99
