import asyncio
import random

import pytest

import tts_graph
from tests.graph_runtime.helpers import ANSWER, echo, picture
from tts_graph import ScriptedModel

HOT = "temperature: 0.8, top_p: 0.95"
PROMPT = r'prompt: "{{ question }}\nThink step by step.\n{{ answer_format }}"'


class Jittery(ScriptedModel):
    async def generate(self, request, on_text=None):
        await asyncio.sleep(random.random() / 500)
        return await super().generate(request, on_text)


def seeds(strategy, task=None, **options):
    result = tts_graph.load(strategy, Jittery(ANSWER), **options).invoke(
        {"question": "Q?", **(task or {})}
    )
    return [call["seed"] for call in result["calls"] if call["temperature"]]


def file_of(*nodes):
    return f'nodes: {{{", ".join(nodes)}}}\noutput: "{{{{ a }}}}"'


def test_self_aggregate_draws_the_first_chains_of_self_consistency():
    assert seeds("self_aggregate") == seeds("self_consistency")[:4]


@pytest.mark.parametrize(
    "nodes",
    [
        [f"a: {{type: sample, n: 6, {PROMPT}, {HOT}}}"],
        [f"a: {{type: sample, n: 2, repeat: 3, {PROMPT}, {HOT}}}"],
        [f'a: {{type: sample, n: "{{{{ 2 if history else 4 }}}}", repeat: 2, {PROMPT}, {HOT}}}'],
        [f"a: {{type: cot, for_each: [1, 2, 3], repeat: 2, {HOT}}}"],
        [f"a: {{type: cot, repeat: 6, {HOT}}}"],
        ["a: {type: self_consistency, n: 3, repeat: 2}"],
        ["glance: {type: baseline}", 'a: {type: self_consistency, n: 6, when: "{{ glance }}"}'],
    ],
)
def test_the_ith_chain_is_one_draw_however_it_is_asked_for(write, nodes):
    assert seeds(write(file_of(*nodes))) == seeds("self_consistency")[:6]


@pytest.fixture
def tangle(write):
    leaf = f"{{type: sample, n: 2, {PROMPT}, {HOT}}}"
    write(file_of(f"a: {leaf}", f"b: {{type: cot, repeat: 2, {HOT}}}"), "inner")
    looped = '{type: inner.yaml, for_each: "{{ range(1 + history | length) }}", repeat: 2}'
    write(file_of(f"a: {looped}", "b: {type: inner.yaml}"), "middle")
    both = "{type: middle.yaml, for_each: [1, 2], repeat: 2}"
    return write(file_of(f"a: {both}", "b: {type: middle.yaml}", f"c: {leaf}"))


def test_no_two_draws_share_a_seed_and_timing_plays_no_part(tangle):
    drawn = seeds(tangle)
    assert len(set(drawn)) == len(drawn) == 82
    assert seeds(tangle) == drawn


def test_the_order_of_the_file_plays_no_part(write):
    a, b = (f"{name}: {{type: cot, {HOT}}}" for name in "ab")
    assert seeds(write(file_of(a, b))) == seeds(write(file_of(b, a)))


def test_seeds_follow_the_seed_prompt_and_images_but_not_the_budget():
    usual = seeds("self_aggregate")
    assert seeds("self_aggregate", max_tokens=300) == usual
    others = [
        *seeds("self_aggregate", seed=1),
        *seeds("self_aggregate", {"question": "Other?"}),
        *seeds("self_aggregate", {"images": [picture("red")]}),
        *seeds("self_aggregate", {"images": [picture("blue")]}),
    ]
    assert len({*usual, *others}) == 20


def test_draw_is_seeded_and_differs_between_items_and_rounds(ask):
    text = """
    nodes:
      a: {type: value, for_each: [1, 2], repeat: 2, keep: all, of: "{{ range(999) | draw(3) }}"}
    output: "{% for round in a %}{% for drawn in round %}{{ drawn }};{% endfor %}{% endfor %}"
    """
    drawn = ask(text, echo())["text"]
    assert len(set(drawn.rstrip(";").split(";"))) == 4
    assert ask(text, echo())["text"] == drawn != ask(text, echo(), seed=1)["text"]
