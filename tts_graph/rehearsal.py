"""The calls that a strategy would make, found by running it on stand-in replies.

It drives the interpreter itself, since importing LangGraph would take longer than all the rest.
"""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tts_graph.backends.base import Completion, Request, Scores, TextListener
from tts_graph.dsl.limits import reporting_work
from tts_graph.dsl.strategy import Strategy
from tts_graph.errors import TtsGraphError
from tts_graph.evals.running.stand_in import Manner, StandIn
from tts_graph.graph_runtime.calls import Event
from tts_graph.graph_runtime.context import Context, Journal, Listeners
from tts_graph.graph_runtime.interpreter import is_wanted, run_step
from tts_graph.graph_runtime.limits import Budget
from tts_graph.graph_runtime.plan import Plan, make_plan
from tts_graph.graph_runtime.seeds import derive_seed
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.task import Task

_LOOP_PLACES = re.compile(r"@\d+|\[\d+\]")


@dataclass(frozen=True, slots=True)
class PlannedCall:
    path: str
    request: Request
    options: tuple[str, ...] | None  # of a `choose`
    role: str | None = None
    second_round: bool = False


@dataclass(frozen=True, slots=True)
class Rehearsal:
    calls: list[PlannedCall]  # when replies are unsure and disagree
    other_calls: list[PlannedCall]  # those made only when they are sure and agree
    unreached: list[str]  # nodes that call a model, but did in neither case
    error: TtsGraphError | None  # what stopped it, after these calls


def rehearse(
    strategy: Strategy, params: Mapping[str, Any], task: Task, **settings: Any
) -> Rehearsal:
    """`settings` are the fields of a `Setup`, but for its models."""
    plan = make_plan(strategy)
    unsure, sure = _Recorder(task, "unsure"), _Recorder(task, "sure")
    failure = None
    try:
        for model in (unsure, sure) if _can_skip(strategy) else (unsure,):
            asyncio.run(_run(plan, params, task, model, Setup(model, **settings)))
    except TtsGraphError as error:
        failure = error
    others = [call for call in sure.calls if _place(call) not in unsure.places]
    reached = unsure.places | sure.places
    unreached = [] if failure else [path for path in _callers(strategy) if path not in reached]
    return Rehearsal(unsure.calls, others, unreached, failure)


async def _run(
    plan: Plan, params: Mapping[str, Any], task: Task, model: "_Recorder", setup: Setup
) -> None:
    scope = {**task.names(), **params}
    budget, listeners = Budget(setup.limits), Listeners(model.follow)
    seed = derive_seed(setup.seed, task.question, [image.digest for image in task.images])
    for step in plan.steps:
        name = step.node.name
        context = Context(setup, budget, Journal(name, listeners), task, seed, name, site=step.site)
        with reporting_work(partial(budget.spend_work, node=name)):
            wanted = is_wanted(step.node, scope, context)
            scope[name] = await run_step(step, scope, context) if wanted else None
    plan.strategy.output.render(scope, seed)


class _Recorder(StandIn):
    """Keeps each call, and names its node in the reply."""

    def __init__(self, task: Task, manner: Manner) -> None:
        super().__init__(task, manner)
        self.calls: list[PlannedCall] = []
        self.places: set[str] = set()
        self._path = ""

    def thought(self) -> str:
        return f"[reply of {self._path}]"

    def follow(self, event: Event) -> None:
        if event["event"] == "call_start":
            self._path = event["path"]
        elif event["event"] == "call_end":
            role, second_round = event["call"]["role"], event["call"]["second_round"]
            self.calls[-1] = replace(self.calls[-1], role=role, second_round=second_round)
            self.places.add(_place(self.calls[-1]))

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        self.calls.append(PlannedCall(self._path, request, None))
        return await super().generate(request)

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        self.calls.append(PlannedCall(self._path, request, tuple(options)))
        return await super().score(request, options)


def _place(call: PlannedCall) -> str:
    return _LOOP_PLACES.sub("", call.path)


def _can_skip(strategy: Strategy) -> bool:
    return any(
        node.when or node.for_each or node.repeat or (node.strategy and _can_skip(node.strategy))
        for node in strategy.nodes
    )


def _callers(strategy: Strategy) -> Iterator[str]:
    for node in strategy.nodes:
        if node.strategy:
            yield from (f"{node.name}/{inner}" for inner in _callers(node.strategy))
        elif node.type in ("sample", "choose"):
            yield node.name
