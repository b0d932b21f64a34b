"""One question on its way through a graph: everything that is live, and so not in the state."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

from tts_graph.dsl.limits import reporting_work
from tts_graph.dsl.mistakes import Mistake, StrategyError
from tts_graph.dsl.strategy import Strategy
from tts_graph.graph_runtime.calls import NodeEvent
from tts_graph.graph_runtime.chat_reply import reply_message
from tts_graph.graph_runtime.context import Context, Journal, Listeners
from tts_graph.graph_runtime.conversation import as_messages, read_conversation
from tts_graph.graph_runtime.interpreter import each_when_ready, is_wanted, run_step
from tts_graph.graph_runtime.limits import Budget
from tts_graph.graph_runtime.plan import Plan, Step, make_plan
from tts_graph.graph_runtime.seeds import derive_seed
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.sizes import images_in, size_of
from tts_graph.graph_runtime.state import Finished, Output, decode, encode, make_result
from tts_graph.graph_runtime.task import TaskError, read_images, read_task

_IMAGE_OUTPUT = (
    "'output' gives an image, but a result is text. "
    "Give the image to a node's `images`, and output that node"
)


@dataclass(frozen=True, slots=True)
class Program:
    """A strategy that is ready to run."""

    plan: Plan
    params: Mapping[str, Any]
    setup: Setup

    @classmethod
    def of(cls, strategy: Strategy, setup: Setup, params: Mapping[str, Any]) -> "Program":
        return cls(make_plan(strategy), strategy.bind(params), setup)


class Run:
    def __init__(
        self, program: Program, given: Mapping[str, Any], finished: Mapping[str, Finished]
    ) -> None:
        """Check the input and load its images. `finished` is what a resumed run has spent."""
        self._program = program
        self._images = read_images(given.get("images"))
        parts = (self._images, given.get("choices"), given.get("kind"))
        self._messages = None
        if given.get("messages") is None:
            self._task = read_task(given.get("question"), *parts)
        else:
            self._messages = as_messages(given["messages"])
            self._task = read_conversation(self._messages, *parts)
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

    def plain_input(self) -> dict[str, Any]:
        """Every key is set, so that nothing is left from a thread's previous question."""
        return {
            "question": self._task.stem,
            "messages": self._messages,
            "images": [image.data for image in self._images],
            "choices": list(self._task.choices),
            "kind": None if self._task.is_free else self._task.kind,
            "params": self._given_params,
        }

    async def run_whole(self, listeners: Listeners) -> Output:
        """Run every node without LangGraph, for a caller to whom the strategy is one call."""
        finished: dict[str, Finished] = {}

        async def run(index: int, step: Step) -> None:
            finished[step.node.name] = await self.run_node(step, finished, listeners)

        await each_when_ready(self._program.plan, run)
        return self.result(finished)

    async def run_node(
        self, step: Step, finished: Mapping[str, Finished], listeners: Listeners
    ) -> Finished:
        node = step.node
        scope = {**self._scope, **{name: decode(finished[name]["value"]) for name in node.needs}}
        journal = Journal(node.name, listeners)
        context = Context(
            self._program.setup,
            self._budget,
            journal,
            self._task,
            self._seed,
            path=node.name,
            site=step.site,
            is_output=self._program.plan.is_output(step),
        )
        with reporting_work(lambda work: self._budget.spend_work(work, node.name)):
            if not is_wanted(node, scope, context):
                _report(journal, "node_skipped")
                return Finished(value=None, calls=[])
            _report(journal, "node_start")
            async with self._budget.time_limit(node.name):
                value = await run_step(step, scope, context)
        _report(journal, "node_end")
        return Finished(value=encode(value), calls=journal.calls())

    def result(self, finished: Mapping[str, Finished]) -> Output:
        strategy = self._program.plan.strategy
        values = {node.name: decode(finished[node.name]["value"]) for node in strategy.nodes}
        output = strategy.output.render({**self._scope, **values}, self._seed)
        self._budget.spend_bytes(size_of(output, printed=True), "output")
        if any(images_in(output)):
            raise StrategyError(Mistake(strategy.output.location, _IMAGE_OUTPUT))
        calls = [call for node in strategy.nodes for call in finished[node.name]["calls"]]
        result = make_result(output, calls, self._budget.seconds)
        if self._messages is None:
            return cast(Output, result)
        return Output(**result, messages=[reply_message(output, result, self._task, strategy.name)])


def _read_params(params: object) -> dict[str, Any]:
    if params is not None and not isinstance(params, Mapping):
        raise TaskError(f"'params' must be a dict, not {type(params).__name__}")
    return dict(params or {})


def _report(journal: Journal, event: Literal["node_start", "node_end", "node_skipped"]) -> None:
    if journal.emit:
        journal.emit(NodeEvent(event=event, node=journal.node))
