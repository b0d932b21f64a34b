"""A range of model calls."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Calls:
    """The upper figures are infinite when the task or the replies decide a loop's length."""

    least: int = 0
    most: float = 0
    most_with_second_rounds: float = 0

    def __add__(self, other: "Calls") -> "Calls":
        return Calls(
            self.least + other.least,
            self.most + other.most,
            self.most_with_second_rounds + other.most_with_second_rounds,
        )

    def __str__(self) -> str:
        if self.most == math.inf:
            return f"{self.least:,}+"
        return f"{self.least:,}" if self.least == self.most else f"{self.least:,}-{self.most:,}"

    def any_number_of_times(self) -> "Calls":
        return UNBOUNDED if self.most else self


UNBOUNDED = Calls(0, math.inf, math.inf)


def span(ranges: Iterable[Calls]) -> Calls:
    """The narrowest range that holds them all."""
    listed = list(ranges)
    return Calls(
        min(calls.least for calls in listed),
        max(calls.most for calls in listed),
        max(calls.most_with_second_rounds for calls in listed),
    )
