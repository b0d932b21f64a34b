"""Slips in a strategy that Jinja or YAML would let pass with a wrong result."""

from fractions import Fraction

import numpy as np
import pytest
from langgraph.checkpoint.memory import InMemorySaver

import tts_graph
from tts_graph import ScriptedModel, TtsGraphError


@pytest.fixture
def value_of(ask):
    nodes = "nodes: {a: {type: baseline}}\n"
    return lambda text: ask(f'{nodes}output: "{{{{ {text} }}}}"', ScriptedModel(" 7"))["answer"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("a | int", "7"),
        ("a | float", "7.0"),
        ("'x' | int(3)", "3"),
        ("'7' in a", "True"),
        ("'8' not in a", "True"),
        ("a in [a]", "True"),
        ("a != ''", "True"),
        ("a.answer == '7'", "True"),
    ],
)
def test_a_reply_in_an_expression(value_of, expression, expected):
    assert value_of(expression) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("a == '7'", r"use its \.answer"),
        ("7 != a", r"use its \.answer"),
        ("a in ['7', '8']", r"use its \.answer"),
        ("'7' in [a]", r"use its \.answer"),
        ("[a] | select('eq', '7')", r"use its \.answer"),
        ("question | int", "'Q\\?' is not a number"),
        ("a | length", r"such as \.text"),
        ("a + 'x'", r"such as \.text"),
    ],
)
def test_a_slip_in_an_expression_is_an_error(value_of, expression, message):
    with pytest.raises(TtsGraphError, match=message):
        value_of(expression)


@pytest.mark.parametrize(
    ("node", "output"),
    [
        ("type: cot", "a"),
        ("type: cot", "a.answer"),
        ("type: refine, solution: a", '"{{ b }}"'),
        ("type: refine, repeat: 2, start: '{{ a }}', solution: previous", '"{{ b }}"'),
        ("type: refine, repeat: 2, start: a, solution: '{{ previous }}'", '"{{ b }}"'),
    ],
)
def test_a_name_without_its_braces_is_refused(write, node, output):
    path = write(f"nodes: {{a: {{type: cot}}, b: {{{node}}}}}\noutput: {output}")
    with pytest.raises(TtsGraphError, match=r'only the text .*; write "\{\{ '):
        tts_graph.load(path, ScriptedModel("7"))


def test_a_failure_inside_a_bundled_type_is_reported_at_the_authors_node(ask):
    text = 'nodes:\n  a: {type: refine, repeat: 2, solution: "{{ previous }}"}\noutput: "{{ a }}"'
    with pytest.raises(
        TtsGraphError, match=r"strategy.yaml:2:\d+: node 'a', in refine.yaml:.*none"
    ):
        ask(text, ScriptedModel("7"))


def test_a_param_may_be_any_kind_of_number(ask):
    text = 'params: {k: 1, p: 0.1}\nnodes: {a: {type: value, of: "{{ k * p }}"}}\noutput: "{{ a }}"'
    assert ask(text, ScriptedModel("7"), k=np.int64(3), p=Fraction(1, 2))["answer"] == "1.5"


def test_a_param_given_twice_is_refused():
    with pytest.raises(TtsGraphError, match="given twice"):
        tts_graph.load("self_refine", ScriptedModel("7"), k=1, params={"k": 2})


def test_a_checkpoint_holds_a_very_large_number(write):
    path = write('nodes: {a: {type: value, of: "{{ 2 ** 70 }}"}}\noutput: "{{ a + 1 }}"')
    graph = tts_graph.load(path, ScriptedModel("7"), checkpointer=InMemorySaver())
    result = graph.invoke({"question": "Q?"}, {"configurable": {"thread_id": "1"}})
    assert result["answer"] == str(2**70 + 1)


def test_an_empty_stop_string_is_called_empty(ask):
    with pytest.raises(TtsGraphError, match="'stop' should not be empty"):
        ask('nodes: {a: {type: sample, prompt: P, stop: [""]}}\noutput: 1', ScriptedModel("7"))
