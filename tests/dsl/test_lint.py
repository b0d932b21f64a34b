import pytest

from tts_graph.dsl.catalog import bundled_strategies
from tts_graph.dsl.lint import find_warnings
from tts_graph.dsl.loader import load_strategy


@pytest.fixture
def warnings(load):
    return lambda text: [str(warning) for warning in find_warnings(load(text))]


@pytest.fixture
def node_warnings(warnings):
    return lambda node: warnings(f"nodes:\n  a: {node}\noutput: '{{{{ a }}}}'")


@pytest.mark.parametrize("name", bundled_strategies())
def test_bundled_strategies_have_none(name):
    assert find_warnings(load_strategy(name)) == []


def test_nodes_that_feed_only_unused_nodes_are_unused(warnings):
    found = warnings("""
        nodes:
          a: {type: cot}
          b: {type: refine, solution: "{{ a }}"}
          c: {type: cot}
        output: "{{ c }}"
    """)
    assert [line.split(" runs")[0] for line in found] == [
        "s.yaml:2:3: the node 'a'",
        "s.yaml:3:3: the node 'b'",
    ]


def test_a_param_is_used_through_a_template_param_but_not_by_a_nested_namesake(warnings):
    assert warnings("""
        params:
          tone: calm
          solution: mine
          fix: {type: template, default: "Be {{ tone }}"}
        nodes:
          a: {type: sample, prompt: "{{ fix }}"}
          b: {type: refine, solution: "{{ a }}", prompt: "{{ solution }} again"}
        output: "{{ b }}"
    """) == ["s.yaml:3:3: the param 'solution' is never used"]


@pytest.mark.parametrize(
    ("node", "is_warned"),
    [
        ("{type: sample, prompt: x, n: 3}", True),
        ("{type: sample, prompt: x, n: 3, temperature: 0.0}", True),
        ("{type: cot, for_each: '{{ range(3) }}'}", True),
        ("{type: cot, repeat: 3, keep: all}", True),
        ("{type: sample, prompt: x, n: 1}", False),
        ("{type: sample, prompt: x, n: 3, temperature: 0.7}", False),
        ("{type: cot, for_each: '{{ range(3) }}', temperature: 1}", False),
        ("{type: cot, for_each: '{{ images }}', images: '{{ item }}'}", False),
        ("{type: refine, repeat: 3, start: x, solution: '{{ previous }}'}", False),
        ("{type: self_consistency, for_each: [1, 2]}", False),
        ("{type: sample, for_each: [1, 2], prompt: '{{ choices | draw(2) }}'}", False),
    ],
)
def test_identical_samples(node_warnings, node, is_warned):
    assert ["temperature 0" in line for line in node_warnings(node)] == [True] * is_warned


def test_an_included_file_is_judged_with_its_callers_temperature(write, node_warnings):
    write("nodes: {b: {type: sample, prompt: x, n: 3}}\noutput: '{{ b }}'", "many.yaml")
    assert node_warnings("{type: many.yaml, temperature: 1}") == []
    assert node_warnings("{type: many.yaml}")[0].startswith("many.yaml:1:41: ")


def test_single_braces_are_located(warnings):
    assert warnings("""
        nodes:
          a: {type: cot}
          b:
            type: sample
            prompt: |
              {{ a }} {{question}}
              So: {question} {a.answer}
        output: "{{ b }}"
    """) == [
        "s.yaml:7:11: {question} is sent as it is written; write {{ question }}",
        "s.yaml:7:22: {a.answer} is sent as it is written; write {{ a.answer }}",
    ]


def test_single_braces_in_a_nested_strategys_template(node_warnings):
    (found,) = node_warnings("{type: refine, solution: x, prompt: 'Fix {solution}'}")
    assert "write {{ solution }}" in found


@pytest.mark.parametrize(
    "prompt", [r"\boxed{a} \frac{1}{a} x^{a}", '{"a": 1} {other}', '{{ "{question}" }}']
)
def test_other_braces_are_left_alone(node_warnings, prompt):
    assert node_warnings(f"{{type: sample, prompt: '{prompt}'}}") == []


def test_a_bundled_type_with_a_namesake_beside_the_file(write, node_warnings):
    wrapper = write("nodes: {a: {type: cot}}\noutput: '{{ a }}'", "cot.yaml")
    assert find_warnings(load_strategy(wrapper)) == []
    assert node_warnings("{type: cot.yaml}") == []
    assert node_warnings("{type: cot}") == [
        "s.yaml:2:3: 'cot' is the bundled type; for the file beside this one, write 'cot.yaml'"
    ]
