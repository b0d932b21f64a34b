"""Engines on Ray workers, behind the backend interface.

Workers only make calls. Strategies, sharing and the store stay with the driver, so a worker that
dies takes nothing with it but its calls in flight, and those are sent again.
"""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ray

from tts_graph.backends.base import Backend, BackendError, Completion, Request, Scores, TextListener
from tts_graph.evals.running.models import Loader, Models, ThisProcess
from tts_graph.evals.running.shared_calls import describe_error
from tts_graph.evals.running.traffic import QUESTION, Question

RESTARTS = 3
_MOST_CALLS_AT_ONCE = 100_000  # The driver does the limiting.

logger = logging.getLogger(__name__)

Identities = dict[str | None, dict[str, str]]  # by role; None is the main model


class Worker:
    """The actor. It returns its errors, which Ray would otherwise wrap in a traceback."""

    def __init__(self, new_loader: Callable[[], Loader], model: Any, roles: dict[str, Any]) -> None:
        self._backends: dict[str | None, Backend] = {}
        self._failure = None
        try:
            models = ThisProcess(new_loader).load(model, roles)
        except Exception as error:
            self._failure = BackendError(describe_error(error))
        else:
            self._backends = dict([(None, models.main), *models.roles.items()])
            self._parameters = models.parameters

    async def describe(self) -> tuple[Identities, int | None] | BackendError:
        identities = {role: dict(model.identity) for role, model in self._backends.items()}
        return self._failure or (identities, self._parameters)

    async def call(
        self, role: str | None, identity: dict[str, str], method: str, *parts: Any
    ) -> Any:
        if self._failure:
            return self._failure
        backend = self._backends[role]
        if backend.identity != identity:
            return BackendError(f"a worker restarted with other weights: {backend.identity}")
        try:
            return await getattr(backend, method)(*parts)
        except Exception as error:
            return BackendError(describe_error(error))


@dataclass(eq=False, slots=True)
class _Member:
    actor: Any
    calls: int = 0


class RayHost:
    """New workers for each model, which is the surest way to free the last one's memory."""

    def __init__(
        self, new_loader: Callable[[], Loader], engines: int, resources: Mapping[str, float]
    ) -> None:
        self.engines = engines
        self._new_loader = new_loader
        self._start = ray.remote(Worker).options(
            max_restarts=RESTARTS,
            max_task_retries=-1,
            max_concurrency=_MOST_CALLS_AT_ONCE,
            **resources,
        )
        self._members: list[_Member] = []

    def load(self, model: Any, roles: Mapping[str, Any]) -> Models:
        self.close()
        try:
            for _ in range(self.engines):
                actor = self._start.remote(self._new_loader, model, dict(roles))
                self._members.append(_Member(actor))
            found = ray.get([member.actor.describe.remote() for member in self._members])
        except TypeError as error:
            raise BackendError(f"workers need a model's name, not a loaded one: {error}") from None
        except ray.exceptions.RayError as error:
            raise BackendError(f"a worker died while loading the model: {error}") from None
        for one in found:
            if isinstance(one, BackendError):
                raise one
            if one != found[0]:
                raise BackendError(f"the workers have different weights: {found[0][0]}, {one[0]}")
        identities, parameters = found[0]
        # Roles that one model plays are one backend, so that they share their calls.
        by_identity: dict[str, Backend] = {}
        backends = {
            role: by_identity.setdefault(repr(identity), _OnWorkers(self, role, identity))
            for role, identity in identities.items()
        }
        return Models(backends.pop(None), backends, parameters)

    def close(self) -> None:
        while self._members:
            ray.kill(self._members.pop().actor)

    async def call(self, *parts: Any) -> Any:
        while True:
            member = self._choose()
            try:
                outcome = await _send(member, parts)
            except ray.exceptions.RayActorError:
                if member in self._members:
                    self._members.remove(member)
                    logger.warning("A worker kept dying. %d are left.", len(self._members))
                continue
            if isinstance(outcome, BackendError):
                raise outcome
            return outcome

    def _choose(self) -> _Member:
        if not self._members:
            raise BackendError(f"every worker has died, each {RESTARTS + 1} times")
        question = QUESTION.get() or Question()
        if not (isinstance(question.worker, _Member) and question.worker in self._members):
            question.worker = min(self._members, key=lambda member: member.calls)
        return question.worker


async def _send(member: _Member, parts: Sequence[Any]) -> Any:
    member.calls += 1
    pending = member.actor.call.remote(*parts)
    try:
        return await pending
    except asyncio.CancelledError:
        ray.cancel(pending)
        raise
    finally:
        member.calls -= 1


class _OnWorkers(Backend):
    def __init__(self, host: RayHost, role: str | None, identity: dict[str, str]) -> None:
        self._host = host
        self._role = role
        self._identity = identity

    @property
    def identity(self) -> Mapping[str, str]:
        return self._identity

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        reply: Completion = await self._host.call(self._role, self._identity, "generate", request)
        if on_text:
            on_text(reply.text)
        return reply

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        scores: Scores = await self._host.call(
            self._role, self._identity, "score", request, options
        )
        return scores
