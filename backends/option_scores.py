"""From the log-probabilities of options' tokens to those of the options."""

import math
from collections.abc import Hashable, Mapping, Sequence
from functools import cache

Spelling = tuple[Hashable, ...]


def exclusive_logprobs(
    options: Sequence[Spelling], totals: Mapping[Spelling, float]
) -> tuple[float, ...]:
    """Take out of each option those that go on from it, or "1" would always beat "10"."""

    @cache
    def exclusive(option: Spelling) -> float:
        longer = (other for other in totals if other != option and other[: len(option)] == option)
        taken = sum(math.exp(exclusive(other) - totals[option]) for other in longer)
        return totals[option] + math.log1p(-taken) if taken < 1 else -math.inf

    return tuple(map(exclusive, options))
