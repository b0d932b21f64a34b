"""A run's token budget, which is None where the default was left alone."""

from tts_graph.graph_runtime.primitives.sample import DEFAULT_MAX_TOKENS


def budget_size(max_tokens: int | None) -> int:
    return max_tokens or DEFAULT_MAX_TOKENS
