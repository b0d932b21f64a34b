import pytest

from tests.dsl.fakes import Reply, render
from tts_graph.dsl.limits import MAX_WORK, reporting_work
from tts_graph.dsl.mistakes import StrategyError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ ''.__class__ }}", "no field"),
        ("{{ draft['__class__'] }}", "no field"),
        ("{{ [draft] | map(attribute='__class__.__name__') }}", "no field"),
        ("{{ draft | attr('private') }}", "unknown filter"),
        ("{{ '{0.private}'.format(draft) }}", "unknown method"),
        ("{{ ''.upper }}", "no field"),
        ("{{ items.append(1) }}", "unknown method"),
        ("{{ self }}", "cannot be used"),
        ("{{ lipsum() }}", "cannot be called"),
        ("{{ cycler }}", "undefined"),
        ("{{ items | random }}", "seeded"),
        ("{{ [items] | map('random') }}", "No filter"),
        ("{{ [items] | map(' loop', 0 - 10 ** 18) }}", "name of a filter"),
        ("{% include 'other.yaml' %}", "only tags"),
        ("{% import 'other.yaml' as other %}", "only tags"),
        ("{% macro f() %}{{ f() }}{% endmacro %}", "only tags"),
        ("{% for x in items recursive %}{% endfor %}", "recursive"),
    ],
)
def test_templates_reach_only_their_data(text, message):
    with pytest.raises(StrategyError, match=message):
        render(text, draft=Reply(), items=[1])


@pytest.mark.parametrize(
    "text",
    [
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'a' * 10 ** 10 }}",
        "{{ 10 ** 10 * [1] }}",
        "{{ [[[1] * 999] * 999] * 999 }}",
        "{{ range(10 ** 30) }}",
        "{{ 'a' | center(10 ** 10) }}",
        "{{ ['a'] | map('center', 10 ** 10) }}",
        "{{ '%9999999999s' | format('a') }}",
        "{{ '%*s' % (10 ** 10, 'a') }}",
        "{{ ('%(a)s' * 900) % {'a': 'a' * 900000} }}",
        "{{ ('a\n' * 99999) | indent(99999) }}",
        "{{ range(9999) | join('a' * 99999) }}",
        "{{ ('a' * 99999).join(range(9999)) }}",
        "{{ ('a' * 99999) | replace('', 'a' * 99999) }}",
        "{{ ('a' * 99999).replace('a', 'a' * 99999) }}",
        "{{ ('a' * 999999).rsplit('b' + 'a' * 99999) }}",
        "{{ [1] | batch(10 ** 10, 0) }}",
        "{{ 1 | round(0 - 10 ** 10) }}",
        "{{ ([draft] * 99999) | join }}",
        "a {{ [draft] * 99999 }}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "{% for a in range(9999) %}" + "text " * 999 + "{% endfor %}",
        "{% for a in range(9999) %}{{ draft }}{% endfor %}",
        "{% set a = range(9999) %}{% for b in a if b in a %}{% endfor %}",
        "{% set a = 'a' %}" + "{% set a = a ~ a %}" * 60,
        "{% set a = [1] %}" + "{% set a = [a, a] %}" * 60,
        "{% set a = 9 %}" + "{% set a = a * a %}" * 60,
        "{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}",
        "{{ 1" + " + 1" * 5000 + " }}",
        "{% for a in [1] %}" * 30 + "{% endfor %}" * 30,
        "{{ " + "9" * 9999 + " }}",
        "{{ 1e999 }}",
        "{{ 1 }}" * 6000,
        "{% set a = [0.5] * 400000 %}{% for b in range(3) %}{{ a | unique | length }}{% endfor %}",
        "{% set a = [0.5] * 400000 %}{% for b in range(5) %}{{ a | argmax }}{% endfor %}",
        "{{ ('a ' * 300000) | title }}",
    ],
    ids=lambda text: text[:45],
)
def test_runaway_templates_are_refused(text):
    with pytest.raises(StrategyError, match=r"too (large|much|deeply)|nested too|at most"):
        render(text, draft=Reply("a" * 5000))


def test_the_work_of_a_refused_rendering_is_reported():
    reported = []
    with reporting_work(reported.append), pytest.raises(StrategyError, match="too much"):
        render("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}")
    assert sum(reported) > MAX_WORK


def test_a_value_that_doubles_each_round_is_refused():
    previous = [1]
    with pytest.raises(StrategyError, match="too"):
        for _ in range(30):
            previous = [render("{{ previous }}", previous=previous)] * 2


def test_a_large_honest_strategy_is_within_the_limits():
    chains = [Reply("a" * 4000, token_confidences=(1.0,) * 1024)] * 200
    scores = "{{ chains | map(attribute='token_confidences') | map('lowest_window', 64) }}"
    assert render(scores, chains=chains) == [1.0] * 200
    assert len(render("{% for c in chains %}{{ c }}{% endfor %}", chains=chains)) == 800_000
    shares = "{% for c in chains %}{{ loop.index // chains | length }}{% endfor %}"
    assert render(shares, chains=chains * 10) == "0" * 1999 + "1"
    assert render("{% for a in range(9999) %}{{ {'b': a}.c | default('') }}{% endfor %}") == ""


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(25))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# " + "a" * 70_000, "too large"),
        (ALIASES, "too large"),
        ("a: &a " + "a" * 50_000 + "\nb: [*a, *a, *a, *a]", "too large"),
        ("a: &a [*a]", "nested too deeply"),
        # Reading stops at the limit, so the broken syntax after it is never seen.
        ("a: " + "[" * 40 + "}", "nested too deeply"),
        ("a: [" + "1," * 11_000 + "}", "10,000 values"),
        ("nodes: {}\noutput: [&a '" + "{{ a }}" * 600 + "'" + ", *a" * 9 + "]", "5,000 parts"),
        ("nodes: {}\noutput: !!python/name:os.getcwd ''", "tags are not allowed"),
        ("nodes: {}\noutput: '{{ 9 ** (9 ** 9) }}'", "too large"),
        ("nodes: {a: {type: sample, prompt: a, n: 99999999}}\noutput: 1", "10000"),
        ("nodes: {a: {type: sample, prompt: a, images: [photo.png]}}\noutput: 1", "never a file"),
        ("nodes: {a: {type: cot, model: org/weights}}\noutput: 1", "should be a role"),
    ],
    ids=lambda text: text[:30],
)
def test_files_past_a_limit_are_refused(mistakes, text, message):
    assert message in mistakes(text)[0]


@pytest.mark.parametrize(("uses", "files", "message"), [(4, 8, "too many"), (1, 30, "too deeply")])
def test_includes_are_bounded(write, mistakes, uses, files, message):
    write("nodes: {}\noutput: 1", f"{files}.yaml")
    for level in range(files):
        nodes = ", ".join(f"n{use}: {{type: {level + 1}.yaml}}" for use in range(uses))
        write(f"nodes: {{{nodes}}}\noutput: 1", f"{level}.yaml")
    assert message in mistakes("nodes: {a: {type: 0.yaml}}\noutput: 1")[0]


def test_the_comments_of_included_files_count(write, mistakes):
    for name in "abcd":
        write("nodes: {}\noutput: 1\n#" + "x" * 60_000, f"{name}.yaml")
    nodes = ", ".join(f"{name}: {{type: {name}.yaml}}" for name in "abcd")
    (mistake,) = mistakes(f"nodes: {{{nodes}}}\noutput: '{{{{ a }}}}'")
    assert mistake.startswith("d.yaml:1:1: this is too large (the limit is 200,000 characters")


def test_a_large_file_that_is_no_strategy_is_not_read_for_every_node(write, mistakes):
    write("#" + "x" * 60_000, "notes.yaml")
    nodes = ", ".join(f"n{index}: {{type: notes.yaml}}" for index in range(50))
    assert len(mistakes(f"nodes: {{{nodes}}}\noutput: 1")) == 4


@pytest.mark.parametrize("value", ["{type: cot, nope: 1}", "{type: value, of: '{{ ] }}'}"])
def test_reading_stops_after_a_hundred_mistakes(mistakes, value):
    nodes = ", ".join(f"n{index}: {value}" for index in range(150))
    assert len(mistakes(f"nodes: {{{nodes}}}\noutput: 1")) == 100


@pytest.mark.parametrize("name", ["notes.txt", "notes.yaml"])
@pytest.mark.parametrize(
    "content",
    [
        "private: 1",
        "a: *private",
        "private",
        "private: 1\nnodes: 3",
        "private: 1\njob: {nodes: 3, output: log}",
    ],
)
def test_an_included_file_that_is_no_strategy_is_not_quoted(write, mistakes, name, content):
    write(content, name)
    (mistake,) = mistakes(f"nodes: {{a: {{type: ./{name}}}}}\noutput: 1")
    assert mistake.startswith("s.yaml:1:19:")
    assert "private" not in mistake


def test_a_type_cannot_be_an_absolute_path(write, mistakes, tmp_path):
    other = tmp_path / write("nodes: {}\noutput: 1", "other.yaml")
    assert "relative" in mistakes(f"nodes: {{a: {{type: '{other}'}}}}\noutput: 1")[0]


def test_messages_hold_no_escape_codes(mistakes):
    assert "\\x1b[2J" in mistakes('"\\e[2J": 1\nnodes: {}\noutput: 1')[0]
