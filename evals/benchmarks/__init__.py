"""The six benchmarks and users' own data: how their rows read, and their metrics."""

from tts_graph.evals.benchmarks.aokvqa import AOkvqa
from tts_graph.evals.benchmarks.base import Benchmark, Scores, Tally
from tts_graph.evals.benchmarks.custom import Custom
from tts_graph.evals.benchmarks.hallusionbench import HallusionBench
from tts_graph.evals.benchmarks.logicvista import LogicVista
from tts_graph.evals.benchmarks.mmstar import MMStar
from tts_graph.evals.benchmarks.realworldqa import RealWorldQa
from tts_graph.evals.benchmarks.wemath import WeMath
from tts_graph.evals.data.records import DataError

__all__ = ["BENCHMARKS", "Benchmark", "Scores", "Tally", "find_benchmark", "get_benchmark"]

BENCHMARKS: dict[str, Benchmark] = {
    benchmark.name: benchmark
    for benchmark in (MMStar(), RealWorldQa(), HallusionBench(), WeMath(), LogicVista(), AOkvqa())
}


def get_benchmark(name: str | None) -> Benchmark:
    """By name or title. None and "custom" stand for users' own data."""
    if name is None or name == Custom.name:
        return Custom()
    if found := find_benchmark(name):
        return found
    raise DataError(f"no benchmark is named {name!r}; there are {', '.join(BENCHMARKS)}")


def find_benchmark(name: str) -> Benchmark | None:
    return BENCHMARKS.get(name.casefold().replace("-", "").replace("_", ""))
