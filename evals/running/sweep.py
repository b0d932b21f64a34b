"""Spreads an experiment into its arms, and opens its data. No model is needed for either."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tts_graph.dsl.loader import load_strategy
from tts_graph.dsl.mistakes import suggest
from tts_graph.dsl.strategy import Param, Strategy, Value
from tts_graph.evals.benchmarks import find_benchmark
from tts_graph.evals.budget import budget_size
from tts_graph.evals.dataset import Dataset, open_dataset
from tts_graph.evals.running.experiment import Data, Experiment, ExperimentError
from tts_graph.evals.store.reader import label

MAX_ARMS = 1000


class FlagText(str):
    """A param's values as typed on the command line, such as "1,2,3"."""


@dataclass(frozen=True, slots=True)
class Arm:
    """A strategy with its params and token budget. With a model and data, it is a variant."""

    strategy: Strategy
    params: Mapping[str, Any]
    """As plain data. A template is text, and is left out when at its default."""
    max_tokens: int | None

    @property
    def budget(self) -> int:
        return budget_size(self.max_tokens)

    @property
    def changed_params(self) -> list[str]:
        declared = self.strategy.params
        return [name for name, value in self.params.items() if value != declared[name].default]

    @property
    def label(self) -> str:
        return label(self.strategy.name, {name: self.params[name] for name in self.changed_params})


def load_strategies(names: Iterable[str]) -> list[Strategy]:
    loaded: dict[str, Strategy] = {}
    for strategy in map(load_strategy, names):
        first = loaded.setdefault(strategy.name, strategy)
        if first.digest != strategy.digest:
            raise ExperimentError(
                f"{first.path} and {strategy.path} are both named '{first.name}'; rename one"
            )
    return list(loaded.values())


def make_arms(experiment: Experiment) -> list[Arm]:
    strategies = load_strategies(experiment.strategies)
    declared = {name for strategy in strategies for name in strategy.params}
    for name in experiment.params:
        if name not in declared:
            raise ExperimentError(f"no strategy has the param '{name}'{suggest(name, declared)}")
    every = (
        Arm(strategy, params, budget)
        for strategy in strategies
        for params in _param_sets(strategy, experiment.params)
        for budget in experiment.max_tokens
    )
    arms = list(itertools.islice(every, MAX_ARMS + 1))
    if len(arms) > MAX_ARMS:
        raise ExperimentError(
            f"a sweep may have at most {MAX_ARMS:,} arms for each model and data set"
        )
    return list({(arm.label, arm.max_tokens): arm for arm in arms}.values())


def _param_sets(strategy: Strategy, given: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    swept = {
        name: _values(param, given[name])
        for name, param in strategy.params.items()
        if name in given
    }
    for values in itertools.product(*swept.values()):
        chosen = dict(zip(swept, values, strict=True))
        yield {
            name: chosen[name] if isinstance(value, Value) else value
            for name, value in strategy.bind(chosen).items()
            if name in chosen or not isinstance(value, Value)
        }


def _values(param: Param, given: Any) -> Sequence[Any]:
    if isinstance(given, FlagText):
        # Free text may hold commas of its own.
        splits = param.type in ("int", "float", "bool") or param.choices is not None
        texts = [part.strip() for part in given.split(",")] if splits else [str(given)]
        return [param.parse(text) for text in texts]
    if not isinstance(given, list | tuple | range):
        return [given]
    if param.type == "list":
        return given if given and all(isinstance(one, list) for one in given) else [given]
    if not given:
        raise ExperimentError(f"the param '{param.name}' has no values to sweep")
    return given


@dataclass(frozen=True, slots=True)
class OpenData:
    source: str
    """The same for the same data, from whichever folder it is named."""
    name: str
    rows: Dataset


def open_data(data: Data, experiment: Experiment) -> OpenData:
    rows = open_dataset(
        data.source,
        **data.model_dump(exclude={"source"}),
        limit=experiment.limit,
        seed=experiment.seed,
        keep_bad_rows=experiment.keep_bad_rows,
    )
    parts = [part for part in (data.config, data.split) if part]
    if rows.hides_images:  # Its scores stand beside those with images, and do not replace them.
        parts.append("without images")
    path, benchmark = Path(data.source).expanduser(), rows.benchmark
    if find_benchmark(data.source):
        source = name = [benchmark.name, *parts]
    else:
        place = str(path.resolve()) if path.exists() else data.source
        source, name = [place, *parts], [path.stem if path.is_file() else Path(place).name, *parts]
        if benchmark.hub:
            source, name = [*source, "as", benchmark.name], [benchmark.name, *parts]
    return OpenData(" ".join(source), " ".join(name), rows)
