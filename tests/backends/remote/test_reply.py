import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.backends.remote.mock_server import ask, token
from tts_graph.backends.remote.reply import ReplyReader


def read(text, tokens, billed=None):
    reader = ReplyReader("m", ask(), None)
    reader.add_text(text)
    reader.add_logprobs({"content": tokens})
    reader.completion_tokens = billed
    return reader.finish()


@settings(deadline=None)
@given(st.lists(st.text("abc", max_size=4)), st.text("abc", min_size=1, max_size=4))
def test_a_stop_string_is_never_heard_however_the_text_is_split(pieces, stop):
    heard = []
    reader = ReplyReader("m", ask(stop=(stop,)), heard.append)
    reader.finish_reason = "length"
    for piece in pieces:
        reader.add_text(piece)
    reply, whole = reader.finish(), "".join(pieces)
    assert reply.text == "".join(heard) == whole.partition(stop)[0]
    assert reply.truncated == (stop not in whole)


@pytest.mark.parametrize(
    ("text", "tokens", "ends"),
    [
        ("é!", [token("?", data=[0xC3]), token("?", data=[0xA9]), token("!")], (0, 1, 2)),
        ("A b", [token(" A"), token(" b"), token("</s>")], (1, 3, 3)),
        ("A b", [token("A"), token("<pad>"), token(" b")], (1, 1, 3)),
        ("A b", [token("A"), token(" bSTOP")], (1, 3)),
        ("A b", [token("thought"), token("A"), token(" b")], None),
        ("A b", [token("A")], None),
    ],
)
def test_token_offsets(text, tokens, ends):
    assert read(text, tokens).token_ends == ends


def test_figures_that_were_not_given_are_none():
    few_rivals = read("a", [token("a", rivals=5)])
    assert (few_rivals.logprobs, few_rivals.token_confidences) == ((-0.5,), None)
    assert read("a", [token("a", -9999.0)]).logprobs is None
    hidden_reasoning = read("a", [token("a")], billed=40)
    assert (hidden_reasoning.completion_tokens, hidden_reasoning.logprobs) == (40, None)


def test_an_unlisted_end_of_turn_keeps_one_figure_for_each_token():
    reply = read("a", [token("a")], billed=2)
    assert (reply.completion_tokens, reply.logprobs) == (1, (-0.5,))
