"""Seeded samples that keep groups of rows whole."""

import hashlib
from collections import Counter
from collections.abc import Iterable


def sample_groups(groups: Iterable[str], limit: int, seed: int) -> set[str]:
    """Given each row's group, draw whole groups of at most `limit` rows in all, but at least one.

    Groups are ranked by a hash, so a larger limit extends a smaller one and the order of the
    file does not matter. The draw stops at the first group that does not fit, since skipping
    to smaller ones would favour them.
    """
    sizes = Counter(groups)
    drawn: set[str] = set()
    rows = 0
    for group in sorted(
        sizes, key=lambda name: hashlib.sha256(ascii((seed, name)).encode()).digest()
    ):
        rows += sizes[group]
        if drawn and rows > limit:
            break
        drawn.add(group)
    return drawn
