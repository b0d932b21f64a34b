"""Reports each call to LangChain's callbacks, as the run of a chat model."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from langchain_core.callbacks import AsyncCallbackManager, AsyncCallbackManagerForLLMRun
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import get_async_callback_manager_for_config
from langgraph.constants import TAG_NOSTREAM

from tts_graph.backends.base import Backend, Completion, Request, Scores, TextListener
from tts_graph.graph_runtime.chat_reply import usage_metadata
from tts_graph.graph_runtime.concurrency import produced

Outcome = TypeVar("Outcome", Completion, Scores)


def callbacks_of(config: RunnableConfig | None) -> AsyncCallbackManager | None:
    """None when no handler is listening, which is the usual case and must cost nothing."""
    if not config or not getattr(config.get("callbacks"), "handlers", None):
        return None
    return get_async_callback_manager_for_config(config)


def traced(backend: Backend, callbacks: AsyncCallbackManager, path: str) -> Backend:
    # A LangChain chat model reports its own calls, which would otherwise count twice.
    return backend if "chat_model" in backend.identity else _Traced(backend, callbacks, path)


@dataclass(frozen=True)
class _Traced(Backend):
    backend: Backend
    callbacks: AsyncCallbackManager
    path: str

    @property
    def identity(self) -> Mapping[str, str]:
        return self.backend.identity

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        # As in LangChain, tokens are streamed only to the handlers behind a stream of events.
        if any(hasattr(handler, "tap_output_aiter") for handler in self.callbacks.handlers):
            return await self._report(request, lambda run: self._stream(request, on_text, run))
        return await self._report(request, lambda run: self.backend.generate(request, on_text))

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        return await self._report(request, lambda run: self.backend.score(request, options))

    async def _stream(
        self, request: Request, on_text: TextListener | None, run: AsyncCallbackManagerForLLMRun
    ) -> Completion:
        completions = []

        async def generate(send: TextListener) -> None:
            completions.append(await self.backend.generate(request, send))

        async with contextlib.aclosing(produced(generate)) as pieces:
            async for text in pieces:
                if on_text:
                    on_text(text)
                chunk = ChatGenerationChunk(message=AIMessageChunk(content=text))
                await run.on_llm_new_token(text, chunk=chunk)
        return completions[0]

    async def _report(
        self, request: Request, call: Callable[[AsyncCallbackManagerForLLMRun], Awaitable[Outcome]]
    ) -> Outcome:
        run = await self._start(request)
        try:
            outcome = await call(run)
        except BaseException as error:
            await run.on_llm_error(error)
            raise
        message = AIMessage(
            outcome.text if isinstance(outcome, Completion) else f"logprobs: {outcome.logprobs}",
            usage_metadata=usage_metadata(outcome.prompt_tokens, outcome.completion_tokens),
            response_metadata={"model_name": self.identity["model"]},
        )
        await run.on_llm_end(LLMResult(generations=[[ChatGeneration(message=message)]]))
        return outcome

    async def _start(self, request: Request) -> AsyncCallbackManagerForLLMRun:
        model, callbacks = self.identity["model"], self.callbacks.copy()
        # Drafts and losing chains must not appear in the `messages` stream of a parent graph.
        callbacks.add_tags([TAG_NOSTREAM], inherit=False)
        callbacks.add_metadata(
            {"ls_provider": "tts_graph", "ls_model_type": "chat", "ls_model_name": model},
            inherit=False,
        )
        settings = ("temperature", "top_p", "top_k", "max_tokens", "stop", "seed")
        (run,) = await callbacks.on_chat_model_start(
            {"name": model},
            [_messages(request)],
            name=self.path,
            invocation_params={"model": model, **{key: getattr(request, key) for key in settings}},
        )
        return run


def _messages(request: Request) -> list[BaseMessage]:
    """Images are named, since a trace would otherwise carry each one once for every call."""
    turns = [
        (turn.role, "".join(f"[image {image.digest[:12]}]\n" for image in turn.images) + turn.text)
        for turn in request.messages
    ]
    prefill = [AIMessage(request.prefill)] if request.prefill else []
    return [*convert_to_messages(turns), *prefill]
