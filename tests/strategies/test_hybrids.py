"""The rule of each hybrid. `adaptive_consistency` has a file of its own."""

import math
import re
from collections import Counter

import pytest

import tts_graph
from tests.graph_runtime.helpers import picture, prompt_of, prompts
from tts_graph import ScriptedModel
from tts_graph.backends.base import Completion
from tts_graph.backends.images import load_image
from tts_graph.dsl.catalog import bundled_strategies

HYBRIDS = [name for name, path in bundled_strategies().items() if path.parent.name == "hybrids"]
TASK = {"question": "How many?", "choices": ["six", "eight", "ten"], "images": [picture()]}
NO_ANSWER = [""] * 2  # a chain and its second round


def run(name, model, task=TASK, **params):
    return tts_graph.load(name, model=model, **params).invoke(task)


def chains(answers):
    return [f"Chain {i}. <answer>{answer}</answer>" for i, answer in enumerate(answers)]


def written(text, *, probability=1.0, confidences=(1.0,)):
    """A reply whose first token is all of its text."""
    count = len(confidences)
    logprobs = (math.log(probability),) * count
    return Completion(text, False, 1, count, (len(text),) * count, logprobs, tuple(confidences))


def believing(*beliefs):
    def score(request, option):
        belief = beliefs[int(re.search(r"Chain (\d)", prompt_of(request))[1])]
        return belief if option == "True" else 1 - belief

    return score


def requests_of(name, **params):
    model = ScriptedModel("<answer>A</answer>")
    run(name, model, **params)
    return model.requests


@pytest.mark.parametrize("name", HYBRIDS)
@pytest.mark.parametrize(
    ("task", "answer"),
    [
        (TASK, "B"),
        ({**TASK, "kind": "multi_choice"}, "A, C"),
        ({"question": "Is it red?", "kind": "yes_no", "images": [picture()] * 2}, "no"),
        ({"question": "What is {{ 1 - 1 }}?"}, "0"),
    ],
)
def test_every_kind_of_question_is_answered(name, task, answer):
    result = run(name, ScriptedModel(f"So. <answer>{answer}</answer>"), task)
    assert result["answer"] == answer
    assert result["confidence"] > 0


@pytest.mark.parametrize("name", HYBRIDS)
def test_long_chains_without_an_answer_stay_within_the_limits(name):
    ramble = written("Hmm, well. " * 400, confidences=[1.0] * 1024)
    model = ScriptedModel(lambda request: ramble if len(request.messages) == 1 else "")
    result = run(name, model)
    assert result["answer"] is None
    assert "Hmm, well." in result["text"]


@pytest.mark.parametrize(
    "name",
    [
        "best_of_n",
        "confidence_filter",
        "confidence_vote",
        "recursive_aggregate",
        "universal_consistency",
    ],
)
def test_the_chains_are_those_of_self_consistency(name):
    assert requests_of(name, n=5)[:5] == requests_of("self_consistency", n=5)


@pytest.mark.parametrize(("softness", "answer"), [(0.2, "B"), (100, "A")])
def test_confidence_vote_weighs_by_a_softmax_of_belief(softness, answer):
    model = ScriptedModel(chains("ABA"), scores=believing(0.3, 0.9, 0.4))
    result = run("confidence_vote", model, n=3, softness=softness)
    assert result["answer"] == answer
    if softness == 0.2:
        assert result["votes"] == pytest.approx({"B": 0.8835, "A": 0.1165}, abs=1e-4)


def test_confidence_filter_keeps_the_best_lowest_windows_and_votes_by_them():
    confidences = [[9, 9, 1, 1, 9, 9], [9, 1, 9, 9], [2, 2, 2], [9, 9, 0, 0], [4], [3, 3]]
    script = [
        written(chain, confidences=numbers)
        for chain, numbers in zip(chains("ABAACC"), confidences, strict=True)
    ]
    result = run("confidence_filter", ScriptedModel(script), n=6, window=2)
    assert result["votes"] == {"C": 7, "B": 5}
    assert run("confidence_filter", ScriptedModel(script), n=6, window=2, share=0)["answer"] == "B"


def test_universal_consistency_returns_the_chain_that_the_model_picks():
    script = ["", *chains("ABC"), ""]
    model = ScriptedModel(script, scores=lambda request, option: 0.8 if option == "2" else 0.1)
    result = run("universal_consistency", model, n=4)
    assert result["text"] == chains("ABC")[1]
    shown = re.findall(r"Solution (\d): Chain (\d)", prompts(model)[-1])
    assert shown == [("1", "0"), ("2", "1"), ("3", "2")]


def test_recursive_aggregate_merges_four_of_the_round_before():
    numbers = iter(range(1000))
    model = ScriptedModel(
        lambda request: f"#{(i := next(numbers))} <answer>{'B' if i > 160 else 'A'}</answer>"
    )
    result = run("recursive_aggregate", model)
    assert len(model.requests) == 16 * 11
    parents = [frozenset(map(int, re.findall(r"#(\d+)", prompt))) for prompt in prompts(model)]
    for child in range(16, 176):
        assert Counter(parent // 16 for parent in parents[child]) == {child // 16 - 1: 4}
    assert len(set(parents)) > 150
    assert result["votes"] == {"B": 15, "A": 1}


def test_recursive_aggregate_draws_no_more_parents_than_there_are():
    merger = prompt_of(requests_of("recursive_aggregate", n=2, rounds=1)[-1])
    assert re.findall(r"Solution (\d):", merger) == ["1", "2"]


def test_best_of_n_takes_the_judges_favourite_over_the_majority():
    model = ScriptedModel(["", *chains("AAB"), ""])
    judge = ScriptedModel([], scores=believing(0.6, 0.7, 0.8))
    result = run("best_of_n", model, n=4, roles={"judge": judge})
    assert result["text"] == chains("AAB")[2]
    assert [request.images for request in judge.requests] == [(load_image(picture()),)] * 3


def test_the_verifier_sees_an_answer_that_came_in_the_second_round():
    model = ScriptedModel(["Let me count.", "C"])
    assert run("best_of_n", model, n=1)["answer"] == "C"
    assert "Proposed answer: C\n" in prompts(model)[-1]


def test_budget_forcing_continues_one_turn_without_its_answers():
    script = ["Six. <answer>A</answer>", ", no. <answer>B</answer>", ", ten. <answer>C</answer>"]
    model = ScriptedModel(script)
    result = run("budget_forcing", model)
    prefills = [request.prefill for request in model.requests]
    assert prefills == ["", "Six.\n\nWait", "Six.\n\nWait, no.\n\nWait"]
    assert len(set(prompts(model))) == 1
    assert result["text"] == "Six.\n\nWait, no.\n\nWait, ten. <answer>C</answer>"


def test_budget_forcing_asks_again_when_the_continuation_states_no_answer():
    model = ScriptedModel(["<answer>A</answer> No: <answer>B</answer>", ", hmm.", "C"])
    result = run("budget_forcing", model, k=1)
    assert model.requests[1].prefill == "Wait"
    assert (result["answer"], result["confidence"]) == ("C", pytest.approx(0.9))


@pytest.mark.parametrize("finished", [0, 1])
def test_budget_forcing_ends_when_the_budget_cuts_a_chain_off(finished):
    model = ScriptedModel([*chains("A" * finished), "on and on and on and on", "B"])
    assert run("budget_forcing", model, k=5, max_tokens=4)["answer"] == "B"
    assert len(model.requests) == finished + 2


@pytest.mark.parametrize("corner", [(0, 0), (20, 0), (0, 10), (20, 10)])
@pytest.mark.parametrize("others", [0, 2])
def test_zoom_answers_from_the_images_and_the_best_quadrant(corner, others):
    marked, mark = picture(), picture("blue", (20, 10))
    marked.paste(mark, corner)
    images = [picture("green")] * others + [marked]

    def score(request, option):
        is_marked = request.images == (load_image(mark),)
        return 0.4 if is_marked == (option == "Yes") else 0.1

    model = ScriptedModel("B", scores=score)
    assert run("zoom", model, {**TASK, "images": images})["answer"] == "B"
    assert len(model.requests) == 4 * len(images) + 1
    assert model.requests[-1].images == tuple(map(load_image, [*images, mark]))
    assert f"part of image {len(images)}." in prompts(model)[-1]


def test_zoom_without_an_image_is_the_baseline():
    task = {"question": "How many?"}
    assert requests_of("zoom", task=task) == requests_of("baseline", task=task)


@pytest.mark.parametrize(
    ("script", "answer"),
    [
        (chains(["1", "1"]), "1"),
        (chains(["2", "0.5", "1/2"]), "1/2"),
        (chains(["1", "2", "1", "2"]), "2"),
        (NO_ANSWER * 2 + chains(["3", "3"]), "3"),
    ],
)
def test_refine_until_stable_stops_at_a_repeated_answer_or_after_k(script, answer):
    model = ScriptedModel(script)
    assert run("refine_until_stable", model, {"question": "How many?"})["answer"] == answer
    assert len(model.requests) == len(script)


def test_scene_vote_gives_one_scene_graph_to_every_chain():
    model = ScriptedModel(['{"cups": 8}', *chains("ABB")])
    result = run("scene_vote", model, n=3)
    assert result["votes"] == {"B": 2, "A": 1}
    cot = prompt_of(requests_of("cot")[0])
    assert prompts(model)[1:] == [f'Scene graph: {{"cups": 8}}\n{cot}'] * 3
    assert [request.temperature for request in model.requests] == [0, 0.8, 0.8, 0.8]


SURE, UNSURE = written("A", probability=0.95), written("A", probability=0.85)


@pytest.mark.parametrize(
    ("script", "answer"),
    [
        ([SURE], "A"),
        ([UNSURE, written("<answer>A</answer>")], "A"),
        ([UNSURE, written("<answer>A</answer>", probability=0.6), *chains("CCCC")], "C"),
        ([UNSURE, written("<answer>B</answer>"), *chains("CCCC")], "C"),
        ([UNSURE, written("<answer>B</answer>"), *NO_ANSWER * 10], "B"),
        ([UNSURE, *NO_ANSWER * 11], "A"),
    ],
)
def test_auto_escalates_only_when_unsure(script, answer):
    model = ScriptedModel(script)
    assert run("auto", model)["answer"] == answer
    assert len(model.requests) == len(script)
