import asyncio
import operator
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from pydantic import BaseModel

from tests.graph_runtime.helpers import ANSWER, Gate, about, colours, eventually, prompts
from tts_graph import ScriptedModel, TtsGraphError, as_node, as_tool, load

THREAD = {"configurable": {"thread_id": "1"}}
embeddings = pytest.mark.parametrize("embed", [lambda graph: graph, as_node], ids=["bare", "node"])


class Lists(TypedDict):
    """These reducers keep duplicates, where `add_messages` would hide them."""

    messages: Annotated[list, operator.add]
    notes: Annotated[list, operator.add]


def parent(state, *nodes, parallel=False, checkpointer=None):
    builder = StateGraph(state)
    for index, node in enumerate(nodes):
        builder.add_node(f"n{index}", node)
        builder.add_edge(START if parallel or not index else f"n{index - 1}", f"n{index}")
    return builder.compile(checkpointer)


@embeddings
@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
async def test_twice_in_a_parent_over_two_turns(embed, parallel, how):
    model = Gate(2 if parallel else 0)
    node = embed(load("cot", model))
    agent = parent(Lists, node, node, parallel=parallel, checkpointer=InMemorySaver())
    for message in (about("One?"), about("Two?", "blue")):
        given = {"messages": [HumanMessage(message["content"])], "notes": ["note"]}
        state = (
            agent.invoke(given, THREAD) if how == "invoke" else await agent.ainvoke(given, THREAD)
        )
    assert state.keys() == {"messages", "notes"}
    assert state["notes"] == ["note"] * 2
    assert [message.type for message in state["messages"]] == ["human", "ai", "ai"] * 2
    assert [message.response_metadata["calls"] for message in state["messages"][4:]] == [1, 1]
    assert [prompt.split()[0] for prompt in prompts(model)] == ["One?", "One?", "Two?", "Two?"]
    assert colours(model.requests[-1].images) == ["red", "blue"]


def test_output_keys():
    class State(TypedDict):
        question: str
        answer: str
        whole: dict
        text: str
        messages: list

    graph = load("cot", ScriptedModel(ANSWER))
    nodes = [as_node(graph, key) for key in (None, "whole", "text", "messages")]
    state = parent(State, *nodes, parallel=True).invoke({"question": "Q?"})
    assert (state["answer"], state["text"], state["whole"]["usage"]["calls"]) == ("7", ANSWER, 1)
    assert [message.text for message in state["messages"]] == ["Because. 7"]


@embeddings
def test_a_parents_state_may_be_a_pydantic_model(embed):
    class State(BaseModel):
        question: str
        answer: str = ""

    agent = parent(State, embed(load("cot", ScriptedModel(ANSWER))))
    assert agent.invoke({"question": "Q?"}) == {"question": "Q?", "answer": "7"}


def test_read_maps_other_keys_and_is_checked():
    class State(TypedDict):
        query: str
        kind: str
        answer: str

    def run(read):
        node = as_node(load("cot", ScriptedModel(ANSWER)), read=read)
        return parent(State, node).invoke({"query": "Q?", "kind": "invoice"})

    assert run(lambda state: {"question": state["query"]})["answer"] == "7"
    with pytest.raises(TtsGraphError, match="unknown input key 'picture'"):
        run(lambda state: {"question": state["query"], "picture": "a.png"})
    with pytest.raises(TtsGraphError, match=r"expected a graph from tts_graph\.load"):
        as_node("cot")


@embeddings
@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
async def test_a_failed_parent_resumes_from_sqlite_without_repeating_nodes(embed, how, tmp_path):
    async def run(model, given):
        node, path = embed(load("self_refine", model, k=1)), str(tmp_path / "saved.db")
        if how == "invoke":
            with SqliteSaver.from_conn_string(path) as saver:
                return parent(MessagesState, node, checkpointer=saver).invoke(given, THREAD)
        async with AsyncSqliteSaver.from_conn_string(path) as saver:
            return await parent(MessagesState, node, checkpointer=saver).ainvoke(given, THREAD)

    with pytest.raises(TtsGraphError, match="no reply left"):
        await run(ScriptedModel(["Draft. <answer>1</answer>"]), {"messages": [about("Q?")]})
    model = ScriptedModel(ANSWER)
    _, reply = (await run(model, None))["messages"]
    assert (reply.text, reply.response_metadata["calls"]) == ("Because. 7", 2)
    (request,) = model.requests
    assert "Draft." in request.messages[-1].text
    assert colours(request.images) == ["red"]


@embeddings
@pytest.mark.parametrize("subgraphs", [False, True])
def test_a_parent_streams_the_reply_once_and_no_drafts(embed, subgraphs):
    agent = parent(MessagesState, embed(load("self_refine", ScriptedModel(ANSWER))))
    items = agent.stream({"messages": "Q?"}, stream_mode="messages", subgraphs=subgraphs)
    assert [(item[1] if subgraphs else item)[0].text for item in items] == ["Because. 7"]


@embeddings
def test_a_parent_streams_the_strategys_events(embed):
    agent = parent(MessagesState, embed(load("cot", ScriptedModel(ANSWER))))
    items = agent.stream({"messages": "Q?"}, stream_mode="custom", subgraphs=True)
    assert "".join(event.get("text", "") for _, event in items) == ANSWER


@embeddings
async def test_cancelling_a_parent_cancels_the_calls(embed):
    model = Gate(11)
    agent = parent(MessagesState, embed(load("self_consistency", model)))
    question = asyncio.create_task(agent.ainvoke({"messages": "Q?"}))
    assert await asyncio.to_thread(eventually, lambda: model.arrived == 10)
    question.cancel()
    await asyncio.gather(question, return_exceptions=True)
    assert model.cancelled == 10


def calling(*arguments):
    calls = [{"name": "cot", "args": args, "id": str(i)} for i, args in enumerate(arguments)]
    return AIMessage("", tool_calls=calls)


def test_a_tool_shows_only_the_question_and_choices():
    tool = as_tool(load("cot", ScriptedModel(ANSWER)))
    schema = convert_to_openai_tool(tool)["function"]
    assert schema["parameters"]["properties"].keys() == {"question", "choices"}
    assert (schema["name"], schema["parameters"]["required"]) == ("cot", ["question"])
    assert tool.invoke({"question": "Q?"}) == tool.invoke("Q?") == "Because. 7"


@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
async def test_a_tool_sees_the_conversations_images(how):
    model = ScriptedModel("So <answer>B</answer>")
    tools = ToolNode([as_tool(load("cot", model))])
    agent = parent(MessagesState, tools, checkpointer=InMemorySaver())
    smuggled = {"question": "Other?", "messages": [about("x", "green")], "images": ["a.png"]}
    call = calling({"question": "Which?", "choices": ["x", "y"]}, smuggled)
    given = {"messages": [about("Look."), ("ai", "Yes."), about("Now?", "blue"), call]}
    state = agent.invoke(given, THREAD) if how == "invoke" else await agent.ainvoke(given, THREAD)
    assert [(m.text, m.artifact["answer"]) for m in state["messages"][4:]] == [("So B", "B")] * 2
    assert [colours(request.images) for request in model.requests] == [["red", "blue"]] * 2
    assert any("Which?\nA. x\nB. y" in prompt for prompt in prompts(model))


def test_an_agents_mistake_goes_back_to_it_but_a_failed_backend_raises():
    agent = parent(MessagesState, ToolNode([as_tool(load("cot", ScriptedModel([])))]))
    mistake = calling({"question": "Q?", "choices": ["x"] * 27})
    message = agent.invoke({"messages": [mistake]})["messages"][-1]
    assert (message.status, "at most 26" in message.text) == ("error", True)
    with pytest.raises(TtsGraphError, match="no reply left"):
        agent.invoke({"messages": [calling({"question": "Q?"})]})
