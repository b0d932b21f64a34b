"""Backends on both sides of the shared calls, for analyses that look inside the engine.

Above them, `Observer` sees every call of a strategy. Below, `EngineRows` sees those that reach the
engine, and keeps their rows while the question lasts.
"""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

from tts_graph.backends.base import Backend, Completion, Request, Scores, TextListener
from tts_graph.backends.local.model import LocalModel
from tts_graph.backends.local.prompt import Prompt
from tts_graph.backends.local.row import Row
from tts_graph.backends.local.scheduler import Scheduler
from tts_graph.evals.analyses.base import AnalysisError
from tts_graph.evals.running.answering import ReadyArm
from tts_graph.evals.running.shared_calls import SharedCalls
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.state import Result

Calls = dict[Request, Completion]

_ROWS: ContextVar[dict[Request, Row]] = ContextVar("rows")
_SEEN: ContextVar[dict[Request, Completion | None]] = ContextVar("seen")


class _Layer(Backend):
    def __init__(self, model: Backend) -> None:
        self.model = model

    @property
    def identity(self) -> Mapping[str, str]:
        return self.model.identity

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        return await self.model.score(request, options)


class Observer(_Layer):
    def placed_in(self, setup: Setup) -> Setup:
        roles = {role: self if one is setup.model else one for role, one in setup.roles.items()}
        return replace(setup, model=self, roles=roles)

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        seen = _SEEN.get()
        seen.setdefault(request)  # keeps the order in which they were asked
        reply = seen[request] = await self.reply_to(request)
        return reply

    async def reply_to(self, request: Request) -> Completion:
        return await self.model.generate(request)


async def observed(ready: ReadyArm, task: Mapping[str, Any]) -> tuple[Result, Calls]:
    """An arm's result, and the distinct calls that it made to an `Observer`."""
    seen: dict[Request, Completion | None] = {}
    _SEEN.set(seen)
    result = await ready.invoke(task)
    return result, {request: reply for request, reply in seen.items() if reply}


@contextmanager
def keeping_rows() -> Iterator[None]:
    """Around the work on one question."""
    outer = _ROWS.set({})
    try:
        yield
    finally:
        _ROWS.reset(outer)


class EngineRows(_Layer):
    def __init__(self, shared: SharedCalls, analysis: str) -> None:
        super().__init__(shared.model)
        engine = shared.model.engine if isinstance(shared.model, LocalModel) else None
        if not isinstance(engine, Scheduler):
            raise AnalysisError(
                f"{analysis} works inside the local engine, which does not run "
                f"{self.identity['model']}: it needs local weights of a family that the engine "
                "runs exactly, and no --base-url or --workers"
            )
        self.engine = engine
        self._traffic = shared.traffic
        self._finished: WeakValueDictionary[Request, Row] = WeakValueDictionary()

    async def new_row(self, request: Request) -> Row:
        return Row(request)

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        return (await self._row(request)).future.result()

    async def row_of(self, request: Request) -> Row:
        """A call's finished row. One that the store answered is run again, as it has only text."""
        if request in _ROWS.get() or request in self._finished:
            return await self._row(request)
        self._traffic.generated_calls += 1
        with self._traffic.call():
            return await self._row(request)

    async def prompt_of(self, request: Request) -> Prompt:
        prompt = self.engine.thread.submit(self.engine.prompter.prompt, request)
        return await asyncio.wrap_future(prompt)

    async def _row(self, request: Request) -> Row:
        kept = _ROWS.get()
        row = self._finished.get(request) or kept.get(request)
        if row is None:
            row = await self.new_row(request)
            self.engine.submit(row)
        kept[request] = row
        await asyncio.wrap_future(row.future)
        self._finished[request] = row
        return row
