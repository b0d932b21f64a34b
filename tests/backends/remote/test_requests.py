import json
import math
import sys

import PIL.Image
import pytest

from tests.backends.remote.mock_server import Refusal, Reply, ask, token
from tts_graph.backends.base import BackendError
from tts_graph.backends.images import load_data_url, load_image
from tts_graph.backends.remote import RemoteModel

NEUTRAL = {"temperature": 0, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
VLLM = {"top_k": -1, "min_p": 0, "repetition_penalty": 1, "min_tokens": 0}


@pytest.mark.parametrize(
    ("owner", "own"),
    [
        ("vllm", VLLM),
        ("sglang", VLLM),
        ("llamacpp", {"top_k": 0, "min_p": 0, "repeat_penalty": 1}),
        ("library", {}),
        (None, {}),
    ],
)
async def test_every_sampling_value_is_sent(server, connect, owner, own):
    await connect(owner, logprobs=False).generate(ask(seed=2**63 + 2**31 + 5, max_tokens=9))
    messages = [{"role": "user", "content": "Why?"}]
    expected = {"model": "m", "messages": messages, "seed": 5, "max_tokens": 9, **NEUTRAL, **own}
    assert server.bodies == [expected]


async def test_transformers_is_told_to_sample(server, connect):
    model = connect()
    server.card = {"id": "m", "owned_by": "someone", "status": {"value": "loaded"}}
    await model.generate(ask(temperature=0.8, stop=("x",)))
    assert json.loads(server.bodies[0]["generation_config"])["do_sample"] is True
    assert "stop" not in server.bodies[0]


async def test_openai_gets_its_length_field_and_four_stops(server, connect):
    stops = ("1", "2", "3", "4", "the")
    reply = await connect(server="openai").generate(ask(max_tokens=9, stop=stops))
    [body] = server.bodies
    assert (body["max_completion_tokens"], body["stop"]) == (9, ["1", "2", "3", "4"])
    assert "max_tokens" not in body
    assert reply.text == "Hello "


async def test_images_are_scaled_and_come_first(server, connect):
    image = load_image(PIL.Image.new("RGB", (200, 100), "red"))
    await connect(image_size=50).generate(ask(images=(image,)))
    picture, text = server.bodies[0]["messages"][0]["content"]
    sent = load_data_url(picture["image_url"]["url"])
    assert (sent.width, sent.height, text["text"]) == (50, 25, "Why?")


async def test_extra_body_adds_fields_and_replaces_none(server, connect):
    model = connect(extra_body={"reasoning_effort": "low", "temperature": 2})
    await model.generate(ask())
    assert (server.bodies[0]["reasoning_effort"], server.bodies[0]["temperature"]) == ("low", 0)
    assert model.identity != connect().identity


@pytest.mark.parametrize(
    ("kind", "feature", "value"),
    [
        ("openai", "prefill", "So"),
        ("transformers", "prefill", "So"),
        ("ollama", "top_k", 5),
        ("llama.cpp", "min_tokens", 5),
        ("vllm", "drop_images_after", 0),
    ],
)
async def test_a_missing_feature_is_refused_before_any_call(server, connect, kind, feature, value):
    with pytest.raises(BackendError, match=f"does not support {feature}"):
        await connect(server=kind).generate(ask(temperature=1, **{feature: value}))
    assert server.bodies == []


@pytest.mark.parametrize("limit", [{"max_tokens": 1}, {"min_tokens": 9}])
async def test_an_ignored_limit_is_an_error(server, connect, limit):
    server.play(Reply(["a", "b", "c"]))
    with pytest.raises(BackendError, match=f"ignored {next(iter(limit))}"):
        await connect("vllm").generate(ask(**limit))


async def test_refused_fields_that_change_no_reply_are_dropped_for_good(server, connect):
    def respond(body):
        if "max_tokens" in body:
            return Refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        return Refusal(403, "You may not request logprobs") if "logprobs" in body else Reply(["a"])

    server.respond = respond
    model = connect()
    assert (await model.generate(ask(max_tokens=5))).logprobs is None
    await model.generate(ask(max_tokens=5))
    assert len(server.bodies) == 4
    assert server.bodies[-1]["max_completion_tokens"] == 5


async def test_an_error_that_quotes_the_request_costs_later_calls_nothing(server, connect):
    server.respond = lambda body: Refusal(400, f"bad role in {body}")
    model = connect()
    with pytest.raises(BackendError, match="bad role"):
        await model.generate(ask())
    server.play(Reply(["a"]))
    await model.generate(ask())
    assert server.bodies[-1] == server.bodies[0]


async def test_a_refused_temperature_is_not_dropped(server, connect):
    server.play(Refusal(400, "'temperature' does not support 0 with this model"))
    with pytest.raises(BackendError, match="answered 400: 'temperature' does not support"):
        await connect().generate(ask())


async def test_sglang_is_not_asked_for_scaled_logprobs(server, connect):
    model = connect("sglang")
    await model.generate(ask(temperature=0.8))
    await model.generate(ask())
    assert ["logprobs" in body for body in server.bodies] == [False, True]


async def test_prefill_leaves_the_turn_open(server, connect):
    await connect("vllm").generate(ask(prefill="First,"))
    [body] = server.bodies
    assert body["messages"][-1] == {"role": "assistant", "content": "First,"}
    assert (body["continue_final_message"], body["add_generation_prompt"]) == (True, False)


def templated(added_tokens, echo=False):
    def respond(body):
        last = body["messages"][-1]
        if last["role"] != "assistant":
            return Reply(["Hi"])
        return Reply([last["content"] * echo + " then"], prompt_tokens=7 + added_tokens)

    return respond


@pytest.mark.parametrize("echo", [False, True])
async def test_prefill_is_tried_out_once_on_other_servers(server, connect, echo):
    server.respond = templated(1, echo)
    model = connect("llamacpp")
    assert [(await model.generate(ask(prefill="First,"))).text for _ in "12"] == [" then"] * 2
    assert len(server.bodies) == 4


@pytest.mark.parametrize("added_tokens", [0, 6], ids=["dropped", "closed"])
async def test_a_silently_ignored_prefill_is_an_error(server, connect, added_tokens):
    server.respond = templated(added_tokens)
    with pytest.raises(BackendError, match="does not support prefill"):
        await connect().generate(ask(prefill="First,"))


async def test_vllm_scores_every_token_of_an_option(server, connect):
    start = [("is", -9.0)]
    prompts = {
        "is ": [*start, (" ", -5.0)],
        "is red": [*start, (" red", -1.0)],
        "is dark green": [*start, (" dark", -2.0), (" green", -0.5)],
    }

    def respond(body):
        tokens = prompts[body["messages"][-1]["content"]]
        positions = [None, *({name: {"logprob": logprob}} for name, logprob in tokens)]
        return Reply(["x"], extra={"prompt_logprobs": positions})

    server.respond = respond
    scores = await connect("vllm").score(ask(prefill="is "), ["red", "dark green"])
    assert scores.logprobs == (-1.0, -2.5)


async def test_other_servers_score_only_options_among_the_top_tokens(server, connect):
    top = [{"token": " yes", "logprob": math.log(0.7)}, {"token": " no", "logprob": math.log(0.2)}]
    server.respond = lambda body: Reply([" yes"], tokens=[token(" yes") | {"top_logprobs": top}])
    model = connect()
    assert (await model.score(ask(), ["no", "yes"])).logprobs == (math.log(0.2), math.log(0.7))
    with pytest.raises(BackendError, match="20 likeliest"):
        await model.score(ask(), ["yes", "not sure"])


async def test_no_logprobs_means_no_scores(connect):
    with pytest.raises(BackendError, match="gives no log-probabilities"):
        await connect().score(ask(), ["yes", "no"])


@pytest.mark.parametrize(
    "option",
    [
        {"max_concurrency": 0},
        {"timeout": 0},
        {"image_size": -1},
        {"max_retries": -1},
        {"server": "x"},
    ],
)
def test_bad_options_are_named(connect, option):
    with pytest.raises(BackendError, match=f"{next(iter(option))} must"):
        connect(**option)


def test_a_missing_extra_is_named(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(BackendError, match=r"tts-graph\[remote\]"):
        RemoteModel("m", base_url=server.url)
