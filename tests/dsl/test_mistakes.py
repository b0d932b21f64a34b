import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.dsl.fakes import Reply, render
from tts_graph.dsl.catalog import bundled_strategies
from tts_graph.dsl.loader import load_strategy
from tts_graph.dsl.mistakes import StrategyError, suggest
from tts_graph.dsl.operations import METHODS, OPERATORS
from tts_graph.dsl.sandbox import SANDBOX


def test_all_mistakes_are_reported_at_once_in_order(mistakes):
    assert mistakes("""
        params:
          k: {default: -1, min: 0}
        nodes:
          draft: {type: cot}
          other: {type: scene_grph}
          again:
            type: sample
            temprature: 0.5
            top_p: 2
            top_p: 1
            system: {{ question }}
            prompt: |
              A qestion: {{ question }}

              {{ other }} {{ qestion }}
              {{ draft.anwser }}
        output: "{{ again"
        """) == [
        "s.yaml:2:16: the param 'k' should be at least 0; got -1",
        "s.yaml:5:17: unknown type 'scene_grph'; did you mean 'scene_graph'?",
        "s.yaml:8:5: unknown key 'temprature' in a 'sample' node; did you mean 'temperature'?",
        "s.yaml:9:12: 'top_p' should be less than or equal to 1; got 2",
        "s.yaml:10:5: 'top_p' is repeated; it is also on line 9",
        's.yaml:11:13: a value that starts with a template needs quotes, as in "{{ name }}"',
        "s.yaml:15:22: unknown name 'qestion'; did you mean 'question'?",
        "s.yaml:16:16: a reply has no field 'anwser'; did you mean 'answer'?",
        "s.yaml:17:10: broken template: unexpected end of template, "
        "expected 'end of print statement'.",
    ]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("{prompt: hi}", "needs a 'type'"),
        ("cot", "should be a mapping"),
        ("{type: '{{ kind }}'}", "not a template"),
        ("{type: sample}", "needs 'prompt'"),
        ("{type: refine}", "needs 'solution'"),
        ("{type: self_refine, k: many}", "should be a whole number; got the text 'many'"),
        ("{type: self_refine, k: true}", "should be a whole number; got true"),
        ("{type: cot, n: 3}", "unknown key 'n'"),
        ("{type: cot, kind: essay}", "'kind' should be 'choice'"),
        ("{type: cot, when: 'no'}", "'when' should be true or false"),
        ("{type: cot, when: '{{ kind }} == open'}", "'when' gives text"),
        ("{type: cot, until: true}", "'until' needs 'repeat'"),
        ("{type: cot, repeat: 2, keep: some}", "'keep' should be 'last' or 'all'"),
        ("{type: cot, for_each: abc}", "'for_each' should be a list"),
        ("{type: cot, for_each: [1], when: '{{ item }}'}", "'item' is only known"),
        ("{type: value, of: '{{ previous }}'}", "'previous' is only known"),
        ("{type: value, of: '{{ current }}', repeat: 1}", "only known in 'until'"),
        ("{type: value, of: '{{ a }}'}", "a cycle of nodes: a -> a"),
        ("{type: value, of: '{{ many | lenght }}'}", "did you mean 'length'"),
        ("{type: value, of: '{{ kind ~ \"\\ud800\" }}'}", "half of a character"),
        ("{type: value, of: '{{ many | join(d=1, d=2) }}'}", "given twice"),
        ("{type: value, of: '{{ many.answer }}'}", "a list has no field 'answer'"),
        ("{type: value, of: '{{ many[0].anwser }}'}", "did you mean 'answer'"),
        ("{type: value, of: \"{{ many | map(attribute='txt') }}\"}", "did you mean 'text'"),
        ("{type: value, of: '{% for c in many %}{{ c.txt }}{% endfor %}'}", "did you mean 'text'"),
        ("{type: value, of: '{{ item.txt }}', for_each: '{{ many }}'}", "did you mean 'text'"),
        ("{type: cot, repeat: 2, until: '{{ current.txt }}'}", "did you mean 'text'"),
        ("{type: crop, image: '{{ images[0] }}', box: [1, 0, 0, 1]}", "left < right"),
        ("{type: describe, prompt: '{{ many }}'}", "'prompt' is rendered in describe"),
        ("{type: s}", "write 's.yaml'"),
        ("{type: gone.yaml}", "does not exist"),
        ("{type: s.yaml}", "a cycle of files: s.yaml -> s.yaml"),
    ],
)
def test_a_mistake_in_a_node(mistakes, node, message):
    many = "many: {type: sample, prompt: hi, n: 2}"
    (mistake,) = mistakes(f"nodes:\n  a: {node}\n  {many}\noutput: 1")
    assert mistake.startswith("s.yaml:2:")
    assert message in mistake


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("", "1:1: a strategy is a mapping"),
        ("nodes: {}", "1:1: a strategy needs 'output'"),
        ("description:\n\nnodes: {}\noutput: 1", "1:1: 'description' should be text"),
        ("version: 2\nnodes: {}\noutput: 1", "1:10: 'version' should be 1"),
        ("nodes:\n\ta: {type: cot}\noutput: 1", "2:1: YAML does not allow a tab"),
        ("nodes: {}\noutput: {{ a }} and b", "2:9: a value that starts with a template"),
        ("description:\xa0a\nnodes: {}\noutput: 1", "1:13: this is a non-breaking space"),
        ("nodes: {}\noutput: 'open\n\n", "2:9: this is not valid YAML"),
        ("nodes: {}\noutput: Question: a", "2:17: this is not valid YAML: check the"),
        ("nodes: {question: {type: cot}}\noutput: 1", "1:9: 'question' cannot name a node"),
        ("nodes: {a-b: {type: cot}}\noutput: 1", "1:9: 'a-b' cannot name a node"),
        ("params: {item: 1}\nnodes: {}\noutput: 1", "1:10: 'item' cannot name a param"),
        ("params: {a: 1}\nnodes: {a: {type: cot}}\noutput: 1", "2:9: 'a' cannot name a node"),
        ("params: {a: {defualt: 1}}\nnodes: {}\noutput: 1", "1:14: unknown key 'defualt'"),
        ("nodes: {}\noutput: |\n  a\n  a\n  {% if %}\n  b", "5:3: broken template"),
        ("nodes: {}\noutput: >\n  a b\n  c\n\n  {{ kind }}\n  {{ b }}", "7:6: unknown name 'b'"),
        ('nodes: {}\noutput: "a\\n{{ b }}"', "2:16: unknown name 'b'"),
        ("nodes: {}\noutput: 1".encode("utf-16"), " this is not UTF-8"),
    ],
)
def test_a_mistake_in_a_file(mistakes, text, start):
    (mistake,) = mistakes(text)
    assert mistake.startswith(f"s.yaml:{start}")


def test_each_cycle_is_named(mistakes):
    pairs = {"a": "b", "b": "c", "c": "a", "x": "y", "y": "x"}
    nodes = "".join(f"  {a}: {{type: value, of: '{{{{ {b} }}}}'}}\n" for a, b in pairs.items())
    first, second = mistakes(f"nodes:\n{nodes}output: 1")
    assert first.endswith("a -> b -> c -> a")
    assert second.endswith("x -> y -> x")


def test_a_mistake_in_an_included_file_is_reported_there_once(write, mistakes):
    write("nodes: {}\noutput: '{{ oops }}'", "parts/inner.yaml")
    (mistake,) = mistakes(
        "nodes: {a: {type: parts/inner.yaml}, b: {type: parts/inner.yaml}}\noutput: 1"
    )
    assert mistake.startswith("parts/inner.yaml:2:13: unknown name 'oops'")


def test_a_rendering_mistake_names_its_line(load):
    strategy = load("params: {a: null}\nnodes: {}\noutput: |\n  one\n  two {{ a }}\n")
    with pytest.raises(StrategyError, match=r"s\.yaml:5:7: cannot print none"):
        strategy.output.render(strategy.bind({}))


def test_an_unknown_bundled_name_gets_a_suggestion():
    with pytest.raises(StrategyError, match="did you mean 'self_refine'"):
        load_strategy("selfrefine")


def test_a_word_among_very_many_gets_a_suggestion():
    words = [f"{letter}_{index}" for letter in "abc" for index in range(300)] + ["draft"]
    assert suggest("drafts", words) == "; did you mean 'draft'?"


PIECES = [
    *("{{", "}}", "{%", "%}", "[", "]", "{", "}", ": ", "- ", "? ", "|", ">", "'", '"', "\n", "\t"),
    *("&a ", "*a", "<<: ", "!!int ", "!!set ", "null", ".nan", "0x", "1e999", "\\U99999999", "\0"),
    *("%YAML 1.9\n---\n", "---\n", "type: ", "default: ", "()", ".", " if ", "é", "\\ud800"),
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES)), max_size=3
)
WORDS = st.sampled_from(
    "a b type default min choices template sample vote refine cot prompt of repeat keep n".split()  # noqa: SIM905
)
DATA = st.recursive(
    WORDS | WORDS.map("{{{{ {} }}}}".format) | st.integers() | st.floats() | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=6,
)
SEEDED = settings(
    derandomize=True, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck)
)


def loads_or_says_where(load, text):
    try:
        assert load(text.encode()).digest
    except StrategyError as error:
        assert error.mistakes
        assert all(mistake.location.line for mistake in error.mistakes)


@SEEDED
@given(st.sampled_from(sorted(bundled_strategies().values())), EDITS)
def test_a_damaged_file_raises_only_the_loaders_error(load, path, edits):
    text = path.read_text().split("\n", 1)[1]
    for position, length, piece in edits:
        start = int(position * len(text))
        text = text[:start] + piece + text[start + length :]
    loads_or_says_where(load, text)


@SEEDED
@given(DATA, WORDS, st.dictionaries(WORDS, DATA, max_size=3), DATA)
def test_any_structure_raises_only_the_loaders_error(load, param, kind, keys, output):
    file = {"params": {"a": param}, "nodes": {"b": {"type": kind, **keys}}, "output": output}
    loads_or_says_where(load, repr(file))


ATOMS = st.sampled_from(
    "0 1 -1 0.5 1e308 1e999 none true 'a' '' '%s' [] {} [1,0.5] {'a':1} reply replies loop".split()  # noqa: SIM905
)
FILTERS = st.sampled_from([name for name in SANDBOX.filters if name.isidentifier()])
TEST_NAMES = [name for name in SANDBOX.tests if name.isidentifier()]
SIGNS = st.sampled_from([*OPERATORS, "~", "<", "==", "in", "and"])


def expressions_of(inner):
    arguments = st.lists(inner, max_size=2).map(", ".join)
    return st.one_of(
        st.builds("({} | {}({}))".format, inner, FILTERS, arguments),
        st.builds("({} is {}({}))".format, inner, st.sampled_from(TEST_NAMES), arguments),
        st.builds("({}).{}({})".format, inner, st.sampled_from(METHODS[str]), arguments),
        st.builds("({} {} {})".format, inner, SIGNS, inner),
        st.builds("({})[{}]".format, inner, inner | inner.map("{}:".format)),
    )


@pytest.mark.filterwarnings("error")
@SEEDED
@given(st.recursive(ATOMS, expressions_of, max_leaves=5))
def test_any_expression_raises_only_the_loaders_error(expression):
    text = f"{{% for _ in [1, 2] %}}{{{{ {expression} }}}}{{% endfor %}}"
    try:
        assert isinstance(render(text, reply=Reply(), replies=[Reply(), Reply()]), str)
    except StrategyError as error:
        assert error.mistakes


def test_a_file_pasted_with_its_markdown_fence(mistakes):
    [message] = mistakes("```yaml\nnodes: {a: {type: cot}}\noutput: '{{ a }}'\n```\n")
    assert message.startswith("s.yaml:1:1: this is a Markdown fence")
