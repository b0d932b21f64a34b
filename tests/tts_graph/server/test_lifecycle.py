"""Overload, clients that leave, failures and shutdown."""

import asyncio
import gc
import socket
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.backends.tiny_models import save_tiny_model
from tests.tts_graph.server.serving import asking, body, picture, refusal, wait_until
from tts_graph import Limits, LocalModel, ScriptedModel
from tts_graph.backends.base import BackendError
from tts_graph.errors import TtsGraphError
from tts_graph.server import limits, listening, replies
from tts_graph.server.app import create_app
from tts_graph.server.limits import Capacity

LONG = """
params: {tokens: 1000}
nodes:
  long:
    type: sample
    expect: text
    prompt: "{{ question }}"
    min_tokens: "{{ tokens }}"
output: "{{ long }}"
"""


class Held(ScriptedModel):
    """Writes `first`, and then waits to be released before it ends or fails."""

    def __init__(self, first="", failure=None):
        super().__init__(f"{first}<answer>7</answer>")
        self.released, self._first, self._failure = threading.Event(), first, failure
        self.called = threading.Event()

    async def generate(self, request, on_text=None):
        self.called.set()
        if on_text:
            on_text(self._first)
        while not self.released.is_set():  # noqa: ASYNC110 (it is set from another thread)
            await asyncio.sleep(0.005)
        if self._failure:
            raise self._failure
        return await super().generate(request)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = save_tiny_model("qwen3_vl", tmp_path_factory.mktemp("tiny"))
    (folder / "long.yaml").write_text(LONG)
    return LocalModel(str(folder), dtype="float32"), [folder / "long.yaml"]


def test_overload_gets_429_until_a_place_is_free(start):
    model = Held()
    server = start(model, capacity=Capacity(requests=2))
    with server.begin(), server.begin(stream=True):
        wait_until(lambda: server.admission.in_progress == 2)
        with pytest.raises(openai.RateLimitError) as refused:
            server.client().chat.completions.create(**body(messages=asking("?" * 2**22)))
        assert refused.value.response.headers["Retry-After"] == "2"
        assert server.http.get(server.url.replace("/v1", "/health")).json()["requests"] == 2
    wait_until(lambda: server.admission.in_progress == 0)
    model.released.set()
    assert server.post().is_success


def test_a_body_that_never_ends_gives_up_its_place(server, monkeypatch):
    with server.begin(sent=5):
        wait_until(lambda: server.admission.in_progress == 1)
    wait_until(lambda: server.admission.in_progress == 0)
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.01)
    with server.begin(sent=5) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"


@pytest.mark.parametrize("stream", [False, True])
def test_requests_share_a_batch_and_a_client_that_leaves_frees_its_rows(start, tiny, stream):
    server, engine = start(*tiny), tiny[0].engine
    leaving, staying = (
        server.begin(model="long", messages=asking("?", picture(colour)), stream=stream)
        for colour in ("red", "blue")
    )
    wait_until(lambda: len(engine.running) == 2)
    rows = list(engine.running)
    leaving.close()
    wait_until(lambda: len(engine.running) == 1)
    assert sorted(row.done for row in rows) == [False, True]
    staying.close()
    wait_until(lambda: engine.tree.held == server.admission.in_progress == 0)
    assert all(row.future.cancelled() for row in rows)


@pytest.mark.parametrize("stream", [False, True])
def test_failed_requests_are_freed_without_the_garbage_collector(start, stream):
    model, size = Held(), 2**20
    server, padded = start(model), asking("?", picture() + "\n" * size)

    def fail_in_three_ways():
        for fields in ({"messages": asking("?", "x" * size)}, {"n": "x" * size}):
            with server.begin(stream=stream, **fields) as connection:
                assert connection.recv(12) == b"HTTP/1.1 400"
        model.called.clear()
        with server.begin(messages=padded, stream=stream):
            assert model.called.wait(30)
        wait_until(lambda: server.admission.in_progress == 0)

    fail_in_three_ways()
    gc.disable()
    tracemalloc.start()
    try:
        fail_in_three_ways()
        wait_until(lambda: tracemalloc.get_traced_memory()[0] < size)
    finally:
        tracemalloc.stop()
        gc.enable()


def test_a_prompt_beyond_the_context_window_is_the_clients_mistake(start, tiny):
    too_long = asking("?" * tiny[0].engine.chat.window)
    response = start(*tiny).post(model="long", messages=too_long)
    assert refusal(response) == (400, "context_length_exceeded", "messages")


def test_a_request_that_takes_too_long_is_ended(start):
    server = start(Held(), limits=Limits(seconds=0.01))
    assert refusal(server.post())[:2] == (400, "limit_exceeded")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("failure", "code"),
    [(BackendError("no memory"), "model_failed"), (KeyError("secret"), "internal_error")],
)
def test_a_failure_before_any_text_has_its_status(start, stream, failure, code):
    model = Held(failure=failure)
    model.released.set()
    server = start(model)
    response = server.post(stream=stream)
    assert refusal(response)[:2] == (500, code)
    assert "secret" not in response.text
    assert server.admission.in_progress == 0


def test_a_failure_in_mid_stream_raises_in_the_client(start):
    model = Held("So far ", BackendError("no memory"))
    chunks = start(model).client().chat.completions.create(**body(), stream=True)
    assert next(chunks).choices[0].delta.content == "So far"
    model.released.set()
    with pytest.raises(openai.APIError, match="no memory"):
        list(chunks)


def test_a_silent_stream_is_kept_alive(start, monkeypatch):
    monkeypatch.setattr(replies, "KEEP_ALIVE_SECONDS", 0.01)
    model = Held()
    chunks = start(model).client().chat.completions.create(**body(), stream=True)
    model.released.set()  # only the keep-alive can have begun the response
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "7"


def test_a_port_taken_while_the_model_loads_is_a_clear_error():
    with listening.bind("127.0.0.1", 0, has_key=False) as ours:
        server = listening.Server(create_app([], Capacity(), None), on_start=pytest.fail)
        with socket.create_server(ours.getsockname()), pytest.raises(TtsGraphError, match="taken"):
            server.run([ours])


def test_shutdown_lets_a_request_finish(start):
    model = Held()
    server = start(model)
    with ThreadPoolExecutor() as threads:
        response = threads.submit(server.post)
        wait_until(lambda: server.admission.in_progress == 1)
        server.server.should_exit = True
        wait_until(lambda: not server.server.servers[0].is_serving())
        model.released.set()
        assert response.result().json()["tts_graph"]["answer"] == "7"


def test_shutdown_tells_the_requests_that_it_cannot_wait_for(start, monkeypatch, caplog):
    monkeypatch.setattr(listening, "GRACE_SECONDS", 0.01)
    server = start(Held("So far "))
    chunks = server.client().chat.completions.create(**body(), stream=True)
    with ThreadPoolExecutor() as threads:
        response = threads.submit(server.post)
        wait_until(lambda: server.admission.in_progress == 2)
        server.stop()
        assert refusal(response.result())[:2] == (503, "shutting_down")
    with pytest.raises(openai.APIError, match="shutting down"):
        list(chunks)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
