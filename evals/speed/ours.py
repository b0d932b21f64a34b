"""Answers a workload through our interfaces, as a worker of the benchmark."""

import asyncio
import json
import sys
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from itertools import product, starmap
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
from tts_graph.evals.speed.script import Lane, Lockstep, Remembering, distinct, for_peers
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

    def graph(self, backend: Backend, source: str, budget: int | None) -> StrategyGraph:
        setup = Setup(backend, max_tokens=budget, prefill=self.workload.prefill)
        return compile_strategy(load_strategy(source), setup, self.workload.params)

    def answer(self, images: Sequence[str]) -> None:
        first = self.workload.sources[0], self.workload.budgets[0]
        match self.workload.interface:
            case "invoke":
                self.graph(self.backend, *first).invoke(*_tasks(images))
            case "batch":
                self.graph(self.backend, *first).batch(_tasks(images))
            case "eval":
                self._evaluate(images)

    def scripts(self, images: Sequence[str]) -> list[dict[str, Any]]:
        lanes = asyncio.run(self._lanes(images))
        variants = {self.workload.name: lanes}
        if self.workload.interface == "eval":
            variants[f"{self.workload.name}, distinct calls"] = distinct(lanes)
        files = {load_image(path).digest: path for path in images}
        model = self.backend.model
        return [
            {"label": label, **for_peers(calls, model, files)} for label, calls in variants.items()
        ]

    async def _lanes(self, images: Sequence[str]) -> list[Lane]:
        async def lane(task: Any, source: str, budget: int | None) -> Lane:
            lockstep = Lockstep(self.backend)
            answer = self.graph(lockstep, source, budget).ainvoke(task)
            await lockstep.drive(asyncio.ensure_future(answer))
            return lockstep.waves

        parts = product(_tasks(images), self.workload.sources, self.workload.budgets)
        return await asyncio.gather(*starmap(lane, parts))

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
