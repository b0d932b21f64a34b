"""Runs a strategy once with its images, then once for each step at which they are dropped."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tts_graph.backends.base import Completion, Request
from tts_graph.backends.local.branch import BranchRow
from tts_graph.backends.local.row import Row
from tts_graph.evals.analyses.base import Analysis, AnalysisError, Measure
from tts_graph.evals.analyses.watching import Calls, EngineRows, Observer, keeping_rows, observed
from tts_graph.evals.running.answering import ReadyArm
from tts_graph.evals.running.shared_calls import SharedCalls
from tts_graph.evals.running.sweep import Arm
from tts_graph.graph_runtime.concurrency import together
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.state import Result

MAX_STEPS = 50

# The calls that the question made with its images kept.
_TRUNKS: ContextVar[Calls] = ContextVar("trunks")


@dataclass(frozen=True)
class KvDrop(Analysis):
    """Each of `steps` is a value of `drop_images_after` for all of the strategy's samples."""

    name = "kv-drop"
    steps: Sequence[int] = (20, 50, 100, 200, 300)

    def __post_init__(self) -> None:
        if not 0 < len(self.steps) <= MAX_STEPS or min(self.steps) < 0:
            raise AnalysisError(f"{self.name} takes 1 to {MAX_STEPS} steps, none below 0")

    @property
    def settings(self) -> dict[str, Any]:
        return {"steps": sorted(set(self.steps))}

    def prepare(self, setup: Setup, shared: SharedCalls) -> Callable[[Arm], Measure]:
        rows = _Branches(shared, self.name)
        setup = _EndedChains(shared.over(rows)).placed_in(setup)
        setups = [replace(setup, drop_images_after=n) for n in (None, *self.settings["steps"])]
        return lambda arm: partial(_measure, rows, [ReadyArm.of(arm, one) for one in setups])


class _EndedChains(Observer):
    async def reply_to(self, request: Request) -> Completion:
        """A chain that ended before the step is the same reply, not an equal one."""
        whole = _TRUNKS.get().get(_undropped(request))
        if whole and not _blind_tokens(request, whole):
            return whole
        return await super().reply_to(request)


class _Branches(EngineRows):
    async def new_row(self, request: Request) -> Row:
        step = request.drop_images_after
        if not step or _undropped(request) not in _TRUNKS.get():
            return Row(request)
        trunk = await self.row_of(_undropped(request))
        return BranchRow(request, trunk, min(step, trunk.generated - 1))


def _undropped(request: Request) -> Request:
    return replace(request, drop_images_after=None)


def _blind_tokens(request: Request, reply: Completion) -> int:
    if request.drop_images_after is None or not request.images:
        return 0
    return max(reply.completion_tokens - request.drop_images_after, 0)


async def _measure(
    rows: EngineRows, arms: Sequence[ReadyArm], task: Mapping[str, Any]
) -> tuple[Result, bytes]:
    """The measurement has an entry for the images kept, and then one for each step."""
    with keeping_rows():
        _TRUNKS.set({})
        kept, trunks = await observed(arms[0], task)
        _TRUNKS.set(trunks)
        endings = [(kept, trunks), *await together(observed(arm, task) for arm in arms[1:])]
        entries = [
            {
                "answer": result["answer"],
                "text": result["text"],
                "second_round": result["found_by"] == "second_round",
                "completion_tokens": result["usage"]["completion_tokens"],
                "flops_saved": await _flops_saved(rows, calls),
            }
            for result, calls in endings
        ]
    return kept, json.dumps(entries).encode()


async def _flops_saved(rows: EngineRows, calls: Calls) -> int:
    """A key costs two products, with the query and then of its value, at 2 FLOPs a term."""
    skipped_keys = 0
    for request, reply in calls.items():
        if tokens := _blind_tokens(request, reply):
            skipped_keys += tokens * int((await rows.prompt_of(request)).is_image.sum())
    text = rows.engine.checkpoint.model.config.get_text_config()
    heads = text.num_attention_heads
    width = heads * (getattr(text, "head_dim", None) or text.hidden_size // heads)
    return int(skipped_keys * text.num_hidden_layers * 4 * width)
