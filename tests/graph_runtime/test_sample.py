import pytest

from tests.graph_runtime.helpers import ANSWER, picture, prompts
from tts_graph import ScriptedModel, TtsGraphError
from tts_graph.backends.base import Completion, Message, Request


def one(keys="", output="{{ a }}"):
    return f'nodes: {{a: {{type: sample, prompt: P, {keys}}}}}\noutput: "{output}"'


def field(ask, name, model, keys=""):
    return ask(one(keys, f"{{{{ a.{name} }}}}"), model)["text"]


def test_every_key_reaches_the_request(ask):
    model = ScriptedModel(ANSWER)
    keys = "system: S, prefill: So, temperature: 0.5, top_p: 0.9, top_k: 7, min_tokens: 2, "
    ask(one(keys + "max_tokens: 50, stop: END, drop_images_after: 3"), model)
    [request] = model.requests
    messages = (Message("system", "S"), Message("user", "P"))
    assert request == Request(messages, "So", 0.5, 0.9, 7, 2, 50, ("END",), request.seed, 3)


def test_greedy_requests_are_equal_whatever_cannot_matter(ask):
    model = ScriptedModel(ANSWER)
    ask(one(), model)
    ask(one("top_p: 0.5, top_k: 3"), model, seed=9)
    assert model.requests == [Request((Message("user", "P"),))] * 2


@pytest.mark.parametrize("n", [0, 1, 3])
def test_n_gives_a_list(ask, n):
    assert ask(one(f"n: {n}", "{{ a | length }}"), ScriptedModel(ANSWER))["answer"] == str(n)


def test_second_round_continues_the_conversation_greedily(ask):
    model = ScriptedModel(["I think the answer is 6.", "8"])
    keys = "system: S, prefill: 'Well, ', temperature: 0.8, stop: X, max_tokens: 9"
    result = ask(one(keys), model, {"images": [picture()]})
    first, second = model.requests
    chain = "Well, I think the answer is 6."
    post_prompt = "Q?\nAnswer the question using a single word, number or short phrase."
    assert second == Request(
        (*first.messages, Message("assistant", chain), Message("user", post_prompt))
    )
    assert (result["answer"], result["text"], result["found_by"]) == ("8", chain, "second_round")
    assert [call["second_round"] for call in result["calls"]] == [False, True]
    assert [call["found_by"] for call in result["calls"]] == ["statement", "bare"]


def test_a_cut_off_chain_gets_a_second_round(ask):
    result = ask(one("max_tokens: 2"), ScriptedModel(["Let me see <answer>1</answer>", "4"]))
    assert (result["answer"], result["text"]) == ("4", "Let me ")
    assert result["calls"][0]["truncated"]


def test_the_chains_answer_stands_when_the_second_round_has_none(ask):
    result = ask(one(), ScriptedModel(["The answer is 6.", ""]))
    assert (result["answer"], result["found_by"]) == ("6", "statement")


@pytest.mark.parametrize(("expect", "answer"), [("direct", "7"), ("text", None)])
def test_only_tags_has_a_second_round(ask, expect, answer):
    result = ask(one(f"expect: {expect}"), ScriptedModel(["7"]))
    assert (result["answer"], result["usage"]["calls"]) == (answer, 1)


def test_reply_fields(ask):
    model = ScriptedModel(ANSWER, probability=0.5)
    assert field(ask, "reasoning", model) == "Because."
    assert field(ask, "tokens", model) == "2"
    assert float(field(ask, "logprob", model)) == pytest.approx(-0.6931, abs=1e-4)
    assert field(ask, "token_confidences | length", model) == "2"


def test_confidence_is_the_probability_of_the_answers_own_tokens(ask):
    ends, logprobs = (8, 9, 10, 19, 19), (-5.0, -0.1, -0.2, -5.0, -5.0)
    completion = Completion("<answer>42</answer>", False, 1, 5, ends, logprobs)
    result = ask(one("prefill: 'Thinking. '"), ScriptedModel([completion]))
    assert result["confidence"] == pytest.approx(0.7408, abs=1e-4)


def test_confidence_comes_from_the_second_round_and_is_zero_without_an_answer(ask):
    second = Completion("8", False, 1, 1, (1,), (-1.0,))
    assert ask(one(), ScriptedModel(["Hmm, so", second]))["confidence"] == pytest.approx(
        0.36788, 1e-4
    )
    assert ask(one(), ScriptedModel(""))["confidence"] == 0


def test_a_figure_that_the_backend_lacks_is_an_error_only_when_used(ask):
    model = ScriptedModel(lambda request: Completion(ANSWER, False, 1, 2))
    assert ask(one(), model)["confidence"] is None
    with pytest.raises(TtsGraphError, match=r"strategy.yaml:2:.*log-probabilities"):
        field(ask, "confidence", model)


def test_an_empty_reply_is_truthy(ask):
    assert (
        ask(one("expect: text", "{{ 'yes' if a else 'no' }}"), ScriptedModel(""))["text"] == "yes"
    )


@pytest.mark.parametrize(
    ("keys", "cap", "budget"),
    [("", 2000, 2000), ("", 300, 300), ("max_tokens: 50", 300, 50), ("max_tokens: 500", 300, 300)],
)
def test_max_tokens_replaces_the_default_and_caps(ask, keys, cap, budget):
    model = ScriptedModel(ANSWER)
    ask(one(keys), model, max_tokens=cap)
    assert model.requests[0].max_tokens == budget


@pytest.mark.parametrize(
    ("keys", "prefill"), [("", "So"), ("expect: direct", ""), ("prefill: Own", "Own")]
)
def test_only_tags_samples_inherit_the_prefill(ask, keys, prefill):
    model = ScriptedModel(ANSWER)
    ask(one(keys), model, prefill="So")
    assert model.requests[0].prefill == prefill


def test_a_role_takes_both_rounds_and_falls_back_to_the_main_model(ask):
    main, judge = ScriptedModel(ANSWER), ScriptedModel("7")
    ask(one("model: judge"), main, roles={"judge": judge})
    assert (len(main.requests), len(judge.requests)) == (0, 2)
    ask(one("model: judge"), main)
    assert prompts(main) == ["P"]
