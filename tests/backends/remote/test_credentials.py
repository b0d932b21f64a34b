import base64
import logging
import traceback

import pytest

from tests.backends.remote.mock_server import Refusal, ask
from tts_graph.backends.base import BackendError
from tts_graph.backends.remote.endpoint import find_endpoint

SECRET = "sk-not-a-real-key"


async def test_openai_settings_do_not_go_to_other_servers(server, connect, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", SECRET)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Key: {SECRET}\nauthorization: {SECRET}")
    await connect().generate(ask())
    assert len(server.headers) == 2
    assert not any(SECRET in str(sent) or "Authorization" in sent for sent in server.headers)


async def test_openai_key_goes_where_it_is_asked_to(server, connect, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{SECRET}\n")
    assert find_endpoint(None, None).authorization == f"Bearer {SECRET}"
    await connect(api_key_env="OPENAI_API_KEY").generate(ask())
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    await connect(base_url=None).generate(ask())
    assert {sent["Authorization"] for sent in server.headers} == {f"Bearer {SECRET}"}


@pytest.mark.parametrize("in_url", [False, True])
async def test_a_secret_is_sent_and_shown_nowhere(server, connect, monkeypatch, caplog, in_url):
    caplog.set_level(logging.DEBUG)
    if in_url:
        model = connect(base_url=server.url.replace("//", f"//me:{SECRET}@"))
        scheme, credential = "Basic", base64.b64encode(f"me:{SECRET}".encode()).decode()
    else:
        monkeypatch.setenv("TTS_GRAPH_REMOTE_API_KEY", SECRET)
        model, scheme, credential = connect(), "Bearer", SECRET
    server.play(Refusal(401, f"wrong key {SECRET} in {credential}"))
    with pytest.raises(BackendError, match="401: wrong key") as caught:
        await model.generate(ask())
    assert server.headers[-1]["Authorization"] == f"{scheme} {credential}"
    shown = f"{traceback.format_exception(caught.value)}{model!r}{model.identity}{caplog.text}"
    assert SECRET not in shown
    assert credential not in shown


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        (f"me:{SECRET}@127.0.0.1/v1", None),
        (f"http://me:{SECRET}/x@127.0.0.1/v1", None),
        (f"http://me:12/{SECRET}@127.0.0.1/v1", None),
        (f"http://127.0.0.1/v1?key={SECRET}", None),
        ("http://127.0.0.1/v1", SECRET),
    ],
)
def test_a_misplaced_secret_is_refused_without_being_quoted(url, variable):
    with pytest.raises(BackendError) as caught:
        find_endpoint(url, variable)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/"])
def test_spellings_of_one_address_are_one_identity(path):
    assert find_endpoint(f"http://127.0.0.1:1{path}", None).url == "http://127.0.0.1:1/v1"
