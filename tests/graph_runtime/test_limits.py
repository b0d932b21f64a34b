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
