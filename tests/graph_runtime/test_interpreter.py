import pytest

import tts_graph
from tests.graph_runtime.helpers import ANSWER, Gate, echo, picture, prompts
from tts_graph import ScriptedModel, TtsGraphError


def value(ask, keys):
    return ask(f'nodes:\n  a: {{type: value, {keys}}}\noutput: "={{{{ a }}}}"', echo())["text"][1:]


COUNT = 'of: "{{ previous + 1 }}", start: 10'


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('for_each: [5, 6], of: "{{ item * 10 + index }}"', "[50, 61]"),
        ("for_each: [], of: 1", "[]"),
        (f"repeat: 3, {COUNT}", "13"),
        (f"repeat: 0, {COUNT}", "10"),
        (f"repeat: 3, keep: all, {COUNT}", "[11, 12, 13]"),
        (f"repeat: 0, keep: all, {COUNT}", "[]"),
        (f'repeat: 9, until: "{{{{ current == 12 and previous == 11 }}}}", {COUNT}', "12"),
        (f'repeat: 9, until: "{{{{ history | length == 2 }}}}", {COUNT}', "12"),
        ('repeat: 3, keep: all, of: "{{ history }}"', "[[], [[]], [[], [[]]]]"),
        ('repeat: 2, start: [1, 2], for_each: "{{ previous }}", of: "{{ item * 2 }}"', "[4, 8]"),
    ],
)
def test_loops(ask, keys, expected):
    assert value(ask, keys) == expected


def test_a_skipped_node_is_none_and_makes_no_call(ask):
    text = """
    nodes:
      a: {type: sample, prompt: P, when: "{{ kind == 'choice' }}", for_each: [1]}
    output: "{{ a is none }}"
    """
    result = ask(text, echo())
    assert (result["text"], result["calls"]) == ("True", [])


def test_a_when_that_gives_text_is_an_error(ask):
    with pytest.raises(TtsGraphError, match=r"yaml:1:.*true or false"):
        ask('nodes: {a: {type: cot, when: "{{ stem }}"}}\noutput: "{{ a }}"', echo())


def test_questions_and_replies_stay_text(ask):
    model = ScriptedModel("{{ 7 * 7 }} <answer>1</answer>")
    text = 'nodes: {a: {type: self_refine, k: 1}}\noutput: "{{ a }}"'
    ask(text, model, {"question": "{% raw %} {{ k }}"})
    assert "{% raw %} {{ k }}" in prompts(model)[1]
    assert "{{ 7 * 7 }}" in prompts(model)[1]


def test_a_join_of_unequal_branches_runs_once(ask):
    text = """
    nodes:
      join: {type: sample, prompt: "{{ short.answer }}+{{ long.answer }}"}
      long: {type: sample, prompt: "{{ first.answer }}2"}
      first: {type: sample, prompt: "1"}
      short: {type: sample, prompt: "3"}
    output: "{{ join }}"
    """
    assert [call["prompt"] for call in ask(text, echo())["calls"]].count("3+12") == 1


def test_defaults_pass_down_until_a_node_sets_its_own(ask, write):
    write(
        """
        nodes:
          a: {type: cot}
          b: {type: sample, prompt: B, temperature: 0.2, expect: direct}
        output: "{{ a }}"
        """,
        "inner",
    )
    model, judge = ScriptedModel(ANSWER), ScriptedModel(ANSWER)
    keys = "temperature: 0.7, top_k: 5, max_tokens: 40, system: S, prefill: So, model: judge"
    text = f'nodes: {{x: {{type: inner.yaml, {keys}}}}}\noutput: "{{{{ x }}}}"'
    ask(text, model, roles={"judge": judge})
    seen = {(r.temperature, r.top_k, r.max_tokens, r.prefill) for r in judge.requests}
    assert seen == {(0.7, 5, 40, "So"), (0.2, 5, 40, "")}
    assert [request.messages[0].text for request in judge.requests] == ["S", "S"]


def test_a_param_hides_the_default_of_the_same_name(ask, write):
    inner = 'params: {temperature: 0.1}\nnodes: {a: {type: sample, prompt: "{{ temperature }}"}}'
    write(inner + '\noutput: "{{ a }}"', "inner")
    model = echo()
    ask('nodes: {x: {type: inner.yaml, temperature: 0.7}}\noutput: "{{ x }}"', model)
    assert (prompts(model), model.requests[0].temperature) == (["0.7"], 0)


def test_a_template_param_is_rendered_where_it_is_declared(ask):
    model = ScriptedModel(ANSWER)
    text = """
    nodes:
      a: {type: refine, solution: old, prompt: "Fix this: {{ solution }}"}
    output: "{{ a }}"
    """
    ask(text, model)
    assert prompts(model) == ["Fix this: old"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("question: Other", "Other|A. x|B. y choice 1"),
        ('question: "Look. {{ question }}"', "Look. Q?|A. x|B. y choice 1"),
        ("choices: [], images: []", "Q? open 0"),
        ("question: Blurry, kind: yes_no", "Blurry yes_no 1"),
        ("choices: [z], kind: multi_choice", "Q?|A. z multi_choice 1"),
    ],
)
def test_a_node_overrides_the_task_of_its_nested_strategy_only(ask, write, keys, expected):
    inner = 'nodes: {a: {type: value, of: "{{ question }} {{ kind }} {{ images | length }}"}}'
    write(inner + '\noutput: "{{ a }}"', "inner")
    text = f'nodes: {{x: {{type: inner.yaml, {keys}}}}}\noutput: "{{{{ x }}}} {{{{ stem }}}}"'
    result = ask(text, echo(), {"choices": ["x", "y"], "images": [picture()]})
    assert result["text"].replace("\n", "|") == f"{expected} Q?"


def test_nested_nodes_and_items_reach_the_backend_together(ask, write):
    write('nodes: {a: {type: cot}, b: {type: self_consistency}}\noutput: "{{ a }}"', "inner")
    text = 'nodes: {x: {type: inner.yaml, for_each: [1, 2, 3]}}\noutput: "{{ x[0] }}"'
    assert ask(text, Gate(33))["usage"]["calls"] == 33


def test_calls_name_their_place_in_the_strategys_order():
    result = tts_graph.load("self_refine", ScriptedModel(ANSWER), k=2).invoke({"question": "Q?"})
    assert [(call["node"], call["path"]) for call in result["calls"]] == [
        ("draft", "draft/chain"),
        ("revised", "revised@1/refined"),
        ("revised", "revised@2/refined"),
    ]


HYBRID = """
params: {sure: 0.9, n: 6}
nodes:
  glance: {type: baseline}
  scene: {type: scene_graph, when: "{{ glance.confidence < sure }}"}
  chains:
    type: sample
    when: "{{ scene }}"
    n: "{{ n }}"
    temperature: 0.8
    prompt: |
      Scene graph: {{ scene }}
      {{ question }}
      Think step by step.
      {{ answer_format }}
  winner: {type: vote, when: "{{ chains }}", of: "{{ chains }}"}
output: "{{ winner or glance }}"
"""


@pytest.mark.parametrize(("probability", "answer", "calls"), [(0.95, "1", 1), (0.5, "7", 8)])
def test_a_hybrid_that_thinks_only_when_unsure(ask, probability, answer, calls):
    result = ask(HYBRID, ScriptedModel(["1", "{}", *[ANSWER] * 6], probability=probability))
    assert (result["answer"], result["usage"]["calls"]) == (answer, calls)
