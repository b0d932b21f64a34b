"""A chat agent that replies directly, and sends only hard visual questions to a vote.

python examples/agent.py "By how much does the tallest bar lead?" --image chart.png
"""

import argparse
from pathlib import Path

from langgraph.graph import START, MessagesState, StateGraph

import tts_graph


class State(MessagesState):
    images: list[str]
    hard: dict


def build_agent(model):
    # The three graphs share one set of weights.
    triage = tts_graph.load(Path(__file__).with_name("triage.yaml"), model)
    direct = tts_graph.load("baseline", model)
    vote = tts_graph.load("self_consistency", model, n=5)

    def route(state):
        return "think" if state["hard"]["answer"] == "yes" else "reply"

    builder = StateGraph(State)
    builder.add_node("triage", tts_graph.as_node(triage, output_key="hard"))
    builder.add_node("reply", tts_graph.as_node(direct))
    builder.add_node("think", tts_graph.as_node(vote))
    builder.add_edge(START, "triage")
    builder.add_conditional_edges("triage", route, ["reply", "think"])
    return builder.compile()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question")
    parser.add_argument("--image", action="append", default=[])
    parser.add_argument("--model", help="a hub id or folder")
    arguments = parser.parse_args()
    agent = build_agent(arguments.model)
    state = agent.invoke({"messages": [("user", arguments.question)], "images": arguments.image})
    message = state["messages"][-1]
    print(f"[{message.response_metadata['model_name']}] {message.text}")
