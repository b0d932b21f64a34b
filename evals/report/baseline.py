"""The strategy that the others are compared with, when the user names none."""

import math
from collections.abc import Sequence

from tts_graph.dsl.catalog import find_bundled
from tts_graph.dsl.loader import load_strategy
from tts_graph.evals.report.entries import Entry


def default_baseline(entries: Sequence[Entry]) -> str:
    """The label of the plainest bundled direct answer, or else of the cheapest strategy.

    Cost alone would pick a user's shorter prompt over the direct answer that it is to beat.
    """
    names = {entry.variant.strategy for entry in entries}
    plainness = {name: _direct_prompt_length(name) for name in names}
    chosen = min(entries, key=lambda e: (plainness[e.variant.strategy], e.cost or math.inf))
    return chosen.variant.label


def _direct_prompt_length(name: str) -> float:
    """Infinite, unless this is a bundled strategy that only asks for a short answer."""
    if find_bundled(name):
        match [node.keys for node in load_strategy(name).nodes]:
            case [{"expect": expect, "prompt": prompt}] if expect.data == "direct":
                return len(prompt.meaning)
    return math.inf
