import itertools
import math
import random

import PIL.Image
import pytest

import tts_graph
from tests.dsl.runnable import RUNNABLE
from tts_graph.dsl import foresight
from tts_graph.dsl.calls import Calls
from tts_graph.dsl.cost import count_calls
from tts_graph.dsl.loader import load_strategy

INF = math.inf
GLANCE = "g: {type: baseline}"
UNSURE = "when: '{{ g.confidence < 0.9 }}'"
REFINE = "type: refine, start: x, solution: '{{ previous }}'"


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("a: {type: sample, prompt: x, n: 3, expect: text}", (3, 3, 3)),
        ("a: {type: choose, prompt: x, options: [a, b]}", (1, 1, 1)),
        ("a: {type: self_refine, k: '{{ k + 1 }}'}", (4, 4, 8)),
        ("a: {type: cot, when: '{{ k > 5 }}'}", (0, 0, 0)),
        (f"{GLANCE}, a: {{type: cot, {UNSURE}}}", (1, 2, 3)),
        (f"{GLANCE}, a: {{type: cot, when: '{{{{ g.answer is none }}}}'}}", (1, 2, 3)),
        (
            f"{GLANCE}, a: {{type: cot, {UNSURE}}}, b: {{type: cot, when: '{{{{ not a }}}}'}}",
            (2, 2, 3),
        ),
        (f"a: {{{REFINE}, repeat: 0}}", (0, 0, 0)),
        (f"a: {{{REFINE}, repeat: 5, until: '{{{{ current.answer == 1 }}}}'}}", (1, 5, 10)),
        (f"a: {{{REFINE}, repeat: 5, until: '{{{{ history | length == 2 }}}}'}}", (2, 2, 4)),
        ("a: {type: cot, repeat: 9, until: '{{ history | lead >= 3 }}'}", (3, 9, 18)),
        ("a: {type: cot, repeat: 3, for_each: '{{ range(history | length) }}'}", (3, 3, 6)),
        (
            "a: {type: cot, for_each: [1, 2]}, b: {type: cot, for_each: '{{ a | draw(1) }}'}",
            (3, 3, 6),
        ),
        (
            "a: {type: cot, for_each: [1, 2]}, "
            "b: {type: cot, for_each: \"{{ a | selectattr('answer') }}\"}",
            (2, 4, 8),
        ),
        ("a: {type: cot, for_each: '{{ choices }}'}", (0, INF, INF)),
        ("a: {type: value, for_each: '{{ choices }}', of: 1}", (0, 0, 0)),
        ("a: {type: cot, repeat: '{{ [1, 2] | draw(1) | first }}'}", (0, INF, INF)),
        (f"{GLANCE}, a: {{type: sample, prompt: x, n: '{{{{ g.text | int }}}}'}}", (1, INF, INF)),
    ],
)
def test_counts(load, nodes, expected):
    strategy = load(f"params: {{k: 2}}\nnodes: {{{nodes}}}\noutput: 1")
    assert count_calls(strategy).total == Calls(*expected)


def test_too_many_paths_give_an_open_range(load, monkeypatch):
    monkeypatch.setattr(foresight, "MAX_WORK", 100_000)
    strategy = load("nodes: {a: {type: self_consistency, n: 9999, repeat: 9999}}\noutput: 1")
    assert count_calls(strategy).total.most == INF


def calls_made(name, params, reply, probability):
    model = tts_graph.ScriptedModel(lambda request: reply(), probability=probability)
    task = {"question": "Which?", "choices": list("wxyz"), "images": [PIL.Image.new("RGB", (8, 8))]}
    calls = tts_graph.load(name, model=model, **params).invoke(task)["calls"]
    return sum(not call["second_round"] for call in calls), len(calls)


@pytest.mark.parametrize("name", RUNNABLE)
def test_real_runs_reach_both_ends_of_the_range_and_stay_inside(name):
    chance, letters = random.Random(0), itertools.cycle("ABCD")
    models = [
        (lambda: "<answer>A</answer>", 1.0),
        (lambda: f"<answer>{next(letters)}</answer>", 0.1),
        (lambda: f"The answer is {next(letters)}.", 0.1),
        (lambda: "Hmm.", 0.1),
        (lambda: "Hmm " * 1025, 0.1),
        (lambda: chance.choice(["<answer>A</answer>", "<answer>B</answer>", "A", "Hmm."]), 0.5),
    ]
    params = {"rounds": 2} if name == "recursive_aggregate" else {}  # for speed
    made = [calls_made(name, params, *model) for model in models]
    first_rounds, totals = zip(*made, strict=True)
    observed = Calls(min(first_rounds), max(first_rounds), max(totals))
    assert count_calls(load_strategy(name), params).total == observed
