import asyncio

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langgraph.graph import START, MessagesState, StateGraph

import tts_graph
from tests.graph_runtime.helpers import ANSWER, Gate, about, eventually
from tts_graph import ChatStrategy, LimitError, ScriptedModel, TtsGraphError
from tts_graph.dsl.catalog import bundled_groups

LIVE = ["Because.", " 7", ""]


def numbered():
    """Every reply differs from the one before."""
    model = ScriptedModel(lambda request: f"Try {len(model.requests)}: <answer>7</answer>\n")
    return model


@pytest.mark.parametrize(
    ("strategy", "chunks"),
    [
        *((name, LIVE) for name in ("baseline", "cot", "self_aggregate", "self_refine")),
        ("self_consistency", ["Because. 7"]),
    ],
)
def test_tokens_are_live_unless_the_reply_is_picked_afterwards(strategy, chunks):
    chat = ChatStrategy(strategy, ScriptedModel(ANSWER))
    assert [chunk.text for chunk in chat.stream("Q?")] == chunks


@pytest.mark.parametrize(
    "path",
    [path for paths in bundled_groups().values() for path in paths if path.parent.name != "nodes"],
    ids=lambda path: path.stem,
)
async def test_chunks_add_up_to_the_reply_of_every_bundled_strategy(path):
    question = [about("Q?")]
    whole = await ChatStrategy(path, numbered(), prefill="So. ").ainvoke(question)
    first, *rest = [
        c async for c in ChatStrategy(path, numbered(), prefill="So. ").astream(question)
    ]
    streamed = sum(rest, first)
    assert whole.text and "answer>" not in whole.text
    assert (streamed.text, streamed.usage_metadata) == (whole.text, whole.usage_metadata)


def test_options_of_one_call_do_not_stay():
    model = ScriptedModel(ANSWER)
    chat = ChatStrategy("self_refine", model=model, k=2, max_tokens=50)
    assert chat.invoke("Q?", k=0, max_tokens=9, temperature=0.5).response_metadata["calls"] == 1
    assert chat.invoke("Q?", params={"k": 1}).response_metadata["calls"] == 2
    assert chat.invoke("Q?").response_metadata["calls"] == 3
    settings = [(request.max_tokens, request.temperature) for request in model.requests]
    assert settings == [(9, 0.5), *[(50, 0)] * 5]


def test_temperature_zero_does_not_turn_a_vote_into_copies():
    model = ScriptedModel(ANSWER)
    chat = ChatStrategy("self_consistency", model, n=3, temperature=0)
    chat.invoke("Q?")
    chat.invoke("Q?", seed=1)
    assert len({request.seed for request in model.requests}) == 6


def test_stop_and_length():
    chat = ChatStrategy("cot", ScriptedModel("one two three <answer>4</answer>"), stop="o th")
    assert chat.invoke("Q?").text == "".join(chunk.text for chunk in chat.stream("Q?")) == "one tw"
    cut = chat.invoke("Q?", max_tokens=2)
    assert (cut.text, cut.response_metadata["finish_reason"]) == ("one two", "length")


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda chat: chat.bind_tools([len]), "does not support tool calls"),
        (lambda chat: chat.with_structured_output(dict), "does not support structured output"),
        (lambda chat: chat.invoke("Q?", tools=[{}]), "does not support 'tools'"),
        (lambda chat: chat.invoke("Q?", kk=1), "unknown param 'kk'; did you mean 'k'"),
        (lambda chat: list(chat.stream("Q?", max_tokens=0)), "'max_tokens' should be"),
        (lambda chat: ChatStrategy("cot", "none", temperature=-1), "'temperature' should be"),
        (lambda chat: ChatStrategy(tts_graph.load("cot", Gate(0)), k=1), "already loaded"),
    ],
)
def test_refusals(use, error):
    with pytest.raises(TtsGraphError, match=error):
        use(ChatStrategy("self_refine", ScriptedModel([])))


def test_a_timeout_ends_the_reply():
    with pytest.raises(LimitError, match="seconds"):
        ChatStrategy("cot", Gate(2), timeout=0.05).invoke("Q?")


async def test_sync_calls_work_in_a_running_loop_and_a_batch_arrives_at_once():
    chat = ChatStrategy("cot", Gate(40))
    assert [reply.text for reply in chat.batch(["Q?"] * 40)] == ["Because. 7"] * 40
    assert [chunk.text for chunk in chat.stream("Q?")] == LIVE


class Stalling(ScriptedModel):
    cancelled = False

    async def generate(self, request, on_text=None):
        on_text("Well")
        try:
            await asyncio.sleep(5)
        finally:
            self.cancelled = True


@pytest.mark.parametrize("how", ["stream", "astream"])
async def test_leaving_a_stream_cancels_the_call(how):
    model = Stalling("")
    chunks = getattr(ChatStrategy("cot", model), how)("Q?")
    assert (next(chunks) if how == "stream" else await anext(chunks)).text == "Well"
    if how == "stream":
        chunks.close()
    else:
        await chunks.aclose()
    assert await asyncio.to_thread(eventually, lambda: model.cancelled)


def test_a_cache_tells_params_apart():
    model, cache = ScriptedModel(ANSWER), InMemoryCache()
    for k in (0, 0, 1):
        ChatStrategy("self_refine", model, k=k, cache=cache).invoke("Q?")
    assert len(model.requests) == 3


def test_in_a_parent_graph_it_is_one_model_run_that_streams():
    chat, usage = ChatStrategy("self_refine", ScriptedModel(ANSWER)), UsageMetadataCallbackHandler()
    builder = StateGraph(MessagesState).add_edge(START, "chat")
    builder.add_node("chat", lambda state: {"messages": chat.invoke(state["messages"])})
    chunks = builder.compile().stream(
        {"messages": "Q?"}, {"callbacks": [usage]}, stream_mode="messages"
    )
    assert [chunk.text for chunk, _ in chunks] == LIVE
    assert {name: u["output_tokens"] for name, u in usage.usage_metadata.items()} == {
        "self_refine": 8
    }
