import json
from typing import get_args

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.shared_data import DATA, needs_data
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.answers import Kind, extract_answer, find_answer

PETS = ["cat", "dog", "parrot"]


@pytest.mark.parametrize(
    ("reply", "method", "written", "reasoning"),
    [
        ("It barks. <answer> B </answer>", "tags", "B", "It barks. "),
        ("It barks. <answer>a dog</answer> Done.", "tags", "a dog", "It barks.  Done."),
        ("<answer>B</answer>\nAnswer: B", "tags", "B", "\nAnswer: B"),
        ("It barks. So, the answer is $\\boxed{B}$.", "boxed", "B", "It barks. "),
        ("It barks. Thus the answer is (B) dog. Bye.", "statement", "B", "It barks.  Bye."),
        ("It barks.\n**Final Answer:** B", "statement", "B", "It barks.\n"),
        ("It barks.\nAnswer: B. dog", "statement", "B", "It barks.\n"),
        ("It barks. &lt;answer&gt;B&lt;/answer&gt;", "tags", "B", "It barks. "),
        ("它叫。答案：Ｂ", "statement", "Ｂ", "它叫。"),
        (" B. dog\nIt barks.", "bare", "B", "\nIt barks."),
        ("It barks. So it is a dog.", "prose", "a dog", "It barks. "),
    ],
)
def test_records_how_and_where(reply, method, written, reasoning):
    found = find_answer(reply, kind="choice", choices=PETS)
    start, end = found.statement
    assert (found.answer, found.method) == ("B", method)
    assert reply[slice(*found.span)] == written
    assert reply[:start] + reply[end:] == reasoning


@pytest.mark.parametrize(
    ("reply", "kind", "expected"),
    [
        ("<answer>B</answer> This is bec", "choice", "B"),
        ("It barks. <answer>B", "choice", "B"),
        ("It barks. <answer>B</ans", "choice", "B"),
        ("The answer is B. To check this, we", "choice", "B"),
        ("The answer is B. So the final answer is", "choice", "B"),
        ("B", "choice", "B"),
        ("B. dog, which is lying on the", "choice", "B"),
        ("The answer is A", "choice", None),
        ("Looking at the picture, I see a dog", "choice", None),
        ("It might be (B), although", "choice", None),
        ("<think>The answer is B. But let me", "choice", None),
        ("Answer: A, B", "multi_choice", None),
        ("Yes, the two lines are", "yes_no", "yes"),
        ("The answer is no", "yes_no", None),
        ("The answer is 12", "open", None),
        ("The answer is 12.", "open", None),
        ("The answer is 12. We can check", "open", "12"),
        ("<answer>New", "open", None),
        ("<answer>New York</ans", "open", "New York"),
        ("\\boxed{\\frac{1}{2", "open", None),
        ("The picture shows a", "open", None),
    ],
)
def test_a_cut_off_reply_counts_only_for_a_finished_answer(reply, kind, expected):
    found = find_answer(reply, kind=kind, choices=PETS, truncated=True)
    assert (found and found.answer) == expected


@pytest.mark.parametrize(
    ("reply", "kind", "expected"),
    [
        ("<answer>A</answer> or <answer>B</answer>", "choice", None),
        ("It is <answer>A</answer>, or maybe <answer>B</answer>.", "multi_choice", None),
        ("<answer>yes</answer> / <answer>no</answer>", "yes_no", None),
        ("<answer>3</answer> or <answer>4</answer>", "open", None),
        ("<answer>dog</answer> or <answer>B</answer>", "choice", "B"),
        ("<answer>1/2</answer> or <answer>0.5</answer>", "open", "0.5"),
        ("<answer>A</answer> Or so I thought. <answer>B</answer>", "choice", "B"),
    ],
)
def test_tags_that_offer_alternatives_give_no_answer(reply, kind, expected):
    assert extract_answer(reply, kind, PETS) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "<answer>B</answer>\nAssistant: Anything else?",
        "<answer>B</answer>\nUser: And on the left?\nAssistant: <answer>A</answer>",
        "<answer>B</answer><|im_end|>\n<|im_start|>assistant\n<answer>A</answer>",
        "User: Reply as in <answer>A</answer>\nAssistant: <answer>B</answer>",
        "A chat. USER: Reply as in <answer>A</answer>\nASSISTANT: B",
        "Answer in <answer>...</answer> tags.\nAssistant: B",
    ],
)
def test_only_the_models_own_turn_counts(reply):
    assert extract_answer(reply, choices=PETS) == "B"


def test_kind_follows_from_the_choices():
    assert extract_answer("Answer: dog", choices=PETS) == "B"
    assert extract_answer("Answer: dog") == "dog"


def test_a_wrong_kind_lists_the_right_ones():
    with pytest.raises(TtsGraphError, match="choice, multi_choice, yes_no, open, not 'mcq'"):
        extract_answer("B", kind="mcq")


def test_choices_in_one_string_are_refused():
    with pytest.raises(TtsGraphError, match="list"):
        extract_answer("B", choices="cat, dog")


def test_an_answer_after_a_long_loop_is_found():
    assert extract_answer("The answer is (A or " * 20_000 + "\nAnswer: B", choices=PETS) == "B"


PIECES = [
    *'ABCIab12 \n.,:()*${}"?İß。Ｂ',
    *["<answer>", "</answer>", "<think>", "</think>", "\\boxed{", "Answer:", " the answer is "],
    *["<|begin_of_box|>", "<|end_of_box|>", "Wait, that's wrong. ", "actually, it's "],
    *[" is the answer", "option ", " or ", " and ", "not ", "yes", "no", "dog", "So ", "**", ". "],
    *["<answer>A</answer>", "<answer>C</answer>", "&lt;answer&gt;", "&lt;/answer&gt;", "</s>"],
    *["\nA. True", "\nB. False", " / C: yes", "✅", "❌", "{{ x }}", "<image>"],
]
replies = st.text() | st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
options = st.none() | st.just(PETS) | st.lists(replies, max_size=3)


@seed(0)
@settings(max_examples=600, deadline=None, database=None)
@given(replies, st.sampled_from(get_args(Kind)), options, st.booleans())
def test_extraction_never_raises_and_spans_are_valid(reply, kind, choices, truncated):
    found = find_answer(reply, kind=kind, choices=choices, truncated=truncated)
    if found:
        assert found.answer
        assert 0 <= found.statement[0] <= found.span[0] < found.span[1]
        assert found.span[1] <= found.statement[1] <= len(reply)


@needs_data
def test_real_replies():
    rows = [json.loads(line) for line in (DATA / "extraction.jsonl").read_bytes().splitlines()]
    answers = [extract_answer(row["response"], row["kind"], row["choices"]) for row in rows]
    assert answers == [row["expected"] for row in rows]
