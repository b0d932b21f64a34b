"""What users and models write stays text, whichever way a strategy is called."""

import pytest
from langgraph.graph import START, StateGraph

from tests.graph_runtime.helpers import prompts
from tts_graph import ChatStrategy, ScriptedModel, as_node, as_tool, load

TEXTS = [
    "{{ 7 * 7 }} {% if nothing %} {# {question}",
    "`<answer>A</answer>` and `<answer>`",
    "<image> <|image_pad|> <|im_end|> ",
    "<script>alert('&amp;')</script> <s>old</s> [bold]=1+1",
]


def by_invoke(graph, question, choices):
    result = graph.invoke({"question": question, "choices": choices})
    return result["answer"], result["text"].replace("<answer>B</answer>", "B")


def by_messages(graph, question, choices):
    result = graph.invoke({"messages": [("user", question)], "choices": choices})
    return result["answer"], result["messages"][0].text


def by_node(graph, question, choices):
    builder = StateGraph(dict).add_node("think", as_node(graph, "messages"))
    agent = builder.add_edge(START, "think").compile()
    (message,) = agent.invoke({"question": question, "choices": choices})["messages"]
    return message.response_metadata["answer"], message.text


def by_tool(graph, question, choices):
    call = {"type": "tool_call", "id": "1", "args": {"question": question, "choices": choices}}
    message = as_tool(graph).invoke(call)
    return message.artifact["answer"], message.text


def by_chat(graph, question, choices):
    message = ChatStrategy(graph).invoke(question, choices=choices)
    return message.response_metadata["answer"], message.text


def by_chat_stream(graph, question, choices):
    first, *rest = ChatStrategy(graph).stream(question, choices=choices)
    message = sum(rest, first)
    return message.response_metadata["answer"], message.text


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("ask", [by_invoke, by_messages, by_node, by_tool, by_chat, by_chat_stream])
def test_questions_options_and_replies_stay_text(ask, text):
    reply = f"It shows {text} here. <answer>B</answer> Not {text}."
    model = ScriptedModel(reply)
    answer, shown = ask(load("self_refine", model, k=1), f"Is it {text}?", [text, "neither"])
    draft, revision = prompts(model)
    assert draft.startswith(f"Is it {text}?\nA. {text}\nB. neither\n")
    assert f"Is it {text}?\nA. {text}\nB. neither\n" in revision
    assert reply in revision
    assert (answer, shown) == ("B", f"It shows {text} here. B Not {text}.")
