"""Answers a workload through our interfaces, as a worker of the benchmark."""

import asyncio
import json
import sys
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tts_graph.backends.base import Backend
from tts_graph.backends.images import load_image
from tts_graph.backends.local.model import LocalModel
from tts_graph.dsl.loader import load_strategy
from tts_graph.evals.running.experiment import make_experiment
from tts_graph.evals.running.models import ThisProcess
from tts_graph.evals.running.runner import Controls, run_experiment
from tts_graph.evals.speed.script import Lockstep, Remembering, Wave, distinct, for_peers
from tts_graph.evals.speed.workloads import CHOICES, QUESTION, Workload
from tts_graph.graph_runtime.graph import StrategyGraph, compile_strategy
from tts_graph.graph_runtime.setup import Setup


class Contender:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.workload = Workload(**job["workload"])

    @cached_property
    def backend(self) -> Remembering:
        options = {name: self.job[name] for name in ("device", "dtype")}
        return Remembering(
            LocalModel(self.job["model"], image_size=self.workload.image_size, **options)
        )

    def graphs(self, backend: Backend) -> list[StrategyGraph]:
        workload = self.workload
        return [
            compile_strategy(
                load_strategy(source),
                Setup(backend, max_tokens=budget, prefill=workload.prefill),
                workload.params,
            )
            for source in workload.sources
            for budget in workload.budgets
        ]

    def answer(self, images: Sequence[str]) -> None:
        match self.workload.interface:
            case "invoke":
                self.graphs(self.backend)[0].invoke(*_tasks(images))
            case "batch":
                self.graphs(self.backend)[0].batch(_tasks(images))
            case "eval":
                self._evaluate(images)

    def scripts(self, images: Sequence[str]) -> list[dict[str, Any]]:
        waves = asyncio.run(self._waves(images))
        variants = {self.workload.name: waves}
        if self.workload.interface == "eval":
            variants[f"{self.workload.name}, distinct calls"] = distinct(waves)
        files = {load_image(path).digest: path for path in images}
        model = self.backend.model
        return [
            {"label": label, **for_peers(calls, model, files)} for label, calls in variants.items()
        ]

    async def _waves(self, images: Sequence[str]) -> list[Wave]:
        lockstep = Lockstep(self.backend)
        graphs = self.graphs(lockstep)
        await lockstep.drive(asyncio.gather(*(graph.abatch(_tasks(images)) for graph in graphs)))
        return lockstep.waves

    def _evaluate(self, images: Sequence[str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            rows = Path(folder) / "rows.jsonl"
            rows.write_text(
                "\n".join(json.dumps(task | {"answer": "A"}) for task in _tasks(images))
            )
            experiment = {
                "strategies": self.workload.sources,
                "data": rows,
                "models": self.backend,
                "params": self.workload.params,
                "max_tokens": self.workload.budgets,
                "prefill": self.workload.prefill,
            }
            host = nullcontext(ThisProcess(lambda: SimpleNamespace(backend=lambda model: model)))
            run_experiment(
                make_experiment(experiment), Path(folder) / "run", lambda: host, Controls()
            )


def _tasks(images: Sequence[str]) -> list[Any]:
    return [{"question": QUESTION, "choices": CHOICES, "images": [path]} for path in images]


def main(settings: str) -> None:
    contender = Contender(json.loads(settings))
    for job in map(json.loads, sys.stdin):
        act = contender.scripts if job.get("write_scripts") else contender.answer
        print("\nreply", json.dumps(act(job["images"])), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
