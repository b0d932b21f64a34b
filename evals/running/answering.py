"""Answers one task with several arms."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tts_graph.evals.running.sweep import Arm
from tts_graph.evals.store import StoreError
from tts_graph.evals.store.database import Database
from tts_graph.evals.store.writer import Writer
from tts_graph.graph_runtime.concurrency import together
from tts_graph.graph_runtime.context import Listeners
from tts_graph.graph_runtime.run import Program, Run
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.state import Result


@dataclass(frozen=True, slots=True, eq=False)
class ReadyArm:
    """An arm, compiled for a model."""

    arm: Arm
    program: Program

    @classmethod
    def of(cls, arm: Arm, setup: Setup) -> "ReadyArm":
        setup = replace(setup, max_tokens=arm.max_tokens)
        return cls(arm, Program.of(arm.strategy, setup, arm.params))

    async def invoke(self, task: Mapping[str, Any]) -> Result:
        """The graph's own nodes, without LangGraph's scheduler, which would double a row's cost."""
        return await Run(self.program, task, {}).run_whole(Listeners())

    async def answer(self, task: Mapping[str, Any]) -> Result | Exception:
        """One row's failure must not end a run of days, unless nothing can be saved any more."""
        try:
            return await self.invoke(task)
        except StoreError:
            raise
        except Exception as error:
            return error


class Procedure:
    """How arms are run and their results kept. An analysis adds to both."""

    def writer(self, database: Database) -> Writer:
        return Writer(database)

    def ready(self, arms: Sequence[Arm], setup: Setup) -> list[ReadyArm]:
        return [ReadyArm.of(arm, setup) for arm in arms]


async def answer_all(
    arms: Sequence[ReadyArm],
    task: Mapping[str, Any],
    on_end: Callable[[ReadyArm, Result | Exception], None],
) -> None:
    """All strategies together. The longest budget goes first, so the others can cut its chains."""

    async def answer(ready: ReadyArm) -> None:
        on_end(ready, await ready.answer(task))

    longest_first = sorted(arms, key=lambda ready: -ready.arm.budget)
    for _, same_budget in itertools.groupby(longest_first, lambda ready: ready.arm.budget):
        await together(map(answer, same_budget))
