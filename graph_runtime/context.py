"""Where in a run a node is working, and its one way to a model."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from tts_graph.backends.base import Backend, Completion, Request, Scores, TextListener
from tts_graph.graph_runtime.calls import Call, CallEndEvent, CallStartEvent, Event, TokenEvent
from tts_graph.graph_runtime.limits import Budget
from tts_graph.graph_runtime.reply import Reply
from tts_graph.graph_runtime.seeds import Lane, Site, derive_seed
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.sizes import size_of
from tts_graph.graph_runtime.task import Task

# A dry run must start in under a second, and importing LangChain takes most of one.
if TYPE_CHECKING:
    from langchain_core.callbacks import AsyncCallbackManager

T = TypeVar("T")
Position = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Listeners:
    """Who follows a run."""

    on_event: Callable[[Event], None] | None = None
    on_output: TextListener | None = None  # the output's text, where it is known while written
    callbacks: "AsyncCallbackManager | None" = None


@dataclass(frozen=True, slots=True)
class Journal:
    """Collects the calls made under one node of the graph."""

    node: str
    listeners: Listeners
    _entries: list[tuple[Position, Call]] = field(default_factory=list)

    @property
    def emit(self) -> Callable[[Event], None] | None:
        return self.listeners.on_event

    def add(self, position: Position, call: Call) -> None:
        self._entries.append((position, call))

    def calls(self) -> list[Call]:
        """In the strategy's order, whichever finished first."""
        return [call for _, call in sorted(self._entries, key=lambda entry: entry[0])]


@dataclass(frozen=True, slots=True)
class Context:
    setup: Setup
    budget: Budget
    journal: Journal
    task: Task
    task_seed: int
    path: str
    position: Position = ()
    site: Site = ()
    lane: Lane = field(default_factory=Lane)
    sample_defaults: Mapping[str, Any] = field(default_factory=dict)
    is_output: bool = False  # whatever this part gives is sure to be the strategy's output

    @property
    def template_seed(self) -> int:
        """For the `draw` filter: another in each node, round and item."""
        return derive_seed(self.task_seed, self.path)

    def child(self, label: str, index: int, **changes: Any) -> "Context":
        """The context of a part: a nested node, a round, an item or a sample."""
        return replace(self, path=self.path + label, position=(*self.position, index), **changes)

    def counted(self, value: T) -> T:
        """The value, once its size is paid for."""
        self.budget.spend_bytes(size_of(value), self.path)
        return value

    def start_call(
        self, request: Request, role: str | None, *, second_round: bool = False
    ) -> "OpenCall":
        """Announce a call, which must already be paid for with `budget.spend_calls`."""
        if emit := self.journal.emit:
            emit(CallStartEvent(event="call_start", node=self.journal.node, path=self.path))
        return OpenCall(self, request, role, second_round, time.perf_counter())


@dataclass(frozen=True, slots=True)
class OpenCall:
    context: Context
    request: Request
    role: str | None
    second_round: bool
    started: float

    async def generate(self) -> Completion:
        return await self._backend().generate(self.request, self._listen())

    async def score(self, options: Sequence[str]) -> Scores:
        return await self._backend().score(self.request, options)

    def _backend(self) -> Backend:
        backend = self.context.setup.backend(self.role)
        callbacks = self.context.journal.listeners.callbacks
        if not callbacks:
            return backend
        from tts_graph.graph_runtime.tracing import traced

        return traced(backend, callbacks, self.context.path)

    def _listen(self) -> TextListener | None:
        """None when nobody is listening, which spares the backend from streaming."""
        journal, path = self.context.journal, self.context.path
        is_output = self.context.is_output and not self.second_round
        emit, on_output = journal.emit, journal.listeners.on_output if is_output else None
        if on_output:
            on_output(self.request.prefill)
        if emit is None:
            return on_output

        def on_text(text: str) -> None:
            emit(TokenEvent(event="token", node=journal.node, path=path, text=text))
            if on_output:
                on_output(text)

        return on_text

    def finish(self, reply: Reply, prompt_tokens: int) -> None:
        context, request, journal = self.context, self.request, self.context.journal
        first = request.messages[0]
        call = Call(
            node=journal.node,
            path=context.path,
            role=self.role,
            system=first.text if first.role == "system" else None,
            prompt=request.messages[-1].text,
            images=[image.digest for image in request.images],
            text=reply.text,
            answer=reply.answer,
            found_by=reply.found_by,
            second_round=self.second_round,
            truncated=reply.truncated,
            temperature=request.temperature,
            seed=request.seed,
            prompt_tokens=prompt_tokens,
            completion_tokens=reply.tokens,
            seconds=time.perf_counter() - self.started,
        )
        journal.add(context.position, call)
        if journal.emit:
            journal.emit(
                CallEndEvent(event="call_end", node=journal.node, path=context.path, call=call)
            )
        context.budget.spend_tokens(prompt_tokens + reply.tokens, context.path)
