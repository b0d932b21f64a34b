"""What a request may and may not ask for."""

import json
import threading

import pytest

from tests.tts_graph.server.serving import asking, body, picture, refusal
from tts_graph import ScriptedModel
from tts_graph.backends import images
from tts_graph.server import limits

TOOL = {"type": "function", "function": {"name": "look"}}
USER = {"role": "user", "content": "How many?"}
WORDY = """
params:
  prompt: {type: template, default: "{{ question }}"}
  note: ""
nodes:
  reply: {type: sample, expect: text, prompt: "{{ prompt }} {{ note }}"}
output: "{{ reply }}"
"""


def test_the_defaults_that_clients_send_are_accepted(server):
    image = {"type": "image_url", "image_url": {"url": picture(), "detail": "auto"}}
    defaults = {
        "messages": [{"role": "user", "name": "planner", "content": [image]}],
        "n": 1,
        "temperature": 1,
        "top_p": 1.0,
        "frequency_penalty": 0.0,
        "presence_penalty": 0,
        "logprobs": False,
        "logit_bias": {},
        "tools": [],
        "tool_choice": "auto",
        "stop": None,
        "response_format": {"type": "text"},
        "stream": False,
        "user": "a",
        "store": False,
        "max_tokens": None,
        "reasoning_effort": None,
        "stream_options": None,
    }
    assert server.post(**defaults).status_code == 200


@pytest.mark.parametrize(
    "field",
    [
        {"n": 2},
        {"tools": [TOOL]},
        {"tool_choice": "required"},
        {"logprobs": True},
        {"response_format": {"type": "json_object"}},
        {"frequency_penalty": 0.5},
        {"reasoning_effort": "high"},
        {"store": True},
        {"k": 3},
        {"limits": {"calls": 1000}},
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(server, field):
    assert refusal(server.post(**field)) == (400, "unsupported_parameter", *field)
    assert not server.requests


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"messages": []}, "messages: "),
        ({"messages": [{"role": "tool", "content": "3"}]}, "messages[0].role: "),
        ({"messages": [{**USER, "tool_calls": [TOOL]}]}, "messages[0].tool_calls: "),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "holds 'image_url'"),
        ({"messages": [{"role": "user", "content": [{"type": "file", "file": {}}]}]}, ".file: "),
        ({"messages": [USER, {"role": "assistant", "content": "It"}]}, "must end with"),
        ({"messages": [{"role": "user", "content": ""}]}, "empty"),
        ({"messages": asking("?", "data:image/png;base64,AAAA")}, "not an image"),
        ({"max_tokens": 0}, "max_tokens: "),
        ({"max_tokens": "9"}, "max_tokens: "),
        ({"kind": "essay"}, "'kind' must be one of"),
        ({"params": {"max_tokens": 9999}}, "unknown param 'max_tokens'"),
        ({"params": {"limits": {"calls": 9999}}}, "unknown param 'limits'"),
        ({"model": "self_consistency", "params": {"n": 0}}, "at least 1"),
        ({"model": "self_consistency", "params": {"n": 10**9}}, "limit"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_bad_request_is_explained(server, fields, words, stream):
    response = server.post(stream=stream, **fields)
    assert response.status_code == 400
    assert words in response.json()["error"]["message"]
    assert ".yaml" not in response.text
    assert not server.requests


@pytest.mark.parametrize(
    "content", [b"", b"{", b"[]", b"\xff", b"[" * 9999, b'{"model":"\\ud800"}']
)
def test_a_body_that_is_not_a_request_is_refused(server, content):
    assert refusal(server.http.post("chat/completions", content=content))[0] == 400


def test_unknown_routes_answer_in_the_same_shape(server):
    assert refusal(server.http.post("responses")) == (404, "unknown_route", None)
    assert refusal(server.http.get("chat/completions")) == (405, "unknown_route", None)


def test_params_and_choices_hold_for_one_request(server):
    asked = server.post(model="self_consistency", params={"n": 3}, choices=["6", "7"])
    assert (asked.json()["tts_graph"]["calls"], asked.json()["tts_graph"]["answer"]) == (3, "B")
    assert server.post(model="self_consistency").json()["tts_graph"]["calls"] == 10


@pytest.mark.parametrize("field", ["max_tokens", "max_completion_tokens"])
def test_max_tokens_lowers_the_budget_but_cannot_raise_it(server, field):
    (cut,) = server.post(model="baseline", **{field: 2}).json()["choices"]
    server.post(**{field: 10**6})
    assert (cut["message"]["content"], cut["finish_reason"]) == ("I count", "length")
    assert [call.max_tokens for call in server.requests] == [2, 50]


def test_seed_temperature_and_stop_are_honoured(server):
    for seed in (1, 1, 2):
        reply = server.post(seed=seed, temperature=0.5, top_p=0.9, stop=" them").json()
    first, again, other = server.requests
    assert first.seed == again.seed != other.seed
    assert (first.temperature, first.top_p) == (0.5, 0.9)
    assert reply["choices"][0]["message"]["content"] == "I count"


def test_a_request_cannot_bring_a_template(start, tmp_path):
    (tmp_path / "wordy.yaml").write_text(WORDY)
    model = ScriptedModel("Fine.")
    server = start(model, [tmp_path / "wordy.yaml"])
    refused = server.post(model="wordy", params={"prompt": "{{ 6 * 7 }}"})
    assert refusal(refused) == (400, "unsupported_parameter", "params.prompt")
    server.post(model="wordy", params={"note": "{{ 6 * 7 }}"})
    assert [call.messages[0].text for call in model.requests] == ["How many? {{ 6 * 7 }}"]
    assert server.http.get("models/wordy").json()["params"] == {"note": ""}


def test_a_request_loads_no_strategy_reads_no_file_and_fetches_nothing(server, tmp_path):
    strategy, image = tmp_path / "wordy.yaml", tmp_path / "red.png"
    strategy.write_text(WORDY)
    image.write_bytes(images.load_image(picture()).data)
    for name in ("self_refine", str(strategy)):
        assert refusal(server.post(model=name)) == (404, "model_not_found", "model")
    for url in (str(image), image.as_uri(), f"{server.url}/models"):
        response = server.post(messages=asking("?", url))
        assert (response.status_code, "data URL" in response.text) == (400, True)
    assert not server.requests


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        (lambda: [USER] * (limits.MAX_MESSAGES + 1), "at most 256"),
        (lambda: asking("?", *["data:,"] * limits.MAX_PARTS), "at most 64"),
        (lambda: asking("?" * (limits.MAX_CHARACTERS // 2 + 1)) * 2, "characters"),
        (lambda: asking("?", *[picture()] * (limits.MAX_IMAGES + 1)), "17 images"),
        (lambda: asking("?", *[picture(0, (6000, 6000), "1")] * 2), "72,000,000 pixels"),
    ],
)
def test_too_much_content_is_refused_before_any_image_is_decoded(
    server, monkeypatch, messages, words
):
    monkeypatch.delattr(images, "_decode")
    response = server.post(messages=messages())
    assert (response.status_code, words in response.text) == (400, True)


def test_calls_are_limited(server):
    response = server.post(model="self_consistency", params={"n": 21})
    assert refusal(response)[:2] == (400, "limit_exceeded")


def test_a_body_is_limited_with_or_without_a_length(server):
    small = json.dumps(body()).encode()
    large = small + b" " * 2**21
    chunked = server.http.post("chat/completions", content=iter([small[:9], small[9:]]))
    assert (chunked.status_code, "content-length" in chunked.request.headers) == (200, False)
    crowded = json.dumps(body(metadata=[0] * limits.MAX_JSON_VALUES))
    for content in (large, iter([large]), crowded):
        response = server.http.post("chat/completions", content=content)
        assert refusal(response)[:2] == (413, "body_too_large")


def test_the_server_answers_while_an_image_is_decoded(server, monkeypatch):
    decode, healthy = images._decode, threading.Event()

    def decode_after_a_request(*arguments):
        if server.http.get("models", timeout=5).is_success:
            healthy.set()
        return decode(*arguments)

    monkeypatch.setattr(images, "_decode", decode_after_a_request)
    assert server.post(messages=asking("?", picture())).is_success
    assert healthy.is_set()
