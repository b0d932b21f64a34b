import re
from pathlib import Path

import pytest

from tests.dsl.fakes import Reply
from tts_graph.dsl.catalog import bundled_strategies
from tts_graph.dsl.keys import PRIMITIVES, Keys
from tts_graph.dsl.loader import load_strategy
from tts_graph.dsl.mistakes import StrategyError
from tts_graph.dsl.names import REPLY_FIELDS, RESERVED_WORDS, TASK_NAMES
from tts_graph.dsl.sandbox import SANDBOX

DOCS = Path(__file__).parents[2] / "docs"
LANGUAGE = (DOCS / "language.md").read_text()


def needs(strategy):
    return [(node.name, node.needs) for node in strategy.nodes]


@pytest.mark.parametrize("name", bundled_strategies())
def test_bundled_strategies_load_and_are_documented(name):
    strategy = load_strategy(name.replace("_", "-"))
    assert strategy.name == name
    assert strategy.description
    assert f"`{name}`" in (DOCS / "strategies.md").read_text()


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", LANGUAGE, re.DOTALL))
def test_examples_in_the_reference_load(load, example):
    assert load(example).nodes


def test_the_reference_names_everything():
    keys = [key for model in PRIMITIVES.values() for key in model.model_fields]
    filters = [name for name in SANDBOX.filters if name.isidentifier()]
    words = [*PRIMITIVES, *keys, *filters, *REPLY_FIELDS, *RESERVED_WORDS, *TASK_NAMES]
    assert [word for word in words if not re.search(rf"`{word}[`(]", LANGUAGE)] == []


def test_order_comments_and_help_mean_nothing(load):
    a, b = "a: {type: cot}", "b: {type: cot, top_k: 1, top_p: 1}"
    c = "c: {type: vote, of: ['{{ b }}', '{{ a }}']}"
    first = load(f"params: {{k: 1}}\nnodes: {{{c}, {b}, {a}}}\noutput: 1")
    second = load(
        f"nodes: {{{a}, {c}, {b}}} # !\noutput: 1\nparams: {{k: {{default: 1, help: K}}}}"
    )
    assert needs(first) == needs(second) == [("a", ()), ("b", ()), ("c", ("a", "b"))]
    assert first.digest == second.digest


def test_the_digest_follows_an_included_file(write, load):
    digests = set()
    for output in ("1", "'1'", "1.0", "'{{ 1 }}'"):
        write(f"nodes: {{}}\noutput: {output}", "inner.yaml")
        digests.add(load("nodes: {a: {type: inner.yaml}}\noutput: 1").digest)
    assert len(digests) == 4


def test_a_templates_own_names_are_not_edges(load):
    text = "{% for a in [1] %}{{ a }}{% endfor %}{% if kind %}{% set b = 1 %}{% endif %}{{ b }}"
    nodes = f"a: {{type: cot}}, b: {{type: cot}}, c: {{type: value, of: '{text}'}}"
    assert needs(load(f"nodes: {{{nodes}}}\noutput: 1"))[-1] == ("c", ("b",))


def test_a_file_saved_on_windows_means_the_same(load):
    text = bundled_strategies()["aggregate"].read_text()
    saved = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    assert load(saved).digest == load_strategy("aggregate").digest


def test_plain_words_dates_and_merges(load):
    strategy = load("""
        nodes:
          a: &a {type: choose, prompt: "Où?\tici", options: [yes, no, 2024-01-02, 3]}
          b: {<<: *a, prefill: "\\ud83d\\ude00"}
        output: 1
        """)
    keys = strategy.nodes[1].render_keys({}, 0)
    assert keys.options == ["yes", "no", "2024-01-02", "3"]
    assert (keys.prompt, keys.prefill) == ("Où?\tici", "😀")


def test_only_a_prompts_block_loses_its_newline(load):
    text = 'nodes:\n  a:\n    type: sample\n    stop: "\\n"\n    prompt: |\n      Hi\noutput: 1'
    keys = load(text).nodes[0].render_keys({}, 0)
    assert (keys.prompt, keys.stop) == ("Hi", ["\n"])


def test_rendered_keys_are_checked_at_their_place(load):
    (node,) = load("""
        params: {x: null}
        nodes:
          a: {type: sample, prompt: "{{ x }}", when: "{{ x }}"}
        output: 1
        """).nodes
    assert node.render_keys({"x": Reply()}, 0).prompt == "So it is B."
    assert node.render_control("when", {"x": Reply()}, 0) is True
    with pytest.raises(StrategyError, match=r"3:29: 'prompt' should be text; got none"):
        node.render_keys({"x": None}, 0)
    with pytest.raises(StrategyError, match=r"3:46: 'when' should be true or false"):
        node.render_control("when", {"x": "false"}, 0)


def test_a_param_takes_precedence_over_a_sample_default(write, load):
    write("params: {temperature: 0.5}\nnodes: {}\noutput: 1", "inner.yaml")
    text = "nodes: {a: {type: inner.yaml, temperature: 1, top_k: 5, kind: open}}\noutput: 1"
    (node,) = load(text).nodes
    assert node.render_params({}, 0) == {"temperature": 1.0}
    assert node.render_sample_defaults({}, 0) == {"top_k": 5}
    assert node.render_task_overrides({}, 0) == {"kind": "open"}


def test_a_registered_primitive_is_checked_like_any_other(monkeypatch, mistakes):
    class ResizeKeys(Keys):
        edge: int

    monkeypatch.setitem(PRIMITIVES, "resize", ResizeKeys)
    assert "whole number" in mistakes("nodes: {a: {type: resize, edge: big}}\noutput: 1")[0]
