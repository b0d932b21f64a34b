"""The page's figures. To add one, write a function like these and put it in FIGURES."""

from collections.abc import Callable

from tts_graph.evals.report.figures.canvas import Figure, Key, Panel, draw
from tts_graph.evals.report.figures.pareto import against_seconds, against_tokens
from tts_graph.evals.report.figures.radar import radar
from tts_graph.evals.report.figures.sample_counts import against_samples
from tts_graph.evals.report.figures.sizes import gains_by_size
from tts_graph.evals.report.findings import Findings

__all__ = ["FIGURES", "Figure", "Key", "Panel", "draw"]

FIGURES: list[Callable[[Findings], Figure]] = [
    against_tokens,
    against_seconds,
    against_samples,
    radar,
    gains_by_size,
]
