"""Runs a strategy's chains as probed rows, and sums each question's figures."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from tts_graph.backends.base import Request
from tts_graph.backends.local.probe import FIGURES, ProbedRow
from tts_graph.backends.local.row import Row
from tts_graph.evals.analyses.attention.layout import heat_map
from tts_graph.evals.analyses.base import Analysis, AnalysisError, Measure
from tts_graph.evals.analyses.watching import EngineRows, Observer, keeping_rows, observed
from tts_graph.evals.running.answering import ReadyArm
from tts_graph.evals.running.shared_calls import SharedCalls
from tts_graph.evals.running.sweep import Arm
from tts_graph.graph_runtime.concurrency import together
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.state import Result


@dataclass(frozen=True)
class Attention(Analysis):
    """`heat_step` is the generated token, counted from 0, whose attention is mapped."""

    name = "attention"
    heat_step: int = 0

    def __post_init__(self) -> None:
        if self.heat_step < 0:
            raise AnalysisError(f"the heat map's step must be at least 0, not {self.heat_step}")

    @property
    def settings(self) -> dict[str, Any]:
        return {"heat_step": self.heat_step, "figures": FIGURES}

    def prepare(self, setup: Setup, shared: SharedCalls) -> Callable[[Arm], Measure]:
        rows = _ProbedRows(shared, self)
        setup = Observer(shared.over(rows)).placed_in(setup)
        return lambda arm: partial(_measure, rows, ReadyArm.of(arm, setup))


class _ProbedRows(EngineRows):
    def __init__(self, shared: SharedCalls, analysis: Attention) -> None:
        super().__init__(shared, analysis.name)
        self._heat_step = analysis.heat_step

    async def new_row(self, request: Request) -> Row:
        return ProbedRow(request, self._heat_step) if _is_chain(request) else Row(request)


def _is_chain(request: Request) -> bool:
    """A first round that sees an image."""
    return bool(request.images) and all(turn.role != "assistant" for turn in request.messages)


async def _measure(
    rows: EngineRows, ready: ReadyArm, task: Mapping[str, Any]
) -> tuple[Result, bytes]:
    with keeping_rows():
        result, calls = await observed(ready, task)
        chains = cast(list[ProbedRow], await together(map(rows.row_of, filter(_is_chain, calls))))
    arrays = _sums(chains) | _heat(chains, rows, task) if chains else {}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return result, buffer.getvalue()


def _sums(chains: Sequence[ProbedRow]) -> dict[str, Any]:
    lengths = [len(chain.steps) for chain in chains]
    sums = np.zeros((max(lengths), *chains[0].steps[0].shape), np.float32)
    for chain in chains:
        sums[: len(chain.steps)] += chain.steps
    return {"sums": sums, "lengths": lengths}


def _heat(chains: Sequence[ProbedRow], rows: EngineRows, task: Mapping[str, Any]) -> dict[str, Any]:
    """Of the first chain that reaches the step and opens with the question's first image."""
    for chain in chains:
        image = chain.request.images[0]
        if chain.heat is not None and chain.heat.size and image in task["images"][:1]:
            picture = chain.prompt.spans[0].pictures[0]
            cells = heat_map(chain.heat, rows.engine.checkpoint, picture, image)
            return {} if cells is None else {"heat": cells}
    return {}
