import pytest

from tts_graph.dsl.mistakes import StrategyError

PARAMS = """
    params:
      k: {default: 3, min: 0, max: 9}
      sure: 0.9
      fast: false
      tone: {default: dry, choices: [dry, warm]}
      sizes: [1]
      label: {type: str}
    nodes: {}
    output: 1
    """
INNER = """
    params:
      prompt: {type: template, default: "Plain {{ item }}"}
    nodes:
      ask: {type: value, of: "{{ prompt }}", for_each: [1]}
      scene: {type: scene_graph}
    output: "{{ ask }}"
    """


def test_command_line_strings_are_read_by_type(load):
    strategy = load(PARAMS)
    given = {"k": "5", "sure": "1", "fast": "True", "sizes": "[2, 3]", "label": "007"}
    bound = strategy.bind(given, from_text=True)
    assert bound == dict(k=5, sure=1.0, fast=True, tone="dry", sizes=[2, 3], label="007")  # noqa: C408
    assert strategy.bind(bound) == bound


def test_every_wrong_param_is_reported(load):
    with pytest.raises(StrategyError) as caught:
        load(PARAMS).bind({"k": 10, "sure": float("nan"), "fast": 1, "tone": "wet", "size": []})
    assert [mistake.message for mistake in caught.value.mistakes] == [
        "the param 'fast' should be true or false; got 1",
        "the param 'k' should be at most 9; got 10",
        "the param 'label' is required",
        "the param 'sure' should be a number; got nan",
        "the param 'tone' should be one of 'dry', 'warm'; got the text 'wet'",
        "unknown param 'size'; did you mean 'sizes'?",
    ]


def test_only_a_template_param_is_rendered(load):
    strategy = load("""
        params: {a: {type: template}, b: "", c: "{{ kind }}"}
        nodes: {}
        output: "{{ a }} {{ b }} {{ c }}"
        """)
    bound = strategy.bind(strategy.bind({"a": "{{ kind }}!", "b": "{{ kind }}"}))
    assert strategy.output.render({**bound, "kind": "open"}) == "open! {{ kind }} open"


def test_a_template_param_is_forwarded_unrendered_and_adds_edges_inside(write, load):
    write(INNER, "inner.yaml")
    write(
        """
        params: {words: {type: template, default: null}}
        nodes: {inner: {type: inner.yaml, prompt: "{{ words }}"}}
        output: "{{ inner }}"
        """,
        "middle.yaml",
    )
    given, plain = load("""
        nodes:
          given: {type: middle.yaml, words: "{{ item }} in {{ scene }}"}
          plain: {type: middle.yaml}
        output: 1
        """).nodes

    def innermost(node):
        (inner,) = node.strategy.nodes
        scope = inner.render_params(node.render_params({}, 0), 0)
        (ask,) = (node for node in inner.strategy.nodes if node.name == "ask")
        return ask.needs, ask.render_keys({**scope, "item": 1, "scene": "a park"}, 0).of

    assert innermost(given) == (("scene",), "1 in a park")
    assert innermost(plain) == ((), "Plain 1")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ scene }}", "'ask' does not wait for it"),
        ("{{ qestion }}", "did you mean 'question'"),
        ("{{ prompt }}", "cannot mention the template param"),
        ("{{ item", "broken template"),
    ],
)
def test_a_template_given_to_a_loaded_strategy_is_checked(load, template, message):
    with pytest.raises(StrategyError, match=message):
        load(INNER).bind({"prompt": template})
