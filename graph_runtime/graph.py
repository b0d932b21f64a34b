"""Compiles a strategy to a LangGraph graph."""

import asyncio
import contextlib
import contextvars
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config, get_config_list
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, Command

from tts_graph.dsl.strategy import Strategy
from tts_graph.graph_runtime.concurrency import BlockingGroup, together
from tts_graph.graph_runtime.input_keys import check_input_keys
from tts_graph.graph_runtime.nodes import Invocation, OutputNode, StrategyNode
from tts_graph.graph_runtime.run import Program, Run
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.state import Input, Output, State

OUTPUT = "__output__"
MAX_BATCH_THREADS = 256
_NO_MORE = object()

Configs = RunnableConfig | Sequence[RunnableConfig] | None


def compile_strategy(
    strategy: Strategy,
    setup: Setup,
    params: Mapping[str, Any] | None = None,
    *,
    checkpointer: Checkpointer = None,
) -> "StrategyGraph":
    return StrategyBuilder(Program.of(strategy, setup, params or {})).compile(checkpointer)


class StrategyBuilder(StateGraph[State, Any, Input, Output]):
    """One LangGraph node for each of the strategy's, and a last one for its output."""

    def __init__(self, program: Program) -> None:
        super().__init__(State, input_schema=Input, output_schema=Output)
        self.program = program
        nodes = program.plan.strategy.nodes
        for step in program.plan.steps:
            self.add_node(step.node.name, StrategyNode(step))
            self._join(step.node.needs, step.node.name)
        needed = {name for node in nodes for name in node.needs}
        self.add_node(OUTPUT, OutputNode())
        self._join([node.name for node in nodes if node.name not in needed], OUTPUT)
        self.add_edge(OUTPUT, END)

    def compile(self, checkpointer: Checkpointer = None, **options: Any) -> "StrategyGraph":
        name = self.program.plan.strategy.name
        graph = super().compile(checkpointer, **{"name": name, **options})
        # A thread for each node, where LangGraph's default would cap the engine's batch.
        config = RunnableConfig(max_concurrency=len(self.nodes))
        attributes = {key: part for key, part in vars(graph).items() if key != "__orig_class__"}
        return StrategyGraph(**{**attributes, "config": config})

    def _join(self, sources: Sequence[str], target: str) -> None:
        # One edge from all sources: separate edges would run the target once for each depth.
        self.add_edge(list(sources) if len(sources) > 1 else (*sources, START)[0], target)


class StrategyGraph(CompiledStateGraph[State, Any, Input, Output]):
    """A compiled strategy. `invoke` and the rest all come through `stream` or `astream`."""

    builder: StrategyBuilder

    @property
    def program(self) -> Program:
        return self.builder.program

    @property
    def strategy(self) -> Strategy:
        return self.program.plan.strategy

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> Iterator[Any]:
        input, invocation = self._begin(input, config, options)
        chunks: Any = super().stream(input, config, **{**options, "context": invocation})
        variables = contextvars.copy_context()

        def next_chunk() -> Any:
            return variables.run(lambda: next(chunks, _NO_MORE))

        # When interrupted, LangGraph waits for its nodes. So it runs on a second thread, which
        # leaves this one free to cancel them on Ctrl-C, or when the reader stops.
        thread = ThreadPoolExecutor(1, "tts-graph-stream")
        try:
            while (chunk := thread.submit(next_chunk).result()) is not _NO_MORE:
                yield chunk
        finally:
            invocation.blocking.cancel(InterruptedError("the caller stopped the run"))
            thread.shutdown()
            variables.run(chunks.close)

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncIterator[Any]:
        # Decoding the images would hold up every other question on the loop.
        input, invocation = await asyncio.to_thread(self._begin, input, config, options)
        chunks: Any = super().astream(input, config, **{**options, "context": invocation})
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                yield chunk

    def batch(self, inputs: list[Any], config: Configs = None, **options: Any) -> list[Any]:
        configs = get_config_list(config, len(inputs))
        if self.checkpointer or any(map(_is_inside_graph, configs)):
            # A checkpointer, ours or a parent's, may have no async methods.
            return super().batch(inputs, with_threads(configs, len(self.nodes)), **options)
        return BlockingGroup().wait(self.abatch(inputs, configs, **options))

    def batch_as_completed(
        self, inputs: Sequence[Any], config: Configs = None, **options: Any
    ) -> Iterator[tuple[int, Any]]:
        configs = with_threads(get_config_list(config, len(inputs)), len(self.nodes))
        return super().batch_as_completed(inputs, configs, **options)

    async def abatch(
        self,
        inputs: list[Any],
        config: Configs = None,
        *,
        return_exceptions: bool = False,
        **options: Any,
    ) -> list[Any]:
        """As in LangChain, but a failure cancels the other questions instead of orphaning them."""
        configs = get_config_list(config, len(inputs))
        slots = asyncio.Semaphore(configs[0].get("max_concurrency") or len(inputs) if inputs else 0)

        async def answer(input: Any, config: RunnableConfig) -> Any:
            try:
                async with slots:
                    return await self.ainvoke(input, config, **options)
            except Exception as error:
                if return_exceptions:
                    return error
                raise

        return await together(map(answer, inputs, configs))

    def _begin(
        self, input: Any, config: RunnableConfig | None, options: Mapping[str, Any]
    ) -> tuple[Any, Invocation]:
        is_subgraph = _is_inside_graph(config or {})
        # A parent may be streaming, and does not say.
        streams = _is_inside_graph(ensure_config(config)) or "custom" in (
            options.get("stream_mode") or ()
        )
        invocation = Invocation(self.program, streams)
        if input is None or isinstance(input, Command):
            return input, invocation
        given = check_input_keys(input, is_parent_state=is_subgraph)
        invocation.run = Run(self.program, given, {})
        return invocation.run.plain_input(), invocation


def with_threads(configs: Sequence[RunnableConfig], at_least: int = 1) -> list[RunnableConfig]:
    """A thread for each question, where LangChain's default would cap the engine's batch."""
    threads = max(min(len(configs), MAX_BATCH_THREADS), at_least)
    return [{"max_concurrency": threads, **config} for config in configs]


def _is_inside_graph(config: RunnableConfig) -> bool:
    return "langgraph_node" in (config.get("metadata") or {})
