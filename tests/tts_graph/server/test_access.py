import pytest

from tests.tts_graph.server.serving import body, refusal
from tts_graph import ScriptedModel


def test_a_key_guards_everything_but_the_health_check(start):
    model = ScriptedModel("<answer>7</answer>")
    server = start(model, api_key="open-sesame")
    for given in (None, b"Bearer wrong", b"Bearer", b"Basic open-sesame", b"Bearer \xe9"):
        headers = {"Authorization": given} if given else {}
        posted = server.http.post("chat/completions", json=body(), headers=headers)
        for response in (posted, server.http.get("models", headers=headers)):
            assert refusal(response)[:2] == (401, "invalid_api_key")
    assert not model.requests
    assert server.http.get(server.url.replace("/v1", "/health")).json()["status"] == "ok"
    proxied = {"Host": "models.example", "Origin": "app://desktop"}
    reply = server.client("open-sesame").chat.completions.create(**body(), extra_headers=proxied)
    assert reply.choices[0].message.content == "7"


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("Origin", "https://page.example"),
        ("Origin", "http://localhost:3000"),
        ("Origin", "null"),
        ("Host", "page.example:8000"),
        ("Host", "localhost.page.example"),
        ("Host", "127.0.0.1.page.example"),
    ],
)
def test_without_a_key_web_pages_are_refused(server, header, value):
    posted = server.http.post("chat/completions", json=body(), headers={header: value})
    for response in (posted, server.http.get("models", headers={header: value})):
        assert refusal(response)[:2] == (403, f"{header.lower()}_not_allowed")
    assert not server.requests


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "127.0.0.1", "[::1]:8000"])
def test_without_a_key_every_name_for_loopback_works(server, host):
    assert server.http.get("models", headers={"Host": host}).is_success
