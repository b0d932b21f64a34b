"""`tts_graph.ChatStrategy`."""

import asyncio
import functools
import logging
import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, NoReturn

from langchain_core.language_models import BaseChatModel, LangSmithParams
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import get_config_list
from pydantic import BaseModel, BeforeValidator, Field, PrivateAttr, ValidationError

from tts_graph.api import load
from tts_graph.backends.base import BackendError
from tts_graph.dsl.keys import explain
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.chat_reply import StopCutter, TagRemover
from tts_graph.graph_runtime.concurrency import BlockingGroup, produced, produced_blocking
from tts_graph.graph_runtime.context import Listeners
from tts_graph.graph_runtime.graph import Configs, StrategyGraph, with_threads
from tts_graph.graph_runtime.run import Program, Run
from tts_graph.models import Model

_TOOL_OPTIONS = ("tools", "tool_choice", "functions", "function_call", "response_format")
# LangChain expects every chat model to accept these.
_CONNECTION_OPTIONS = ("api_key", "max_retries")

logger = logging.getLogger(__name__)


class UnsupportedError(TtsGraphError, NotImplementedError):
    """A strategy was asked for something that only some chat models do."""

    def __init__(self, feature: str) -> None:
        super().__init__(
            f"a strategy replies in plain text, so it does not support {feature}. "
            "Give tts_graph.as_tool(graph) to a chat model that does"
        )


def _listed(stop: object) -> object:
    return [stop] if isinstance(stop, str) else stop


class _Settings(BaseModel):
    """What the chat model may fix, and each call may change."""

    temperature: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    top_p: float | None = Field(default=None, gt=0, le=1)
    max_tokens: int | None = Field(default=None, ge=1)
    seed: int | None = None
    stop: Annotated[list[str] | None, BeforeValidator(_listed)] = None
    timeout: float | None = Field(default=None, gt=0)


class ChatStrategy(BaseChatModel, _Settings):
    """A strategy as a LangChain chat model.

    Args:
        strategy: A bundled strategy's name, a path, or a graph from `tts_graph.load`.
        model: As in `tts_graph.load`, whose `roles`, `limits`, `prefill` and `params` it takes too.
        **options: LangChain's usual fields, and the strategy's params.
    """

    streaming: bool = False

    _program: Program = PrivateAttr()

    def __init__(
        self,
        strategy: str | os.PathLike[str] | StrategyGraph,
        model: Model = None,
        **options: Any,
    ) -> None:
        fields = _take(options, list(type(self).model_fields))
        _read_settings(fields)
        super().__init__(**fields)
        _refuse_tools(options)
        for name in _take(options, _CONNECTION_OPTIONS):
            logger.warning("ChatStrategy ignores %s: its model makes the connections", name)
        if not isinstance(strategy, StrategyGraph):
            strategy = load(strategy, model, **options)
        elif model is not None or options:
            name = next(iter(options), "model")
            raise TtsGraphError(f"this graph is already loaded; give '{name}' to tts_graph.load")
        self._program = strategy.program

    @property
    def _llm_type(self) -> str:
        return "tts-graph"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        """Everything that decides a reply, since LangChain's caches are keyed on it."""
        program, setup = self._program, self._program.setup
        params = {name: getattr(value, "meaning", value) for name, value in program.params.items()}
        return {
            "model_name": program.plan.strategy.name,
            "digest": program.plan.strategy.digest,
            "params": params,
            "backend": dict(setup.model.identity),
            "roles": {role: dict(model.identity) for role, model in setup.roles.items()},
            "prefill": setup.prefill,
            "seed": setup.seed,
            "max_tokens": setup.max_tokens,
            **self._own_settings(),
        }

    def _get_ls_params(self, stop: list[str] | None = None, **options: Any) -> LangSmithParams:
        shared = super()._get_ls_params(stop or self.stop, **options)
        name = options.get("model", self._program.plan.strategy.name)
        return {**shared, "ls_provider": "tts_graph", "ls_model_name": name}

    def bind_tools(self, *tools: Any, **options: Any) -> NoReturn:
        raise UnsupportedError("tool calls")

    def with_structured_output(self, *schema: Any, **options: Any) -> NoReturn:
        raise UnsupportedError("structured output")

    def batch(self, inputs: list[Any], config: Configs = None, **options: Any) -> list[Any]:
        return super().batch(inputs, with_threads(get_config_list(config, len(inputs))), **options)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **options: Any,
    ) -> ChatResult:
        return BlockingGroup().wait(self._agenerate(messages, stop, **options))

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **options: Any,
    ) -> ChatResult:
        chunks: list[ChatGenerationChunk] = []
        await self._reply(messages, {**options, "stop": stop}, chunks.append, live=False)
        return generate_from_stream(iter(chunks))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **options: Any,
    ) -> Iterator[ChatGenerationChunk]:
        return produced_blocking(functools.partial(self._reply, messages, options | {"stop": stop}))

    def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: object = None,
        **options: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        return produced(functools.partial(self._reply, messages, options | {"stop": stop}))

    async def _reply(
        self,
        messages: list[BaseMessage],
        options: dict[str, Any],
        send: Callable[[ChatGenerationChunk], None],
        *,
        live: bool = True,
    ) -> None:
        run, settings = await asyncio.to_thread(self._begin, messages, options)
        remover, cutter, written = TagRemover(), StopCutter(settings.stop or ()), []

        def on_output(piece: str) -> None:
            written.append(remover.add(piece))
            if text := cutter.add(written[-1]):
                send(ChatGenerationChunk(message=AIMessageChunk(content=text)))

        output = await run.run_whole(Listeners(on_output=on_output if live else None))
        message, start = output["messages"][0], "".join(written)
        if not message.text.startswith(start):
            raise BackendError("the backend streamed one text and then returned another")
        rest = cutter.add(message.text.removeprefix(start)) + cutter.finish()
        metadata = message.response_metadata | ({"finish_reason": "stop"} if cutter.stopped else {})
        last = AIMessageChunk(
            content=rest,
            usage_metadata=message.usage_metadata,
            response_metadata=metadata,
            chunk_position="last",
        )
        send(ChatGenerationChunk(message=last))

    def _begin(self, messages: list[BaseMessage], options: dict[str, Any]) -> tuple[Run, _Settings]:
        _refuse_tools(options)
        options.pop("stream", None)  # LangChain's own switch
        changed = _take(options, list(_Settings.model_fields))
        settings = _read_settings(self._own_settings() | changed)
        given = {"messages": messages, **_take(options, ("choices", "kind"))}
        params = options.pop("params", None) or {}
        given["params"] = {**params, **options} if isinstance(params, Mapping) else params
        return Run(_with_settings(self._program, settings), given, {}), settings

    def _own_settings(self) -> dict[str, Any]:
        return _take(dict(self), list(_Settings.model_fields))


def _take(options: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Remove the named options, and give those that are set."""
    return {name: value for name in names if (value := options.pop(name, None)) is not None}


def _read_settings(given: Mapping[str, Any]) -> _Settings:
    try:
        return _Settings.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise TtsGraphError(explain(problem["loc"][0], problem)) from None


def _with_settings(program: Program, settings: _Settings) -> Program:
    changes = settings.model_dump(exclude={"stop", "timeout"}, exclude_none=True)
    # A strategy that has a param of the name says itself what it is for.
    own = _take(changes, list(program.params))
    params = program.plan.strategy.bind({**program.params, **own}) if own else program.params
    limits = program.setup.limits
    if settings.timeout:
        limits = replace(limits, seconds=min(settings.timeout, limits.seconds or settings.timeout))
    return Program(program.plan, params, replace(program.setup, limits=limits, **changes))


def _refuse_tools(options: dict[str, Any]) -> None:
    for name, value in _take(options, _TOOL_OPTIONS).items():
        if value:
            raise UnsupportedError(f"'{name}'")
