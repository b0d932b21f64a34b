import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

import tts_graph
from tests.graph_runtime.helpers import ANSWER, Gate, echo, eventually, picture, prompts
from tts_graph import LimitError, Limits, ScriptedModel, TtsGraphError

TASK = {"question": "Q?"}
THREAD = {"configurable": {"thread_id": "1"}}
ECHO = 'nodes: {a: {type: sample, prompt: "{{ question }}"}}\noutput: "{{ a }}"'


def parallel(*node_prompts):
    nodes = (f"n{i}: {{type: sample, prompt: {prompt}}}" for i, prompt in enumerate(node_prompts))
    return f'nodes: {{{", ".join(nodes)}}}\noutput: "{{{{ n0 }}}}"'


def test_the_graphs_nodes_and_edges_are_the_strategys():
    graph = tts_graph.load("self_refine", ScriptedModel(ANSWER))
    assert isinstance(graph, CompiledStateGraph)
    assert {(edge.source, edge.target) for edge in graph.get_graph().edges} == {
        ("__start__", "draft"),
        ("draft", "revised"),
        ("revised", "__output__"),
        ("__output__", "__end__"),
    }


def test_the_result_is_plain_data_and_adds_up():
    result = tts_graph.load("self_aggregate", ScriptedModel(ANSWER)).invoke(
        {**TASK, "images": [picture()]}
    )
    assert json.loads(json.dumps(result)) == result
    assert (result["usage"]["calls"], result["usage"]["completion_tokens"]) == (5, 10)


async def test_every_way_of_calling_works_inside_a_running_loop(write):
    graph = tts_graph.load(write(ECHO), echo())
    task = {"question": "5"}
    results = [
        graph.invoke(task),
        await graph.ainvoke(task),
        *graph.batch([task]),
        *await graph.abatch([task]),
        next(graph.batch_as_completed([task]))[1],
        list(graph.stream(task, stream_mode="values"))[-1],
        [update async for update in graph.astream(task)][-1]["__output__"],
        graph.with_config(tags=["copy"]).invoke(task),
    ]
    assert [result["answer"] for result in results] == ["5"] * 8
    assert graph.batch([]) == []


def test_one_instance_serves_many_threads(write):
    graph = tts_graph.load(write(ECHO), echo(seconds=0.01), limits=Limits(calls=1))
    numbers = [str(number) for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        results = pool.map(graph.invoke, ({"question": number} for number in numbers))
    assert [result["answer"] for result in results] == numbers


@pytest.mark.parametrize("checkpointer", [None, InMemorySaver()])
def test_a_batch_reaches_the_backend_at_once(checkpointer):
    graph = tts_graph.load("cot", Gate(40), checkpointer=checkpointer)
    configs = [{"configurable": {"thread_id": str(i)}} for i in range(40)]
    assert len(graph.batch([TASK] * 40, configs)) == 40


def test_parallel_nodes_reach_the_backend_at_once(ask):
    assert ask(parallel(*["P"] * 40), Gate(40))["usage"]["calls"] == 40


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
@pytest.mark.parametrize(
    "text",
    [
        parallel("hang", "fail", "hang"),
        'nodes: {a: {type: sample, for_each: [hang, fail, hang], prompt: "{{ item }}"}}\n'
        'output: "{{ a }}"',
    ],
)
def test_a_failure_cancels_its_siblings(write, text, how):
    model = Gate(3)
    graph = tts_graph.load(write(text), model)
    with pytest.raises(TtsGraphError, match="it broke"):
        graph.invoke(TASK) if how == "invoke" else asyncio.run(graph.ainvoke(TASK))
    assert eventually(lambda: model.cancelled == 2)


def test_a_failed_question_cancels_the_batch_unless_exceptions_are_returned(write):
    model = Gate(2)
    graph = tts_graph.load(write(ECHO), model)
    with pytest.raises(TtsGraphError, match="it broke"):
        graph.batch([{"question": "hang"}, {"question": "fail"}])
    assert model.cancelled == 1
    failed, answered = graph.batch([{"question": "fail"}, TASK], return_exceptions=True)
    assert (str(failed), answered["answer"]) == ("it broke", "7")


def test_leaving_a_stream_cancels_its_calls(write):
    model = Gate(0)
    events = tts_graph.load(write(parallel("hang", "hang")), model).stream(
        TASK, stream_mode="custom"
    )
    next(events)
    assert eventually(lambda: model.arrived == 2)
    events.close()
    assert eventually(lambda: model.cancelled == 2)


async def test_cancelling_a_question_cancels_its_calls(write):
    model = Gate(0)
    graph = tts_graph.load(write(parallel("hang", "hang")), model)
    question = asyncio.create_task(graph.ainvoke(TASK))
    assert await asyncio.to_thread(eventually, lambda: model.arrived == 2)
    question.cancel()
    with pytest.raises(asyncio.CancelledError):
        await question
    assert model.cancelled == 2


def test_events(write):
    text = 'nodes: {a: {type: cot}, b: {type: cot, when: "{{ not a }}"}}\noutput: "{{ a }}"'
    graph = tts_graph.load(write(text), ScriptedModel(ANSWER))
    events = list(graph.stream(TASK, stream_mode="custom"))
    assert [event["event"] for event in events] == [
        *("node_start", "call_start", "token", "token", "call_end", "node_end", "node_skipped")
    ]
    assert "".join(event.get("text", "") for event in events) == ANSWER


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({**TASK, "image": "a.png"}, "unknown input key 'image'; did you mean 'images'"),
        ("Q?", "must be a dict"),
        ({}, "'question' must be text"),
        ({**TASK, "images": ["missing.png"]}, "missing.png"),
        ({**TASK, "choices": "AB"}, "must be a list"),
        ({**TASK, "choices": ["a", None]}, "choice B"),
        ({**TASK, "choices": ["a"] * 27}, "at most 26"),
        ({**TASK, "kind": "mcq"}, "must be one of"),
        ({**TASK, "params": {"kk": 1}}, "unknown param 'kk'"),
        ({**TASK, "params": {"k": -1}}, "at least 0"),
    ],
)
def test_bad_input_raises_before_any_call(task, message):
    model = ScriptedModel(ANSWER)
    with pytest.raises(TtsGraphError, match=message):
        tts_graph.load("self_refine", model).invoke(task)
    assert model.requests == []


@pytest.mark.parametrize(
    ("choices", "shown"),
    [
        (["A. cat", "B. dog"], "A. cat\nB. dog"),
        (["(a) cat", "", "(c) dog"], "A. cat\nC. dog"),
        (["A. Lincoln", "G. Washington"], "A. A. Lincoln\nB. G. Washington"),
        (["A.D. 50", "B.C. 50"], "A. A.D. 50\nB. B.C. 50"),
        (["A. cat", "dog"], "A. A. cat\nB. dog"),
    ],
)
def test_choices_are_lettered_once(ask, choices, shown):
    model = ScriptedModel("<answer>A</answer>")
    ask(ECHO, model, {"choices": choices})
    assert prompts(model) == [f"Q?\n{shown}"]


@pytest.mark.parametrize("output", ["a", "[1, {'part': a}]"])
def test_an_image_cannot_be_the_output(ask, output):
    text = f'nodes: {{a: {{type: value, of: "{{{{ images[0] }}}}"}}}}\noutput: "{{{{ {output} }}}}"'
    with pytest.raises(TtsGraphError, match=r"strategy.yaml:2:\d+: 'output' gives an image"):
        ask(text, ScriptedModel(ANSWER), {"images": [picture()]})


def test_params_of_one_call_do_not_stay():
    graph = tts_graph.load("self_refine", ScriptedModel(ANSWER), k=2, checkpointer=InMemorySaver())
    assert graph.invoke({**TASK, "params": {"k": 0}}, THREAD)["usage"]["calls"] == 1
    assert graph.invoke(TASK, THREAD)["usage"]["calls"] == 3


ZOOM = """
nodes:
  part: {type: crop, image: "{{ images[0] }}", box: [0, 0, 0.5, 0.5]}
  first: {type: self_consistency, n: 2, images: "{{ part }}"}
  last: {type: sample, prompt: "{{ first.agreement }} {{ first }}", images: "{{ images + [part] }}"}
output: "{{ last }}"
"""


@pytest.mark.filterwarnings("error")
def test_a_saved_run_resumes_in_another_graph(write, tmp_path, caplog):
    path, before, after = write(ZOOM), ScriptedModel(ANSWER), ScriptedModel(ANSWER)
    with SqliteSaver.from_conn_string(str(tmp_path / "saved.db")) as saver:
        graph = tts_graph.load(path, before, checkpointer=saver)
        graph.invoke({**TASK, "images": [picture()]}, THREAD, interrupt_before=["last"])
        with pytest.raises(LimitError):
            tts_graph.load(path, after, checkpointer=saver, limits=Limits(2)).invoke(None, THREAD)
        result = tts_graph.load(path, after, checkpointer=saver).invoke(None, THREAD)
    assert prompts(after) == [f"1.0 {ANSWER}"]
    assert [image.to_pil().size for image in after.requests[0].images] == [(40, 20), (20, 10)]
    assert result["usage"]["calls"] == 3
    assert caplog.records == []


def test_a_second_question_on_a_thread_keeps_nothing_of_the_first():
    model = ScriptedModel("<answer>A</answer>")
    graph = tts_graph.load("cot", model).builder.compile(InMemorySaver())
    graph.invoke({**TASK, "images": [picture()], "choices": ["x", "y"]}, THREAD)
    result = graph.invoke(TASK, THREAD)
    assert (result["usage"]["calls"], model.requests[-1].images) == (1, ())
    assert "A. x" not in prompts(model)[-1]


async def test_as_a_subgraph_it_ignores_the_parents_own_keys():
    class Parent(TypedDict):
        question: str
        user: str
        answer: str

    builder = StateGraph(Parent).add_node("think", tts_graph.load("cot", ScriptedModel(ANSWER)))
    parent = builder.add_edge(START, "think").compile(InMemorySaver())
    given = {**TASK, "user": "u"}
    assert parent.invoke(given, THREAD) == await parent.ainvoke(given, THREAD)
    assert parent.get_state(THREAD).values == {**given, "answer": "7"}
