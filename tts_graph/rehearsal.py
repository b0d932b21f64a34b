"""The calls that a strategy would make, found by running it on stand-in replies.

It drives the interpreter itself, since importing LangGraph would take longer than all the rest.
"""

import asyncio
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tts_graph.backends.base import Backend, Completion, Request, Scores, TextListener
from tts_graph.dsl.strategy import Strategy
from tts_graph.errors import TtsGraphError
from tts_graph.graph_runtime.calls import Event
from tts_graph.graph_runtime.context import Context, Journal, Listeners
from tts_graph.graph_runtime.interpreter import is_wanted, run_step
from tts_graph.graph_runtime.limits import Budget
from tts_graph.graph_runtime.plan import Plan, make_plan
from tts_graph.graph_runtime.seeds import derive_seed
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.task import LETTERS, POST_PROMPTS, Task

_LOOP_PLACES = re.compile(r"@\d+|\[\d+\]")
_UNSURE, _SURE = 0.01, 1.0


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
    unsure, sure = _StandIn(task, is_sure=False), _StandIn(task, is_sure=True)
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
    plan: Plan, params: Mapping[str, Any], task: Task, model: "_StandIn", setup: Setup
) -> None:
    scope = {**task.names(), **params}
    budget, listeners = Budget(setup.limits), Listeners(model.follow)
    seed = derive_seed(setup.seed, task.question, [image.digest for image in task.images])
    for step in plan.steps:
        name = step.node.name
        context = Context(setup, budget, Journal(name, listeners), task, seed, name, site=step.site)
        wanted = is_wanted(step.node, scope, context)
        scope[name] = await run_step(step, scope, context) if wanted else None
    plan.strategy.output.render(scope, seed)


class _StandIn(Backend):
    """Names the node in each reply. It never waits, so a call ends before the next one starts."""

    def __init__(self, task: Task, *, is_sure: bool) -> None:
        self.calls: list[PlannedCall] = []
        self.places: set[str] = set()
        self._task = task
        self._is_sure = is_sure
        self._path = ""

    @property
    def identity(self) -> Mapping[str, str]:
        return {"model": "stand-in"}

    def follow(self, event: Event) -> None:
        if event["event"] == "call_start":
            self._path = event["path"]
        elif event["event"] == "call_end":
            role, second_round = event["call"]["role"], event["call"]["second_round"]
            self.calls[-1] = replace(self.calls[-1], role=role, second_round=second_round)
            self.places.add(_place(self.calls[-1]))

    async def generate(self, request: Request, on_text: TextListener | None = None) -> Completion:
        text = f"[reply of {self._path}] <answer>{self._answer(request)}</answer>"
        self.calls.append(PlannedCall(self._path, request, None))
        logprob = math.log(_SURE if self._is_sure else _UNSURE)
        return Completion(text, False, 0, 1, (len(text),), (logprob,), (1.0,))

    async def score(self, request: Request, options: Sequence[str]) -> Scores:
        self.calls.append(PlannedCall(self._path, request, tuple(options)))
        # The first option is usually the one that approves, as in yes or no.
        likeliest = 0 if self._is_sure else len(options) - 1
        top = _SURE if self._is_sure else 2 * _UNSURE
        odds = (top if place == likeliest else _UNSURE for place in range(len(options)))
        return Scores(tuple(map(math.log, odds)), 0, len(options))

    def _answer(self, request: Request) -> str:
        """One of the kind that the prompt asks for, since a node may have changed the task's."""
        prompt = request.messages[-1].text
        asked = (kind for kind, posts in POST_PROMPTS.items() if any(p in prompt for p in posts))
        answers = {"yes_no": ["yes", "no"], "open": ["this", "that"]}.get(
            next(asked, self._task.kind), list(LETTERS[: len(self._task.choices) or 2])
        )
        return answers[0 if self._is_sure else len(self.calls) % len(answers)]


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
