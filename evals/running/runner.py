"""An experiment from start to end: check everything, then run one model after another."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from typing import Any

from tts_graph.backends.base import BackendError
from tts_graph.evals.running.answering import Procedure
from tts_graph.evals.running.experiment import Experiment, ExperimentError
from tts_graph.evals.running.model_run import Lineup, ModelRun
from tts_graph.evals.running.models import Host, Models
from tts_graph.evals.running.shared_calls import SharedCalls
from tts_graph.evals.running.status import Status, StatusListener
from tts_graph.evals.running.summary import Summary, short_chain_notices, summarise
from tts_graph.evals.running.sweep import Arm, OpenData, make_arms, open_data
from tts_graph.evals.running.timing import Unseen, time_alone
from tts_graph.evals.running.traffic import DEFAULT_CONCURRENCY, Traffic
from tts_graph.evals.running.waiting import run_to_end
from tts_graph.evals.store.database import open_database
from tts_graph.evals.store.writer import Writer
from tts_graph.graph_runtime.limits import Limits
from tts_graph.graph_runtime.setup import Setup

logger = logging.getLogger(__name__)

_COUNTERS = ("generated_calls", "reused_calls", "failed_calls")


@dataclass(frozen=True, slots=True)
class Controls:
    """How an experiment is run, as against what it is."""

    limits: Limits = field(default_factory=Limits)
    concurrency: int = DEFAULT_CONCURRENCY
    """How many calls to keep in flight for each engine."""
    listener: StatusListener = lambda status: None
    procedure: Procedure = field(default_factory=Procedure)


def run_experiment(
    experiment: Experiment,
    folder: str | os.PathLike[str],
    open_host: Callable[[], AbstractContextManager[Host]],
    controls: Controls,
) -> Summary:
    arms = make_arms(experiment)
    controls.listener(Status("Checking the data"))
    opened = [open_data(data, experiment) for data in experiment.data]
    if len({data.source for data in opened}) < len(opened):
        raise ExperimentError("the same data is named twice")
    with open_database(folder) as database:
        evaluation = _Evaluation(experiment, arms, controls.procedure.writer(database), controls)
        for data in opened:
            evaluation.add_data(data)
        with open_host() as host:
            for model in experiment.models:
                evaluation.run_model(host, model)
        results = summarise(folder, evaluation.variants)
        if experiment.prefill is None:
            for name, notice in short_chain_notices(folder, evaluation.variants).items():
                logger.info("%s: %s", name, notice)
    return Summary(results, **evaluation.counters, last_error=evaluation.last_error)


class _Evaluation:
    def __init__(
        self, experiment: Experiment, arms: Sequence[Arm], writer: Writer, controls: Controls
    ) -> None:
        self.variants: list[int] = []
        self.counters = dict.fromkeys(_COUNTERS, 0)
        self.last_error: str | None = None
        self._experiment = experiment
        self._arms = arms
        self._writer = writer
        self._controls = controls
        self._datasets: dict[int, OpenData] = {}
        self._model_names: set[str] = set()

    def add_data(self, data: OpenData) -> None:
        for warning in data.rows.warnings():
            logger.warning("%s", warning)
        rows = ((row, data.rows.image_digests[row.id]) for row in data.rows)
        dataset = self._writer.put_dataset(data.source, data.name, data.rows.benchmark.name, rows)
        self._datasets[dataset] = data

    def run_model(self, host: Host, model: Any) -> None:
        """Nothing of the model outlives this call, which leaves room for the next."""
        listener = self._controls.listener
        listener(Status(f"Loading {model if isinstance(model, str) else 'the model'}"))
        models = host.load(model, self._experiment.roles)
        name = self._claim_name(models)
        traffic = Traffic(self._controls.concurrency * host.engines)
        shared = models.wrapped(lambda one: SharedCalls(one, self._writer.replies, traffic))
        lineups = self._line_up(shared)
        total = len(self._arms) * sum(len(data.rows) for data in self._datasets.values())
        status = Status(name, total)
        run = ModelRun(self._writer, traffic, status, listener)
        run_to_end(run.run(lineups))
        if status.failed == total:
            raise BackendError(f"{run.last_error}\nStopped, as every question failed.")
        for counter in _COUNTERS:
            self.counters[counter] += getattr(traffic, counter)
        self.last_error = run.last_error or self.last_error
        if self._experiment.time_alone:
            setup, status = self._setup(models.wrapped(Unseen)), Status(f"Timing {name}", total)
            for lineup in lineups:
                run_to_end(time_alone(lineup, setup, self._writer, status, listener))

    def _claim_name(self, models: Models) -> str:
        name = models.main.identity["model"]
        if name in self._model_names:
            raise ExperimentError(f"two models are named '{name}'; a run tells them apart by name")
        self._model_names.add(name)
        return name

    def _setup(self, models: Models) -> Setup:
        experiment, limits = self._experiment, self._controls.limits
        return Setup(models.main, models.roles, limits, experiment.seed, prefill=experiment.prefill)

    def _line_up(self, models: Models) -> list[Lineup]:
        arms = self._controls.procedure.ready(self._arms, self._setup(models))
        ids = self._writer.put_variants(
            [self._columns(models, arm, data) for data in self._datasets for arm in self._arms]
        )
        self.variants += ids
        remaining = iter(ids)
        return [
            Lineup(data, dataset, {ready: next(remaining) for ready in arms})
            for dataset, data in self._datasets.items()
        ]

    def _columns(self, models: Models, arm: Arm, dataset: int) -> dict[str, Any]:
        experiment = self._experiment
        return {
            "dataset": dataset,
            "model": models.main.identity["model"],
            "identity": dict(sorted(models.main.identity.items())),
            # Another version may read the same replies differently.
            "settings": {
                "seed": experiment.seed,
                "prefill": experiment.prefill,
                "version": self._writer.version,
            },
            "parameters": models.parameters,
            "strategy": arm.strategy.name,
            "strategy_digest": arm.strategy.digest,
            "description": arm.strategy.description,
            "params": dict(arm.params),
            "changed_params": arm.changed_params,
            "max_tokens": arm.max_tokens,
            "roles": {role: dict(model.identity) for role, model in models.roles.items()},
            "limits": asdict(self._controls.limits),
        }
