import asyncio
import traceback
from concurrent.futures import ThreadPoolExecutor

import PIL.Image
import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

from tests.backends.remote.mock_server import Crowd, Refusal, Reply, ask, token
from tts_graph.backends.base import BackendError, Completion
from tts_graph.backends.chat_model import ChatModelBackend
from tts_graph.backends.images import load_data_url, load_image
from tts_graph.backends.remote import SamplingWarning

SECRET = "sk-not-a-real-key"


def chat_openai(url, **options):
    return ChatOpenAI(**{"model": "m", "api_key": SECRET, **options}, base_url=url, max_retries=0)


async def test_the_request_decides_sampling_and_the_model_is_left_alone(server):
    own = chat_openai(server.url, temperature=0.1, max_tokens=3, frequency_penalty=1)
    image = load_image(PIL.Image.new("RGB", (200, 100)))
    request = ask(
        images=(image,), temperature=0.8, top_p=0.9, max_tokens=50, seed=2**31 + 4, stop=("#",)
    )
    await ChatModelBackend(own, image_size=20).generate(request)
    [body] = server.bodies
    sent = [
        body[name] for name in ("temperature", "top_p", "max_completion_tokens", "seed", "stop")
    ]
    assert sent == [0.8, 0.9, 50, 4, ["#"]]
    assert "frequency_penalty" not in body
    assert load_data_url(body["messages"][0]["content"][0]["image_url"]["url"]).width == 20
    assert (own.temperature, own.max_tokens) == (0.1, 3)


async def test_text_usage_and_logprobs_come_back(server):
    server.play(Reply(["A", " b"], "length", [token("A"), token(" b")]))
    heard = []
    reply = await ChatModelBackend(chat_openai(server.url)).generate(ask(), heard.append)
    assert reply == Completion("A b", True, 7, 2, (1, 3), (-0.5, -0.5), (10.5, 10.5))
    assert heard == ["A", " b"]


async def test_a_model_with_no_settings_works_and_is_cut_at_a_stop():
    backend = ChatModelBackend(FakeListChatModel(responses=["one", "two. More"]))
    replies = [await backend.generate(ask(stop=(".",))) for _ in "12"]
    assert [(reply.text, reply.logprobs) for reply in replies] == [("one", None), ("two", None)]


@pytest.mark.parametrize(
    "feature", [{"prefill": "So"}, {"top_k": 5}, {"min_tokens": 5}, {"drop_images_after": 0}]
)
async def test_a_missing_feature_is_refused(feature):
    backend = ChatModelBackend(FakeListChatModel(responses=["a"]))
    with pytest.raises(BackendError, match=f"does not support {next(iter(feature))}"):
        await backend.generate(ask(temperature=1, **feature))


async def test_scoring_and_wrapped_models_are_refused():
    fake = FakeListChatModel(responses=["a"])
    with pytest.raises(BackendError, match="cannot score options"):
        await ChatModelBackend(fake).score(ask(), ["a", "b"])
    with pytest.raises(BackendError, match="pass the model itself"):
        ChatModelBackend(fake.with_retry())


async def test_ignored_temperature_is_reported():
    backend = ChatModelBackend(FakeListChatModel(responses=["the same chain " * 8]))
    with pytest.warns(SamplingWarning):
        for seed in range(4):
            await backend.generate(ask(temperature=0.8, seed=seed))


async def test_secrets_are_in_no_identity_or_error(server):
    backend = ChatModelBackend(chat_openai(server.url.replace("//", "//me:hunter22@")))
    server.play(Refusal(401, f"wrong key {SECRET} or hunter22"))
    with pytest.raises(BackendError, match="wrong key") as caught:
        await backend.generate(ask())
    shown = f"{traceback.format_exception(caught.value)}{backend.identity}"
    assert SECRET not in shown
    assert "hunter22" not in shown


def test_identity_follows_what_decides_replies(server):
    def identity(**options):
        return ChatModelBackend(chat_openai(server.url, **options)).identity

    assert identity() == identity(temperature=1, api_key="another")
    assert identity() != identity(reasoning_effort="high")
    assert identity()["model"] == "m"


def test_one_bound_holds_across_threads_and_loops(server):
    server.respond = crowd = Crowd(2)
    backend = ChatModelBackend(chat_openai(server.url), max_concurrency=2)
    with ThreadPoolExecutor(6) as threads:
        replies = threads.map(lambda text: asyncio.run(backend.generate(ask(text))), "abcdef")
    assert "".join(reply.text for reply in replies) == "abcdef"
    assert crowd.most == 2


async def test_cancelling_hangs_up_and_frees_the_slot(server):
    server.play(Reply(["on"], endless=True), Reply(["next"]))
    backend, started = ChatModelBackend(chat_openai(server.url), max_concurrency=1), asyncio.Event()
    running = asyncio.create_task(backend.generate(ask(), lambda text: started.set()))
    await started.wait()
    running.cancel()
    assert await server.sees_the_client_leave()
    assert (await backend.generate(ask())).text == "next"


async def test_callbacks_see_the_call_but_the_message_stream_does_not():
    backend, ended = ChatModelBackend(FakeListChatModel(responses=["private"])), []

    class Listener(BaseCallbackHandler):
        def on_llm_end(self, response, **details):
            ended.append(response.generations[0][0].text)

    async def node(state):
        await backend.generate(ask())
        return {"messages": [AIMessage("public")]}

    graph = StateGraph(MessagesState).add_node("node", RunnableLambda(node)).add_edge(START, "node")
    stream = graph.compile().astream(
        {"messages": []}, {"callbacks": [Listener()]}, stream_mode="messages"
    )
    assert [message.text async for message, _ in stream] == ["public"]
    assert ended == ["private"]
