"""Agents on the real engine, with a tiny random model."""

import asyncio
import functools
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.graph import START, MessagesState, StateGraph

import tts_graph
from tests.backends.tiny_models import save_tiny_model
from tests.graph_runtime.helpers import about, eventually

ENDLESS = """
nodes:
  a: {type: sample, n: 3, temperature: 1, prompt: Go on, min_tokens: 1800, max_tokens: 1800}
output: "{{ a[0] }}"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_model("qwen3_vl", tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def model(folder):
    return tts_graph.LocalModel(str(folder), dtype="float32")


def test_a_named_model_is_loaded_once_and_freed_with_its_last_graph(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    load = functools.partial(tts_graph.load, max_tokens=2)
    with ThreadPoolExecutor(2) as pool:
        graphs = list(pool.map(load, ["cot", "baseline"], [folder, folder.name]))
    assert graphs[0].program.setup.model is graphs[1].program.setup.model
    graphs[0].invoke({"question": "Q?"})
    weights = weakref.ref(graphs[0].program.setup.model)
    del graphs
    gc.collect()
    assert weights() is None


def test_strategies_and_threads_share_a_model_and_get_their_own_replies(model):
    chats = [
        tts_graph.ChatStrategy(name, model, max_tokens=8, temperature=1)
        for name in ("baseline", "self_refine", "self_aggregate")
    ]
    jobs = [
        (chat, [("system", "Be brief."), about("One?", colour), ("ai", "1"), ("user", "Why?")])
        for chat in chats
        for colour in ("red", "blue")
    ]
    alone = [chat.invoke(messages).text for chat, messages in jobs]
    with ThreadPoolExecutor(len(jobs)) as pool:
        streamed = pool.map(lambda job: "".join(c.text for c in job[0].stream(job[1])), jobs)
    assert list(streamed) == alone
    assert len(set(alone)) == len(jobs)


@pytest.mark.parametrize("front", ["chat", "node"])
async def test_cancelling_frees_the_engines_rows(model, tmp_path, front):
    path = tmp_path / "endless.yaml"
    path.write_text(ENDLESS)
    graph, engine = tts_graph.load(path, model), model.engine
    if front == "chat":
        work = tts_graph.ChatStrategy(graph).ainvoke("Q?")
    else:
        builder = StateGraph(MessagesState).add_node("a", tts_graph.as_node(graph))
        work = builder.add_edge(START, "a").compile().ainvoke({"messages": "Q?"})
    question = asyncio.create_task(work)
    assert await asyncio.to_thread(eventually, lambda: len(engine.running) == 3)
    rows = list(engine.running)
    question.cancel()
    await asyncio.gather(question, return_exceptions=True)
    assert await asyncio.to_thread(eventually, lambda: not (engine.running or engine.tree.held))
    assert all(row.generated < 1800 for row in rows)
