"""`tts_graph.as_node` and `tts_graph.as_tool`."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, RunnableSequence
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel, Field

from tts_graph.backends.images import ImageError
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.conversation import as_messages, images_by_message
from tts_graph.graph_runtime.graph import StrategyGraph
from tts_graph.graph_runtime.input_keys import check_input_keys
from tts_graph.graph_runtime.task import TaskError

_MAX_TOOL_NAME = 64

_ToolReply = tuple[str, dict[str, Any]]


def as_node(
    graph: StrategyGraph,
    output_key: str | None = None,
    *,
    read: Callable[[Any], Mapping[str, Any]] | None = None,
) -> Runnable[Any, dict[str, Any]]:
    """A node for your own `StateGraph`, which writes one key and no other.

    Args:
        graph: From `tts_graph.load`.
        output_key: The key to write. One that the result has, such as "answer" or "messages", gets
            that part; any other gets the whole result. By default "messages" for a conversation,
            and "answer" for a task.
        read: Makes the strategy's input from your state. By default, its keys of the same names.
    """
    _require_graph(graph)

    def read_input(state: Any) -> Mapping[str, Any]:
        given = check_input_keys(read(state) if read else state, is_parent_state=read is None)
        if output_key != "messages" or given.get("messages") is not None:
            return given
        # A task whose reply is wanted as a message is a conversation of one turn.
        return {**given, "question": None, "messages": [("user", given.get("question") or "")]}

    def write_output(result: dict[str, Any]) -> dict[str, Any]:
        key = output_key or ("messages" if "messages" in result else "answer")
        return {key: result.get(key, result)}

    steps: list[Any] = [RunnableLambda(read_input), graph, RunnableLambda(write_output)]
    return RunnableSequence(*steps, name=graph.strategy.name)


class _ToolInput(BaseModel):
    question: str = Field(description="The whole question. It must make sense by itself.")
    choices: list[str] | None = Field(
        default=None, description="The options, if it has any. They are lettered from A."
    )
    # Filled by the agent's tool node, and hidden from its model.
    messages: Annotated[list[Any] | None, InjectedState("messages")] = None


def as_tool(
    graph: StrategyGraph, *, name: str | None = None, description: str | None = None
) -> BaseTool:
    """A tool that puts the agent's question, with the conversation's images, to a strategy.

    The agent reads the reply. The tool message's `artifact` is the whole result.
    """
    _require_graph(graph)
    chain: Runnable[Any, Any] = RunnableSequence(RunnableLambda(_tool_question), graph)

    def ask(question: str, config: RunnableConfig, **others: Any) -> _ToolReply:
        with _mistakes_go_to_the_agent():
            return _tool_reply(chain.invoke({"question": question, **others}, config))

    async def ask_async(question: str, config: RunnableConfig, **others: Any) -> _ToolReply:
        with _mistakes_go_to_the_agent():
            return _tool_reply(await chain.ainvoke({"question": question, **others}, config))

    strategy = graph.strategy
    return StructuredTool(
        name=name or re.sub(r"[^A-Za-z0-9_-]", "_", strategy.name)[:_MAX_TOOL_NAME],
        description=description
        or "Work out the answer to a hard question. The tool sees the images in the conversation, "
        f"but not its text. {strategy.description}".strip(),
        args_schema=_ToolInput,
        func=ask,
        coroutine=ask_async,
        response_format="content_and_artifact",
        handle_tool_error=True,
    )


def _tool_question(arguments: Mapping[str, Any]) -> dict[str, Any]:
    groups = images_by_message(as_messages(arguments.get("messages") or []))
    question = arguments["question"]
    if len(groups) > 1:
        question = f"The images are in the order they were sent, the newest last.\n{question}"
    return {
        "messages": [("user", question)],
        "images": [image for group in groups for image in group],
        "choices": arguments.get("choices"),
    }


def _tool_reply(result: dict[str, Any]) -> _ToolReply:
    return result.pop("messages")[0].text, result


@contextlib.contextmanager
def _mistakes_go_to_the_agent() -> Iterator[None]:
    """It can ask another way, or tell the user. A failed backend still stops the run."""
    try:
        yield
    except (TaskError, ImageError) as error:
        raise ToolException(str(error)) from None


def _require_graph(graph: object) -> None:
    if not isinstance(graph, StrategyGraph):
        raise TtsGraphError(f"expected a graph from tts_graph.load, not {graph!r:.60}")
