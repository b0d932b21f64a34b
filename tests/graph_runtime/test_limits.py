import tracemalloc

import pytest

from tests.graph_runtime.helpers import ANSWER, Gate
from tts_graph import LimitError, Limits, ScriptedModel, TtsGraphError


def samples(n, prompt="P"):
    return f'nodes: {{a: {{type: sample, prompt: {prompt}, n: {n}}}}}\noutput: "{{{{ a[0] }}}}"'


def test_the_default_cap_stops_a_runaway_before_its_calls(ask):
    model = ScriptedModel(ANSWER)
    with pytest.raises(LimitError, match=r"'a'.*2,000 calls.*--limit-calls"):
        ask(samples(5000), model)
    assert model.requests == []


def test_second_rounds_count_as_calls(ask):
    assert ask(samples(2), ScriptedModel("7"), limits=Limits(calls=4))["usage"]["calls"] == 4
    with pytest.raises(LimitError, match="3 calls"):
        ask(samples(2), ScriptedModel("7"), limits=Limits(calls=3))


def test_tokens_count_prompts_and_replies(ask):
    assert ask(samples(2), ScriptedModel(ANSWER), limits=Limits(tokens=6))["answer"] == "7"
    with pytest.raises(LimitError, match="5 tokens"):
        ask(samples(2), ScriptedModel(ANSWER), limits=Limits(tokens=5))


def test_the_time_limit_cancels_calls_in_flight(ask):
    model = Gate(0)
    with pytest.raises(LimitError, match="seconds"):
        ask(samples(3, "hang"), model, limits=Limits(seconds=0.3))
    assert model.cancelled == model.arrived


@pytest.mark.parametrize("loop", ["repeat: 200", 'for_each: "{{ range(200) }}"'])
def test_loops_without_calls_are_stopped(ask, write, loop, monkeypatch):
    monkeypatch.setattr("tts_graph.graph_runtime.limits.STEPS_PER_CALL", 6)
    write(f'nodes: {{a: {{type: value, of: 1, {loop}}}}}\noutput: "{{{{ 1 }}}}"', "inner")
    with pytest.raises(LimitError, match="node runs"):
        ask(f'nodes: {{a: {{type: inner.yaml, {loop}}}}}\noutput: "{{{{ 1 }}}}"', Gate(0))


@pytest.mark.parametrize("limit", [{"calls": 0}, {"calls": None}, {"seconds": float("nan")}])
def test_a_limit_must_be_positive(limit):
    with pytest.raises(TtsGraphError, match="above 0"):
        Limits(**limit)


LARGE = "\"{{ 'x' * 900000 }}{{ item }}\""


@pytest.mark.parametrize(
    "node",
    [
        f'type: value, of: {LARGE}, for_each: "{{{{ range(1000) }}}}"',
        f"type: value, of: {LARGE}, for_each: [1], repeat: 10000, keep: all",
        f'type: sample, prompt: {LARGE}, for_each: "{{{{ range(1000) }}}}"',
        f"type: sample, prompt: {LARGE}, for_each: [1], n: 1000",
        f'type: cot, question: {LARGE}, for_each: "{{{{ range(1000) }}}}"',
        f'type: refine, solution: {LARGE}, for_each: "{{{{ range(1000) }}}}"',
        'type: large.yaml, for_each: "{{ range(1000) }}"',
    ],
)
def test_many_large_renderings_are_stopped_before_they_fill_memory(ask, write, node, monkeypatch):
    monkeypatch.setattr("tts_graph.graph_runtime.limits.TEMPLATE_STEPS_PER_CALL", 10_000)
    monkeypatch.setattr("tts_graph.graph_runtime.limits.BYTES_PER_CALL", 10_000)
    write("nodes: {a: {type: value, of: 9}}\noutput: \"{{ 'x' * 100000 * a }}\"", "large")
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="20 MB of prompts and values"):
            ask(f'nodes: {{a: {{{node}}}}}\noutput: "{{{{ a | length }}}}"', ScriptedModel(ANSWER))
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()


def test_an_output_cannot_print_one_reply_without_end(ask):
    with pytest.raises(LimitError, match="256 MB"):
        ask(
            'nodes: {a: {type: cot}}\noutput: "{{ [a] * 5000 }}"',
            ScriptedModel("x" * 60_000 + ANSWER),
        )


def test_each_call_earns_steps_for_templates(ask, monkeypatch):
    monkeypatch.setattr("tts_graph.graph_runtime.limits.TEMPLATE_STEPS_PER_CALL", 10)
    model = ScriptedModel(ANSWER)
    busy = '{type: sample, repeat: 30, prompt: "{{ range(300) | sort | length }}"}'
    assert len(ask(f'nodes: {{a: {busy}}}\noutput: "{{{{ a }}}}"', model)["calls"]) == 30


def test_a_loop_of_busy_templates_is_stopped(ask, monkeypatch):
    monkeypatch.setattr("tts_graph.graph_runtime.limits.TEMPLATE_STEPS_PER_CALL", 10)
    busy = '{type: value, repeat: 100, of: "{{ range(1000) | sort | length + history | length }}"}'
    with pytest.raises(LimitError, match="20,000 steps in templates"):
        ask(f'nodes: {{a: {busy}}}\noutput: "{{{{ a }}}}"', ScriptedModel(ANSWER))
