"""Picks the strategies to gate from a run."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

from tts_graph.dsl.catalog import find_bundled, is_path
from tts_graph.dsl.loader import load_strategy
from tts_graph.dsl.strategy import Strategy
from tts_graph.errors import TtsGraphError
from tts_graph.evals.budget import budget_size
from tts_graph.evals.report.contest import largest_first
from tts_graph.evals.report.findings import require_in_run
from tts_graph.evals.report.wording import listing
from tts_graph.evals.store import Store, Variant

logger = logging.getLogger(__name__)


class TuningError(TtsGraphError):
    """No gate can be fitted to this run, or written where it was asked for."""


@dataclass(frozen=True, slots=True)
class Selection:
    """Which part of a run to use. A strategy is given by its label, its name or its file."""

    direct: str | None = None
    scaled: Sequence[str] = ()
    model: str | None = None
    data: Sequence[str] = ()
    max_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class Contender:
    """A strategy with its params, and its variant for each data set."""

    strategy: Strategy
    variants: Sequence[Variant]

    @property
    def label(self) -> str:
        return self.variants[0].label

    def answers(self, store: Store) -> dict[int, tuple[bool, int, float | None]]:
        """Verdict, cost and confidence, by row. A failure would look cheap, so it is left out."""
        return {
            result.row: (result.correct, result.cost, result.confidence)
            for variant in self.variants
            for result in store.results(variant)
            if result.correct is not None and result.calls
        }


def pick_contenders(store: Store, selection: Selection) -> tuple[Contender, list[Contender]]:
    """The direct strategy, by default the cheapest, and the scaled ones, by default the rest."""
    variants = _comparable(store.variants(), selection)
    others = [] if selection.direct and selection.scaled else _bundled(variants, selection)
    scaled = {one.label: one for name in selection.scaled for one in _named(name, variants)}
    directs = _named(selection.direct, variants) if selection.direct else others
    if selection.direct and len(directs) > 1:
        raise TuningError(f"--direct could be {_options([one.label for one in directs])}")
    directs = [one for one in directs if one.label not in scaled]
    direct = min(directs, key=lambda one: _mean_cost(store, one), default=None)
    rest = list(scaled.values()) or [one for one in others if direct and one.label != direct.label]
    if direct is None or not rest:
        raise TuningError(
            "a gate needs a direct strategy and another that scales; this run has "
            + listing(list(dict.fromkeys(variant.label for variant in variants)))
        )
    return direct, rest


def _comparable(variants: Sequence[Variant], selection: Selection) -> list[Variant]:
    """Those of one model and one token budget, by default the largest."""
    if not variants:
        raise TuningError("this run has no results yet")
    models = list(dict.fromkeys(variant.model for variant in variants))
    if selection.model is None and len(models) > 1:
        raise TuningError(f"a gate is for one model; --model could be {_options(models)}")
    model = selection.model or models[0]
    require_in_run("model", [model], models)
    variants = [variant for variant in variants if variant.model == model]
    require_in_run("data set", selection.data, [variant.dataset.name for variant in variants])
    variants = [one for one in variants if not selection.data or one.dataset.name in selection.data]
    budgets = largest_first(variant.max_tokens for variant in variants)
    sizes = [budget_size(budget) for budget in budgets]
    size = selection.max_tokens or sizes[0]
    require_in_run("token budget", [size], sizes)
    return [variant for variant in variants if variant.max_tokens == budgets[sizes.index(size)]]


def _options(known: Sequence[str]) -> str:
    return " or ".join(f"'{one}'" for one in dict.fromkeys(known))


def _named(name: str, variants: Sequence[Variant]) -> list[Contender]:
    """The store keeps only a strategy's digest, so one that is not bundled is given by its file."""
    labelled = [variant for variant in variants if name == variant.label]
    if is_path(name) and not labelled:
        strategy = load_strategy(name)
        if found := _contenders(strategy, variants):
            return found
        raise TuningError(f"{name} is not in this run, or has changed since; evaluate it again")
    chosen = labelled or [one for one in variants if one.strategy == name.replace("-", "_")]
    if not chosen:
        require_in_run("strategy", [name], [variant.label for variant in variants])
    if found := _as_bundled(chosen[0].strategy, chosen):
        return found
    raise TuningError(f"'{name}' is not a bundled strategy as it is now; give its file instead")


def _bundled(variants: Sequence[Variant], selection: Selection) -> list[Contender]:
    given = [name for name in (selection.direct, *selection.scaled) if name and is_path(name)]
    named = {one.strategy.name for name in given for one in _named(name, variants)}
    names = dict.fromkeys(one.strategy for one in variants if one.strategy not in named)
    found = {name: _as_bundled(name, variants) for name in names}
    if missing := [name for name in names if not found[name]]:
        logger.warning(
            "Left out %s. To use a strategy that is not bundled, give its file as --direct or "
            "--scaled.",
            listing(missing),
        )
    return [contender for contenders in found.values() for contender in contenders]


def _as_bundled(name: str, variants: Sequence[Variant]) -> list[Contender]:
    return _contenders(load_strategy(name), variants) if find_bundled(name) else []


def _contenders(strategy: Strategy, variants: Sequence[Variant]) -> list[Contender]:
    by_label: dict[str, list[Variant]] = {}
    for variant in variants:
        if (variant.strategy, variant.strategy_digest) == (strategy.name, strategy.digest):
            by_label.setdefault(variant.label, []).append(variant)
    return [Contender(strategy, members) for members in by_label.values()]


def _mean_cost(store: Store, contender: Contender) -> float:
    costs = [cost for _, cost, _ in contender.answers(store).values()]
    return sum(costs) / len(costs) if costs else math.inf
