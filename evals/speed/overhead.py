"""What the runtime itself costs, on a backend that answers at once."""

import statistics
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tts_graph.backends.scripted import ScriptedModel
from tts_graph.dsl.loader import load_strategy
from tts_graph.evals.speed.workloads import CHOICES, QUESTION
from tts_graph.graph_runtime.graph import compile_strategy
from tts_graph.graph_runtime.setup import Setup


def overheads() -> Iterator[tuple[str, int, float]]:
    """The shape of a strategy, its calls for one question, and the seconds for each call."""
    setup = Setup(ScriptedModel("It looks like a street. <answer>B</answer>", record=False))
    task: Any = {"question": QUESTION, "choices": CHOICES}
    for shape in ("flat", "nested"):
        strategy = load_strategy(Path(__file__).with_name(f"{shape}.yaml"))
        for samples in (10, 1000):
            ask = partial(compile_strategy(strategy, setup, {"samples": samples}).invoke, task)
            calls = ask()["usage"]["calls"]
            yield (
                shape,
                calls,
                statistics.median(timeit.repeat(ask, "gc.enable()", number=1, repeat=7)) / calls,
            )
