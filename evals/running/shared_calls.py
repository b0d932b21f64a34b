"""A backend that makes each call once: across strategies, token budgets and evaluations."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from tts_graph.backends.base import Backend, BackendError, Completion, Request, Scores, TextListener
from tts_graph.errors import TtsGraphError
from tts_graph.evals.running.budgets import fit
from tts_graph.evals.running.traffic import Traffic
from tts_graph.evals.store.replies import CallKey, Outcome, Replies

Ask = Callable[[], Awaitable[Outcome]]


@dataclass(slots=True)
class _Flight:
    key: CallKey
    task: asyncio.Task[Outcome | BackendError]
    waiters: int = 0


class SharedCalls(Backend):
    """The first reply to a call is final. Used from one event loop, unlike other backends."""

    def __init__(self, model: Backend, replies: Replies, traffic: Traffic) -> None:
        self.model = model
        self._identity = dict(model.identity)
        self._replies = replies
        self.traffic = traffic
        self._flights: dict[str, _Flight] = {}

    @property
    def identity(self) -> Mapping[str, str]:
        return self._identity

    def over(self, model: Backend) -> "SharedCalls":
        """Another model's calls, in the same store and traffic."""
        return SharedCalls(model, self._replies, self.traffic)

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        key = CallKey.of(self._identity, request)
        reply = cast(
            Completion, await self._once(key, request, lambda: self.model.generate(request))
        )
        if on_text:
            on_text(reply.text)
        return reply

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        key = CallKey.of(self._identity, request, list(options))
        return cast(
            Scores, await self._once(key, request, lambda: self.model.score(request, options))
        )

    async def _once(self, key: CallKey, request: Request, ask: Ask) -> Outcome:
        while (known := self._find(key, request)) is None:
            is_first = key.digest not in self._flights
            if is_first:
                self._flights[key.digest] = _Flight(key, asyncio.create_task(self._make(key, ask)))
            flight = self._flights[key.digest]
            outcome = await self._wait(flight)
            if flight.key != key:
                continue  # It had another budget, and its reply may or may not serve.
            if isinstance(outcome, BackendError):
                raise BackendError(str(outcome))
            self.traffic.reused_calls += not is_first
            return outcome
        self.traffic.reused_calls += 1
        return known

    def _find(self, key: CallKey, request: Request) -> Outcome | None:
        """From the oldest reply that serves, so that a later one never changes the result."""
        fitted = (fit(stored, request) for stored in self._replies.find(key.digest))
        return next((outcome for outcome in fitted if outcome is not None), None)

    async def _wait(self, flight: _Flight) -> Outcome | BackendError:
        """A call is cancelled only when its last waiter is."""
        flight.waiters += 1
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            is_over = flight.task.done() or not flight.waiters
            if is_over and self._flights.get(flight.key.digest) is flight:
                del self._flights[flight.key.digest]
                flight.task.cancel()

    async def _make(self, key: CallKey, ask: Ask) -> Outcome | BackendError:
        outcome: Outcome | BackendError
        try:
            with self.traffic.call():
                outcome = await ask()
            self.traffic.generated_calls += 1
        except Exception as error:
            outcome = BackendError(describe_error(error))
            self.traffic.failed_calls += 1
        self._replies.save(key, outcome)
        return outcome


def describe_error(error: Exception) -> str:
    is_ours = isinstance(error, TtsGraphError)
    return str(error) if is_ours else f"{type(error).__name__}: {error}"
