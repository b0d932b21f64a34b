"""Seeds that depend on a draw's place in the strategy and never on timing.

A place has two parts. The *site* says which node draws: its rank among its siblings, at each
level of nesting. The *ordinals* say which of that node's draws it is: one count for each
`for_each` around it, and one for the draw itself. Counts run on from round to round of a `repeat`.

Trailing zeros are dropped from both. That keeps places distinct, since no site is the start of
another and a site always has the same number of ordinals. It also makes the i-th chain one draw,
whether it comes from `n`, from `for_each`, from waves of either, or from a nested strategy.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass, field

from tts_graph.backends.base import Request

Site = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Lane:
    """A stretch of a run in which no site runs beside itself, so its draws can be counted."""

    ordinals: tuple[int, ...] = ()
    _taken: Counter[Site] = field(default_factory=Counter)

    def take(self, site: Site, count: int) -> list[tuple[int, ...]]:
        """The ordinals of the site's next draws, or of its next `for_each` items."""
        first = self._taken[site]
        self._taken[site] += count
        return [(*self.ordinals, ordinal) for ordinal in range(first, first + count)]


def prompt_seed(run_seed: int, request: Request) -> int:
    """What all draws of one prompt share. Budgets and sampling settings play no part."""
    turns = [
        (message.role, message.text, [image.digest for image in message.images])
        for message in request.messages
    ]
    return derive_seed(run_seed, turns, request.prefill)


def draw_seed(base: int, site: Site, ordinals: tuple[int, ...]) -> int:
    return derive_seed(base, _without_trailing_zeros(site), _without_trailing_zeros(ordinals))


def derive_seed(*parts: object) -> int:
    """63 bits, which fit the signed integers of servers, SQLite and checkpoints."""
    digest = hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def _without_trailing_zeros(numbers: tuple[int, ...]) -> tuple[int, ...]:
    while numbers and numbers[-1] == 0:
        numbers = numbers[:-1]
    return numbers
