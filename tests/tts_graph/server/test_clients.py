"""The official client and LangChain's, against a running server."""

import asyncio
import json

import openai
import pytest
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from tests.tts_graph.server.serving import asking, picture
from tts_graph import ScriptedModel
from tts_graph.backends.images import load_image

RED = picture("red")
REPLY = "I count them. 7"


def test_openai_gets_a_reply_about_its_image(server):
    reply = server.client().chat.completions.create(model="cot", messages=asking("How many?", RED))
    (call,) = server.requests
    assert call.images == (load_image(RED),)
    assert (reply.model, reply.choices[0].message.content) == ("cot", REPLY)
    assert reply.choices[0].finish_reason == "stop"
    assert reply.usage.completion_tokens == 4
    assert reply.usage.total_tokens == len(call.messages[0].text.split()) + 4
    assert reply.tts_graph["answer"] == "7"


@pytest.mark.parametrize(("strategy", "calls"), [("cot", 1), ("self_consistency", 10)])
def test_openai_streams(server, strategy, calls):
    with server.client().chat.completions.stream(
        model=strategy, messages=asking("How many?", RED), stream_options={"include_usage": True}
    ) as stream:
        pieces = [event.delta for event in stream if event.type == "content.delta"]
        whole = stream.get_final_completion()
    assert "".join(pieces) == whole.choices[0].message.content == REPLY
    assert whole.choices[0].message.role == "assistant"
    assert whole.usage.completion_tokens == 4 * calls
    assert len(pieces) > 1 or calls > 1
    assert server.requests[0].images == (load_image(RED),)


def test_langchain_invokes_and_streams(server):
    chat = ChatOpenAI(
        model="cot", base_url=server.url, api_key="unused", temperature=0, stream_usage=True
    )
    image = {"type": "image", "base64": RED.partition(",")[2], "mime_type": "image/png"}
    messages = [HumanMessage([image, {"type": "text", "text": "How many?"}])]
    whole, (first, *rest) = chat.invoke(messages), chat.stream(messages)
    streamed = sum(rest, first)
    assert whole.text == streamed.text == REPLY
    assert first.text != REPLY
    assert whole.usage_metadata["output_tokens"] == streamed.usage_metadata["output_tokens"] == 4
    assert [call.images for call in server.requests] == [(load_image(RED),)] * 2


def test_replies_fit_openais_own_types(server):
    ChatCompletion.model_validate(server.post().json())
    response = server.post(stream=True)
    *events, done, end = response.text.split("\n\n")
    chunks = [ChatCompletionChunk.model_validate_json(e.removeprefix("data: ")) for e in events]
    assert response.headers["content-type"].startswith("text/event-stream")
    assert (done, end) == ("data: [DONE]", "")
    assert len({chunk.id for chunk in chunks}) == 1
    assert [chunk.choices[0].finish_reason for chunk in chunks][-2:] == [None, "stop"]
    assert not any(chunk.usage for chunk in chunks)
    assert json.loads(events[-1].removeprefix("data: "))["tts_graph"]["calls"] == 1


def test_a_reply_can_be_sent_back_as_an_earlier_turn(server):
    create = server.client().chat.completions.create
    messages = [{"role": "developer", "content": "Be brief."}, *asking("How many?", RED)]
    earlier = create(model="cot", messages=messages).choices[0].message.model_dump()
    create(model="cot", messages=[*messages, earlier, {"role": "user", "content": "Sure?"}])
    turns = server.requests[-1].messages
    assert [turn.role for turn in turns] == ["system", "user", "assistant", "user"]
    assert (turns[2].text, len(turns[1].images)) == (REPLY, 1)


def test_the_models_are_the_strategies(server):
    models = server.client().models
    assert [model.id for model in models.list()] == ["baseline", "cot", "self_consistency"]
    assert models.retrieve("self-consistency").params == {"n": 10}
    with pytest.raises(openai.NotFoundError, match="did you mean 'baseline'"):
        models.retrieve("baselin")


async def test_concurrent_clients_each_get_their_own_reply(start):
    def name_the_red(request):
        return f"<answer>{request.images[0].to_pil().getpixel((0, 0))[0]}</answer>"

    server = start(ScriptedModel(name_the_red, seconds=0.05))

    async def ask(red):
        messages, is_streamed = asking("How red?", picture((red, 0, 0))), bool(red % 2)
        reply = await client.chat.completions.create(
            model="cot", messages=messages, stream=is_streamed
        )
        if is_streamed:
            return "".join([chunk.choices[0].delta.content or "" async for chunk in reply])
        return reply.choices[0].message.content

    async with openai.AsyncOpenAI(base_url=server.url, api_key="unused") as client:
        assert await asyncio.gather(*map(ask, range(32))) == list(map(str, range(32)))
