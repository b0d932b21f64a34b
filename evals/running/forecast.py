"""Counts an experiment's calls, by running one made-up question on stand-ins."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import PIL.Image

from tts_graph.backends.images import load_image
from tts_graph.evals.benchmarks import find_benchmark
from tts_graph.evals.running.answering import ReadyArm, answer_all
from tts_graph.evals.running.experiment import Data, Experiment
from tts_graph.evals.running.shared_calls import SharedCalls
from tts_graph.evals.running.stand_in import Manner, StandIn
from tts_graph.evals.running.sweep import Arm, make_arms, open_data
from tts_graph.evals.running.traffic import Traffic
from tts_graph.evals.running.waiting import run_to_end
from tts_graph.evals.store.database import scratch_database
from tts_graph.evals.store.writer import Writer
from tts_graph.graph_runtime.limits import Limits
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.state import Result
from tts_graph.graph_runtime.task import read_task

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Forecast:
    """Shared calls count once. What a store already holds is not taken off."""

    models: int
    rows: int
    arms: int
    """Strategies, times their params and token budgets."""
    calls: int
    """If every reply is short, sure of one answer, and puts it in tags."""
    most_calls: int
    """If every reply is unsure, runs into its budget and needs a second round."""


def forecast(experiment: Experiment, limits: Limits) -> Forecast:
    arms = make_arms(experiment)
    rows = sum(_count_rows(data, experiment) for data in experiment.data)
    models = len(experiment.models)
    easy = _count_calls(arms, experiment, limits, "sure")
    hard = _count_calls(arms, experiment, limits, "rambling")
    return Forecast(models, rows, len(arms), models * rows * easy, models * rows * max(easy, hard))


def _count_rows(data: Data, experiment: Experiment) -> int:
    """A benchmark's size is known, which spares its download."""
    benchmark = find_benchmark(data.source)
    if benchmark and benchmark.size and data == Data(source=data.source):
        return min(benchmark.size, experiment.limit or benchmark.size)
    return len(open_data(data, experiment).rows)


def _count_calls(
    arms: Sequence[Arm], experiment: Experiment, limits: Limits, manner: Manner
) -> int:
    task: dict[str, Any] = {
        "question": "How many?",
        "images": [load_image(PIL.Image.new("RGB", (512, 512)))],
        "choices": ["one", "two", "three", "four"],
    }
    model = StandIn(read_task(**task), manner)
    traffic = Traffic()
    with scratch_database() as database:
        shared = SharedCalls(model, Writer(database).replies, traffic)
        setup = Setup(shared, limits=limits, prefill=experiment.prefill)
        run_to_end(answer_all([ReadyArm.of(arm, setup) for arm in arms], task, _warn_of_failure))
    return traffic.generated_calls


def _warn_of_failure(ready: ReadyArm, ending: Result | Exception) -> None:
    if isinstance(ending, Exception):
        logger.warning(
            "%s failed on a made-up question, so its count is low: %s", ready.arm.label, ending
        )
