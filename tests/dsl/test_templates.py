import math

import pytest

from tests.dsl.fakes import Reply, render
from tts_graph.dsl.mistakes import StrategyError
from tts_graph.dsl.sandbox import SANDBOX, register_filter

SCOPE = {
    "draft": Reply(),
    "chains": [Reply("one", "A"), Reply("two", "B"), Reply("three", "A"), Reply("four", None)],
    "skipped": None,
    "question": "Is {{ 7 * 7 }} text?",
    "amount": "1,000",
    "result": 2,
    "odds": {"yes": 0.25, "items": 0.75},
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{ result + 1 }}", 3),
        ("  {{ result > 1 }}\n", True),
        ("{{ amount }}", "1,000"),
        ("{{ 1 }}{{ 2 }}", "12"),
        ("{{ skipped }}", None),
        ("Q: {{ question }}", "Q: Is {{ 7 * 7 }} text?"),
        ("{{ (1, 2) }}", [1, 2]),
        ("{{ range(3) }}", [0, 1, 2]),
        ("{{ chains | map(attribute='answer') | select }}", ["A", "B", "A"]),
        ("{{ chains | selectattr('answer', 'eq', 'A') | join('+') }}", "one+three"),
        ("{{ odds | dictsort }}", [["items", 0.75], ["yes", 0.25]]),
        ("{{ odds.items() }}", [["yes", 0.25], ["items", 0.75]]),
        ("{{ odds.yes + odds['items'] }}", 1.0),
        ("{{ odds.no | default(0) }}", 0),
        ("{{ odds.no is defined }}", False),
        ("{{ draft.token_confidences[1:3] }}", [1.0, 2.0]),
        ("{{ draft.text.lower().split()[-1] }}", "b."),
        ("{{ amount.startswith(('1', '2')) }}", True),
        ("{{ draft ~ '!' ~ 1 }}", "So it is B.!1"),
        ("All: {{ chains[:2] }}", "All: ['one', 'two']"),
        ("{{ chains[:1] | tojson }}", '["one"]'),
        ("{{ '%.1f%% of %s' | format(12.34, draft) }}", "12.3% of So it is B."),
        ("{{ '%s-%s' % (1, 2) }}", "1-2"),
        ("{{ [[1], [2]] | sum(start=[]) }}", [1, 2]),
        ("{{ 1 if skipped }}", None),
        ("a{{ 1 if skipped }}", "a"),
        (
            "  {% for c in chains[:2] %}\n{{ loop.index }} {{ c }}\n  {% endfor %}\nend\n",
            "1 one\n2 two\nend",
        ),
        ("{% for a, b in [1, 2] | zip([3, 4]) if a > 1 %}{{ a * b }}{% endfor %}", "8"),
        ("{% set x = 2 %}{% with y = x + 1 %}{{ y }}{% endwith %}", "3"),
        ("no template\n", "no template\n"),
        ("{% raw %}{{ x }}{% endraw %}", "{{ x }}"),
        ("{{ [1, 5, 5] | argmax }}", 1),
        ("{{ odds | argmax }}", "items"),
        ("{{ [1000, 1000] | softmax }}", [0.5, 0.5]),
        ("{{ draft.token_confidences | lowest_window(2) }}", 1.5),
        ("{{ draft.token_confidences | lowest_window(99) }}", 3.25),
        ("{{ chains | lead }}", 1),
        ("{{ [chains, chains, skipped] | lead }}", 2),
        ("{{ [] | lead_probability }}", 0.5),
        ("{{ [[1, 2], 3] | flatten }}", [1, 2, 3]),
    ],
)
def test_renders(text, expected):
    rendered = render(text, **SCOPE)
    assert rendered == expected
    assert type(rendered) is type(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ missing }}", "'missing' is undefined"),
        ("{{ draft.anwser }}", "did you mean 'answer'"),
        ("{{ draft.private }}", "no field 'private'"),
        ("{{ skipped.answer }}", "none has no field 'answer'"),
        ("{{ chains | map(attribute='anwser') }}", "no field 'anwser'"),
        ("{{ chains[9] }}", "no item 9"),
        ("{{ [] | first }}", "empty"),
        ("a {{ skipped }}", "cannot print none"),
        ("{{ 'a' ~ skipped }}", "cannot print none"),
        ("{{ [skipped] | join }}", "cannot print none"),
        ("{{ skipped | upper }}", "cannot print none"),
        ("{{ draft.confidence > 0.5 }}", "gives no log-probabilities"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ chains | draw(5) }}", "cannot draw 5 of 4"),
        ("{{ [1] | softmax(0) }}", "greater than 0"),
        ("{{ chains | argmax }}", "list of numbers"),
    ],
)
def test_refuses(text, message):
    with pytest.raises(StrategyError, match=message):
        render(text, **SCOPE)


def test_softmax_has_a_temperature():
    low, high = render("{{ [0, 1] | softmax(0.5) }}")
    assert high / low == pytest.approx(math.e**2)


def test_lead_probability_first_passes_95_percent_at_the_published_counts():
    def stops(first, second):
        return (
            render("{{ votes | lead_probability }}", votes=["A"] * first + ["B"] * second) >= 0.95
        )

    assert [next(a for a in range(b, 20) if stops(a, b)) for b in range(3)] == [4, 6, 8]


def test_draw_is_seeded_and_without_replacement():
    text = "{{ [range(50) | draw(50), range(50) | draw(50)] }}"
    first, second = render(text, seed=1)
    assert sorted(first) == list(range(50))
    assert first != second
    assert render(text, seed=1) == [first, second] != render(text, seed=2)


def test_a_registered_filter_is_usable(monkeypatch):
    monkeypatch.setattr(SANDBOX, "filters", dict(SANDBOX.filters))
    register_filter("twice", lambda value: (value, value))
    assert render("{{ [1] | map('twice') | first }}") == [1, 1]
