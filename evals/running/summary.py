"""What an evaluation gives back, which `eval --json` prints."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tts_graph.evals.benchmarks import get_benchmark
from tts_graph.evals.store import Store, Variant, open_store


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
