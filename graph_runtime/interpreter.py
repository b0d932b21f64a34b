"""Runs one node: `when`, then `repeat`, then `for_each`, then its primitive or nested strategy.

Nested strategies run here as coroutines. A LangGraph subgraph for each would cost milliseconds a
call, and would hold every branch until the slowest of its step had ended.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from tts_graph.dsl.catalog import is_path
from tts_graph.dsl.mistakes import Mistake, StrategyError
from tts_graph.dsl.strategy import Node, Scope
from tts_graph.graph_runtime.concurrency import together
from tts_graph.graph_runtime.context import Context
from tts_graph.graph_runtime.errors import NodeError
from tts_graph.graph_runtime.plan import Plan, Step
from tts_graph.graph_runtime.primitives import PRIMITIVES
from tts_graph.graph_runtime.seeds import Lane
from tts_graph.graph_runtime.task import TaskError


def is_wanted(node: Node, scope: Scope, context: Context) -> bool:
    context.budget.check(context.path)
    context.budget.spend_steps(1, context.path)
    return node.when is None or bool(node.render_control("when", scope, context.template_seed))


async def run_step(step: Step, scope: Scope, context: Context) -> Any:
    """The value of a node that `is_wanted`."""
    if step.node.repeat is None:
        return await _run_round(step, scope, context)
    return await _run_rounds(step, scope, context)


async def _run_rounds(step: Step, scope: Scope, context: Context) -> Any:
    node, seed = step.node, context.template_seed
    previous = context.counted(node.render_control("start", scope, seed))
    history: list[Any] = []
    rounds = node.render_control("repeat", scope, seed)
    keeps_all = node.render_control("keep", scope, seed) == "all"
    ends_in_output = context.is_output and node.until is None and not keeps_all
    for index in range(rounds):
        is_output = ends_in_output and index == rounds - 1
        round_context = context.child(f"@{index + 1}", index, is_output=is_output)
        context.budget.spend_steps(1, round_context.path)
        names = {**scope, "previous": previous, "history": history}
        previous = await _run_round(step, names, round_context)
        history = [*history, previous]  # a new list, since a value may hold the old one
        names |= {"history": history, "current": previous}
        if node.render_control("until", names, round_context.template_seed):
            break
        await asyncio.sleep(0)  # lets in a time limit or cancellation, if the round made no call
    return history if keeps_all else previous


async def _run_round(step: Step, scope: Scope, context: Context) -> Any:
    if step.node.for_each is None:
        return await _run_once(step, scope, context)
    items = step.node.render_control("for_each", scope, context.template_seed)
    context.budget.spend_steps(len(items), context.path)
    context.counted(items)
    lanes = map(Lane, context.lane.take(step.site, len(items)))
    return await together(
        _run_once(
            step,
            {**scope, "item": item, "index": index},
            context.child(f"[{index}]", index, lane=lane, is_output=False),
        )
        for index, (item, lane) in enumerate(zip(items, lanes, strict=True))
    )


async def _run_once(step: Step, scope: Scope, context: Context) -> Any:
    node, seed = step.node, context.template_seed
    context.budget.check(context.path)
    try:
        if step.nested is None:
            keys = node.render_keys(scope, seed)
            context.counted([getattr(keys, key) for key in node.keys])
            return await PRIMITIVES[node.type](keys, context)
        inner = _nested_context(node, scope, seed, context)
    except (NodeError, TaskError) as error:
        raise StrategyError(Mistake(node.location, f"node '{node.name}': {error}")) from None
    params = context.counted(node.render_params(scope, seed))
    try:
        return await _run_plan(step.nested, params, inner)
    except StrategyError as error:
        mistakes = (_at_caller(mistake, node, step.nested) for mistake in error.mistakes)
        raise StrategyError(*mistakes) from error.__cause__


def _at_caller(mistake: Mistake, node: Node, nested: Plan) -> Mistake:
    """A bundled file is not the author's to fix, so point at the node that uses it."""
    path, place = nested.strategy.path, mistake.location
    if is_path(node.type) or place.file != str(path):
        return mistake
    inside = replace(place, file=path.name)
    return Mistake(node.location, f"node '{node.name}', in {inside}: {mistake.message}")


def _nested_context(node: Node, scope: Scope, seed: int, context: Context) -> Context:
    if not (node.task_overrides or node.sample_defaults):
        return context
    defaults = context.counted(node.render_sample_defaults(scope, seed))
    given = {key: value for key, value in defaults.items() if value is not None}
    task = context.task.overridden(context.counted(node.render_task_overrides(scope, seed)))
    return replace(context, task=task, sample_defaults={**context.sample_defaults, **given})


async def _run_plan(plan: Plan, params: Scope, context: Context) -> Any:
    """Run a nested strategy."""
    scope = {**context.counted(context.task.names()), **params}

    async def run(index: int, step: Step) -> None:
        node = step.node
        is_output = context.is_output and plan.is_output(step)
        inner = context.child(f"/{node.name}", index, site=step.site, is_output=is_output)
        wanted = is_wanted(node, scope, inner)
        scope[node.name] = await run_step(step, scope, inner) if wanted else None

    await each_when_ready(plan, run)
    context.budget.check(context.path)
    return context.counted(plan.strategy.output.render(scope, context.template_seed))


async def each_when_ready(plan: Plan, run: Callable[[int, Step], Awaitable[None]]) -> None:
    """Each node starts as soon as those it needs have ended."""
    ended = {step.node.name: asyncio.Event() for step in plan.steps}

    async def run_when_ready(index: int, step: Step) -> None:
        for name in step.node.needs:
            await ended[name].wait()
        await run(index, step)
        ended[step.node.name].set()

    await together(run_when_ready(index, step) for index, step in enumerate(plan.steps))
