"""Runs a strategy, then has a judge that sees no image read its chain."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from tts_graph.backends.base import Backend
from tts_graph.dsl.loader import load_strategy
from tts_graph.dsl.strategy import Strategy
from tts_graph.evals.analyses.base import Analysis, AnalysisError, Measure
from tts_graph.evals.analyses.rationales.chains import prefix_ends, rationale_of
from tts_graph.evals.running.answering import ReadyArm
from tts_graph.evals.running.shared_calls import SharedCalls
from tts_graph.evals.running.sweep import Arm
from tts_graph.graph_runtime.concurrency import together
from tts_graph.graph_runtime.setup import Setup
from tts_graph.graph_runtime.state import Result

JUDGES = Path(str(files("tts_graph") / "strategies" / "judges"))
_PARAM = "rationale"


class Rationales(Analysis):
    """`judge` is a backend, or a function that loads one; by default each model judges itself.

    `sufficiency` and `dynamics` are strategy files to use as the judge's prompts.
    """

    name = "rationales"

    def __init__(
        self,
        judge: Backend | Callable[[], Backend] | None = None,
        *,
        prefixes: int = 10,
        sufficiency: str | PathLike[str] | None = None,
        dynamics: str | PathLike[str] | None = None,
    ) -> None:
        if prefixes < 0:
            raise AnalysisError(f"the number of prefixes must be at least 0, not {prefixes}")
        self._judge = judge
        self._prefixes = prefixes
        self._sufficiency = _load(sufficiency or JUDGES / "sufficiency.yaml")
        self._dynamics = _load(dynamics or JUDGES / "dynamics.yaml")

    @property
    def settings(self) -> dict[str, Any]:
        judge = self._loaded_judge()
        return {
            "judge": dict(sorted(judge.identity.items())) if judge else None,
            "prefixes": self._prefixes,
            "prompts": [self._sufficiency.digest, self._dynamics.digest],
        }

    def prepare(self, setup: Setup, shared: SharedCalls) -> Callable[[Arm], Measure]:
        judge = self._loaded_judge()
        judging = Setup(shared.over(judge) if judge else shared, seed=setup.seed)

        def measure_of(arm: Arm) -> Measure:
            sufficiency, dynamics = (
                ReadyArm.of(replace(arm, strategy=strategy, params={_PARAM: ""}), judging)
                for strategy in (self._sufficiency, self._dynamics)
            )
            return partial(self._measure, ReadyArm.of(arm, setup), sufficiency, dynamics)

        return measure_of

    def _loaded_judge(self) -> Backend | None:
        if callable(self._judge):
            self._judge = self._judge()
        return self._judge

    async def _measure(
        self, ready: ReadyArm, sufficiency: ReadyArm, dynamics: ReadyArm, task: Mapping[str, Any]
    ) -> tuple[Result, bytes]:
        result = await ready.invoke(task)
        truncated = any(c["truncated"] and c["text"] == result["text"] for c in result["calls"])
        rationale = rationale_of(result["text"], task["kind"], task["choices"], truncated)
        ends = prefix_ends(rationale, self._prefixes)

        async def ask(judge: ReadyArm, text: str) -> str | None:
            return (await judge.invoke({**task, "images": [], "params": {_PARAM: text}}))["answer"]

        readings = [(sufficiency, rationale), (sufficiency, "")]
        readings += [(dynamics, rationale[:end]) for end in ends]
        whole, unaided, *partial_answers = await together(ask(*one) for one in readings)
        positions = (end / len(rationale) for end in ends)
        measurement = {
            "answer": result["answer"],
            "rationale": rationale,
            "judge_answer": whole,
            "unaided_answer": unaided,
            "verdicts": list(zip(positions, partial_answers, strict=True)),
        }
        return result, json.dumps(measurement).encode()


def _load(path: str | PathLike[str]) -> Strategy:
    strategy = load_strategy(path)
    if _PARAM not in strategy.params or strategy.params[_PARAM].type != "str":
        raise AnalysisError(f"{path}: a judge's strategy needs the param '{_PARAM}', of type str")
    strategy.bind({_PARAM: ""})
    return strategy
