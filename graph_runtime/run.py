"""One question on its way through a graph: everything that is live, and so not in the state."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tts_graph.dsl.mistakes import suggest
from tts_graph.graph_runtime.calls import Event, NodeEvent
from tts_graph.graph_runtime.context import Context, Journal
from tts_graph.graph_runtime.interpreter import is_wanted, run_step
from tts_graph.graph_runtime.limits import Budget
from tts_graph.graph_runtime.plan import Plan, Step
from tts_graph.graph_runtime.seeds import derive_seed
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.state import Finished, Input, Result, decode, encode, make_result
from tts_graph.graph_runtime.task import TaskError, read_task

INPUT_KEYS = tuple(Input.__annotations__)


@dataclass(frozen=True, slots=True)
class Program:
    """A strategy that is ready to run."""

    plan: Plan
    params: Mapping[str, Any]
    setup: Setup


class Run:
    def __init__(
        self, program: Program, given: Mapping[str, Any], finished: Mapping[str, Finished]
    ) -> None:
        """Check the input and load its images. `finished` is what a resumed run has spent."""
        self._program = program
        self._task = read_task(*map(given.get, ("question", "images", "choices", "kind")))
        self._given_params = _read_params(given.get("params"))
        params = program.params
        if self._given_params:
            params = program.plan.strategy.bind({**params, **self._given_params})
        self._scope = {**self._task.names(), **params}
        digests = [image.digest for image in self._task.images]
        self._seed = derive_seed(program.setup.seed, self._task.question, digests)
        spent = [call for node in finished.values() for call in node["calls"]]
        tokens = sum(call["prompt_tokens"] + call["completion_tokens"] for call in spent)
        self._budget = Budget(program.setup.limits, calls=len(spent), tokens=tokens)

    def plain_input(self) -> Input:
        """Every key is set, so that nothing is left from a thread's previous question."""
        return Input(
            question=self._task.stem,
            images=[image.data for image in self._task.images],
            choices=list(self._task.choices),
            kind=self._task.kind,
            params=self._given_params,
        )

    async def run_node(
        self, step: Step, finished: Mapping[str, Finished], emit: Callable[[Event], None] | None
    ) -> Finished:
        node = step.node
        scope = {**self._scope, **{name: decode(finished[name]["value"]) for name in node.needs}}
        journal = Journal(node.name, emit)
        context = Context(
            self._program.setup,
            self._budget,
            journal,
            self._task,
            self._seed,
            node.name,
            (),
            step.site,
        )
        if not is_wanted(node, scope, context):
            _report(journal, "node_skipped")
            return Finished(value=None, calls=[])
        _report(journal, "node_start")
        try:
            async with asyncio.timeout(self._budget.seconds_left) as time_limit:
                value = await run_step(step, scope, context)
        except TimeoutError:
            if time_limit.expired():
                raise self._budget.out_of_time(node.name) from None
            raise
        _report(journal, "node_end")
        return Finished(value=encode(value), calls=journal.calls())

    def result(self, finished: Mapping[str, Finished]) -> Result:
        strategy = self._program.plan.strategy
        values = {node.name: decode(finished[node.name]["value"]) for node in strategy.nodes}
        output = strategy.output.render({**self._scope, **values}, self._seed)
        calls = [call for node in strategy.nodes for call in finished[node.name]["calls"]]
        return make_result(output, calls, self._budget.seconds)


def check_input_keys(given: object, *, is_parent_state: bool) -> Mapping[str, Any]:
    """Refuse what LangGraph would drop in silence, leaving the model to answer blind."""
    if not isinstance(given, Mapping):
        raise TaskError(f"the input must be a dict with a 'question', not {type(given).__name__}")
    unknown = [key for key in given if key not in INPUT_KEYS]
    if is_parent_state:  # which has keys of its own
        unknown = [key for key in unknown if key == "image" and "images" not in given]
    if unknown:
        raise TaskError(f"unknown input key '{unknown[0]}'{suggest(unknown[0], INPUT_KEYS)}")
    return given


def _read_params(params: object) -> dict[str, Any]:
    if params is not None and not isinstance(params, Mapping):
        raise TaskError(f"'params' must be a dict, not {type(params).__name__}")
    return dict(params or {})


def _report(journal: Journal, event: Literal["node_start", "node_end", "node_skipped"]) -> None:
    if journal.emit:
        journal.emit(NodeEvent(event=event, node=journal.node))
