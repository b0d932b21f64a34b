"""What an evaluation gives back, which `eval --json` prints."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

from tts_graph.evals.benchmarks import get_benchmark
from tts_graph.evals.store import Store, Variant, open_store
from tts_graph.graph_runtime.short_chains import short_chains_notice

_RESULTS_TO_JUDGE_CHAINS_BY = 20


@dataclass(frozen=True, slots=True)
class VariantSummary:
    strategy: str
    label: str
    params: dict[str, Any]
    model: str
    max_tokens: int | None
    data: str
    benchmark: str
    rows: int
    """Those with a gold answer, bad and failed ones included."""
    correct: int
    accuracy: float | None
    metrics: dict[str, float]
    without_gold: int
    failed: int
    calls: int
    prompt_tokens: int
    completion_tokens: int
    """Like the two before it, a total in which shared calls count in full."""


@dataclass(frozen=True, slots=True)
class Summary:
    """The variants that this evaluation asked for. The folder may hold more."""

    results: list[VariantSummary]
    generated_calls: int
    reused_calls: int
    """Answered without the model. The calls of results that were already stored are among them."""
    failed_calls: int
    last_error: str | None


def summarise(folder: str | os.PathLike[str], ids: Sequence[int]) -> list[VariantSummary]:
    with open_store(folder) as store:
        variants = {variant.id: variant for variant in store.variants()}
        return [_summarise(store, variants[variant]) for variant in ids]


def short_chain_notices(folder: str | os.PathLike[str], ids: Sequence[int]) -> dict[str, str]:
    """For each model that answered at once when asked to think, what to do about it."""
    calls: dict[str, list[dict[str, Any]]] = defaultdict(list)
    with open_store(folder) as store:
        for variant in (variant for variant in store.variants() if variant.id in ids):
            for result in islice(store.results(variant), _RESULTS_TO_JUDGE_CHAINS_BY):
                calls[variant.model] += map(asdict, store.calls(result))
    return {model: text for model, own in calls.items() if (text := short_chains_notice(own))}


def _summarise(store: Store, variant: Variant) -> VariantSummary:
    scores = get_benchmark(variant.dataset.benchmark).score(store.outcomes(variant))
    usage = dict.fromkeys(("calls", "prompt_tokens", "completion_tokens"), 0)
    for result in store.results(variant):
        for name in usage:
            usage[name] += getattr(result, name)
    return VariantSummary(
        strategy=variant.strategy,
        label=variant.label,
        params=dict(variant.params),
        model=variant.model,
        max_tokens=variant.max_tokens,
        data=variant.dataset.name,
        benchmark=variant.dataset.benchmark,
        rows=scores.total.rows,
        correct=scores.total.correct,
        accuracy=scores.total.accuracy,
        metrics=scores.metrics,
        without_gold=variant.finished - scores.total.rows,
        failed=variant.failed,
        **usage,
    )
