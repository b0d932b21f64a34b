import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.backends.remote.mock_server import PATIENCE, Crowd, Refusal, Reply, ask, token
from tts_graph.backends.base import BackendError, Completion, ContextWindowError


async def test_streamed_and_whole_replies_agree(server, connect):
    tokens = [token("Hello"), token(" there", -1.0), token("<|end|>", -2.0)]
    server.respond = lambda body: Reply(["Hello", " there"], tokens=tokens)
    model, heard = connect(), []
    streamed = await model.generate(ask(), lambda text: heard.append((text, threading.get_ident())))
    expected = Completion("Hello there", False, 7, 3, (5, 11, 11), (-0.5, -1.0, -2.0), (10.5,) * 3)
    assert streamed == await model.generate(ask()) == expected
    assert heard == [("Hello", threading.get_ident()), (" there", threading.get_ident())]


async def test_a_retry_waits_for_retry_after(server, connect):
    arrivals = []

    def respond(body):
        arrivals.append(time.monotonic())
        return Reply(["ok"]) if arrivals[1:] else Refusal(429, "busy", {"Retry-After": "1"})

    server.respond = respond
    assert (await connect(max_retries=1).generate(ask())).text == "ok"
    assert arrivals[1] - arrivals[0] >= 1  # Unasked, the first wait is at most half a second.


@pytest.mark.parametrize(("status", "attempts"), [(503, 3), (400, 1)])
async def test_only_passing_faults_are_retried(server, connect, status, attempts):
    server.respond = lambda body: Refusal(status, "no\x1b[2J", {"Retry-After": "0.01"})
    with pytest.raises(BackendError, match=rf"answered {status}: no \[2J"):
        await connect(max_retries=2).generate(ask())
    assert len(server.bodies) == attempts


@pytest.mark.parametrize(
    ("reason", "kind"),
    [("maximum context length is 8 tokens", ContextWindowError), ("bad image", BackendError)],
)
async def test_a_prompt_that_is_too_long_is_told_from_other_faults(server, connect, reason, kind):
    server.play(Refusal(400, reason))
    with pytest.raises(BackendError, match=reason) as refused:
        await connect().generate(ask())
    assert refused.type is kind


async def test_a_silent_server_times_out(server, connect):
    over = threading.Event()
    server.respond = lambda body: over.wait(PATIENCE)
    with pytest.raises(BackendError, match="timed out"):
        await connect(server="generic", timeout=0.1).generate(ask())
    over.set()


async def test_a_closed_port_is_a_clear_error(connect):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        model = connect(base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}")
        with pytest.raises(BackendError, match="cannot be reached"):
            await model.generate(ask())


@pytest.mark.parametrize("content", [b"<html>", {}, [], {"choices": []}, {"choices": ["x"]}])
@pytest.mark.parametrize("on_text", [None, print])
async def test_nonsense_is_a_clear_error(server, connect, content, on_text):
    server.play(content)
    with pytest.raises(BackendError, match=server.url):
        await connect().generate(ask(), on_text)


@pytest.mark.parametrize("reason", [None, "abort", "content_filter"])
async def test_half_a_reply_is_not_a_reply(server, connect, reason):
    server.play(Reply(["The answer is"], finish_reason=reason))
    with pytest.raises(BackendError, match=reason or "before the reply was finished"):
        await connect().generate(ask(), lambda text: None)


def test_one_bound_holds_across_threads_and_loops(server, connect):
    server.respond = crowd = Crowd(3)
    model = connect(max_concurrency=3)

    async def three(thread):
        questions = [f"{thread}.{index}" for index in range(3)]
        replies = await asyncio.gather(*(model.generate(ask(text)) for text in questions))
        return [reply.text for reply in replies] == questions

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda thread: asyncio.run(three(thread)), range(4)))
    assert crowd.most == 3


async def test_cancelling_hangs_up_and_frees_the_slot(server, connect):
    server.play(Reply(["on"], endless=True), Reply(["next"]))
    model, started = connect(max_concurrency=1), asyncio.Event()
    running = asyncio.create_task(model.generate(ask(), lambda text: started.set()))
    await started.wait()
    queued = asyncio.create_task(model.generate(ask()))
    await asyncio.sleep(0)
    queued.cancel()
    running.cancel()
    assert await server.sees_the_client_leave()
    assert (await model.generate(ask())).text == "next"


async def test_a_failing_listener_ends_the_call(server, connect):
    server.play(Reply(["on"], endless=True))
    with pytest.raises(ZeroDivisionError):
        await connect().generate(ask(), lambda text: 1 / 0)
    assert await server.sees_the_client_leave()
