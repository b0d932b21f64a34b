"""The LangGraph nodes of a strategy, and what they share during one invocation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.runtime import get_runtime

from tts_graph.graph_runtime.concurrency import BlockingGroup
from tts_graph.graph_runtime.context import Listeners
from tts_graph.graph_runtime.plan import Step
from tts_graph.graph_runtime.run import Program, Run
from tts_graph.graph_runtime.state import State
from tts_graph.graph_runtime.tracing import callbacks_of


@dataclass(slots=True)
class Invocation:
    """Reaches the nodes as LangGraph's `context`, which is never saved."""

    program: Program
    streams_events: bool
    run: Run | None = None
    blocking: BlockingGroup = field(default_factory=BlockingGroup)

    def run_for(self, state: Mapping[str, Any]) -> Run:
        """The run, rebuilt from the saved state if this invocation resumes one."""
        if self.run is None:
            self.run = Run(self.program, state, state["finished"])
        return self.run


class _AsyncNode(Runnable[State, dict[str, Any]]):
    """Written once, as a coroutine. `invoke` waits for it on the background loop."""

    def invoke(
        self, input: State, config: RunnableConfig | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        return get_runtime(Invocation).context.blocking.wait(self.ainvoke(input, config))


class StrategyNode(_AsyncNode):
    def __init__(self, step: Step) -> None:
        self.name = step.node.name
        self._step = step

    async def ainvoke(
        self, input: State, config: RunnableConfig | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        runtime = get_runtime(Invocation)
        emit = runtime.stream_writer if runtime.context.streams_events else None
        run = runtime.context.run_for(input)
        listeners = Listeners(on_event=emit, callbacks=callbacks_of(config))
        finished = await run.run_node(self._step, input["finished"], listeners)
        return {"finished": {self.name: finished}}


class OutputNode(_AsyncNode):
    """Renders the file's `output`, and clears the nodes' values for the thread's next question."""

    async def ainvoke(
        self, input: State, config: RunnableConfig | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        run = get_runtime(Invocation).context.run_for(input)
        return {**run.result(input["finished"]), "finished": None}
