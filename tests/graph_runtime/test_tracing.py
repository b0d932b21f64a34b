import pytest
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.language_models import FakeListChatModel
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

import tts_graph
from tests.graph_runtime.helpers import ANSWER, picture
from tts_graph import ScriptedModel, TtsGraphError

TASK = {"question": "Q?", "images": [picture()]}


def model_runs(run, path=()):
    """Each model run under this one, by the names that lead to it."""
    if run.run_type != "chain":
        yield (*path, run.name), run
    for child in run.child_runs:
        yield from model_runs(child, (*path, run.name))


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
async def test_each_call_is_a_model_run_under_its_node(how):
    graph = tts_graph.load("self_refine", ScriptedModel(ANSWER), k=1)
    runs, usage = RunCollectorCallbackHandler(), UsageMetadataCallbackHandler()
    config = {"callbacks": [runs, usage], "tags": ["mine"], "metadata": {"user": "u"}}
    result = graph.invoke(TASK, config) if how == "invoke" else await graph.ainvoke(TASK, config)
    (root,) = runs.traced_runs
    calls = dict(model_runs(root))
    assert list(calls) == [
        ("self_refine", "draft", "draft/chain"),
        ("self_refine", "revised", "revised@1/refined"),
    ]
    for run in calls.values():
        assert ("mine" in run.tags, run.metadata["user"]) == (True, "u")
        assert "Q?" in str(run.inputs) and "[image " in str(run.inputs)
        assert run.outputs["generations"][0][0]["text"] == ANSWER
    assert usage.usage_metadata["scripted"]["input_tokens"] == result["usage"]["prompt_tokens"]


def test_a_failed_call_is_reported():
    runs = RunCollectorCallbackHandler()
    with pytest.raises(TtsGraphError, match="no reply left"):
        tts_graph.load("cot", ScriptedModel([])).invoke(TASK, {"callbacks": [runs]})
    ((_, run),) = model_runs(runs.traced_runs[0])
    assert "no reply left" in run.error


def test_a_langchain_backend_is_reported_once():
    runs = RunCollectorCallbackHandler()
    graph = tts_graph.load("cot", FakeListChatModel(responses=[ANSWER]))
    graph.invoke(TASK, {"callbacks": [runs]})
    assert [path for path, _ in model_runs(runs.traced_runs[0])] == [
        ("cot", "chain", "FakeListChatModel")
    ]


async def test_tokens_reach_a_stream_of_events():
    events = tts_graph.load("cot", ScriptedModel(ANSWER)).astream_events(TASK, version="v2")
    chunks = [e["data"]["chunk"].text async for e in events if e["event"] == "on_chat_model_stream"]
    assert chunks == ["Because. ", "<answer>7</answer>"]
