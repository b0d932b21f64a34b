import pytest

import tts_graph

CHAIN = "word " * 30 + "<answer>7</answer>"


@pytest.mark.parametrize(
    ("strategy", "replies", "options", "is_short"),
    [
        ("cot", "<answer>7</answer>", {}, True),
        ("cot", "7", {}, True),
        ("cot", CHAIN, {}, False),
        ("cot", ["word " * 30, "7"], {}, False),
        ("cot", CHAIN, {"max_tokens": 4}, False),
        ("baseline", "7", {}, False),
        ("self_consistency", [CHAIN, *["<answer>7</answer>"] * 2], {"n": 3}, True),
        ("self_consistency", [CHAIN, CHAIN, "<answer>7</answer>"], {"n": 3}, False),
    ],
)
def test_only_chains_that_the_model_kept_short_are_noticed(strategy, replies, options, is_short):
    graph = tts_graph.load(strategy, tts_graph.ScriptedModel(replies), **options)
    notice = tts_graph.short_chains_notice(graph.invoke({"question": "Q?"})["calls"])
    assert "--prefill" in notice if is_short else notice is None
