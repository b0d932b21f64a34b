"""The filters that test-time scaling needs and Jinja lacks."""

import math
import operator
from collections import Counter
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from tts_graph.dsl.data import ReplyLike, describe
from tts_graph.dsl.limits import ITEM_COST, METER, STEP_COST, spend


def draw(items: object, k: int) -> list[Any]:
    """`k` of the items, at random and without replacement."""
    population = _require_list(items)
    if not 0 <= k <= len(population):
        raise ValueError(f"cannot draw {k} of {len(population)} items")
    spend(k * 2 * ITEM_COST)
    meter = METER.get()
    assert meter is not None
    return meter.random.sample(population, k)


def softmax(scores: object, temperature: float = 1.0) -> list[float]:
    numbers = _require_numbers(scores)
    if temperature <= 0:
        raise ValueError("the temperature should be greater than 0")
    top = max(numbers, default=0.0)
    weights = [math.exp((number - top) / temperature) for number in numbers]
    total = sum(weights)
    return [weight / total for weight in weights]


def argmax(scores: object) -> Any:
    """The index, or a mapping's key, of the first greatest score."""
    if isinstance(scores, dict):
        return list(scores)[argmax(list(scores.values()))]
    if not (numbers := _require_numbers(scores)):
        raise ValueError("the list is empty")
    return numbers.index(max(numbers))


def lowest_window(scores: object, size: int) -> float:
    """The lowest mean of `size` scores in a row: of all of them if there are fewer, 0 of none."""
    if size < 1:
        raise ValueError("the window should be at least 1")
    if not (numbers := _require_numbers(scores)):
        return 0.0
    size = min(size, len(numbers))
    sums = [0.0, *accumulate(numbers)]
    return float(min(map(operator.sub, sums[size:], sums))) / size


def lead(replies: object) -> int:
    """How many votes the commonest answer is ahead of the next."""
    first, second = _top_two_counts(replies)
    return first - second


def lead_probability(replies: object) -> float:
    """The probability that the leading answer is likelier than the next (arXiv:2305.11860)."""
    return _lead_probability(*_top_two_counts(replies))


def votes_to_settle(replies: object, probability: float, cap: int) -> int:
    """The fewest more replies that could settle a vote of at most `cap`; 0 once it is settled."""
    first, second = _top_two_counts(replies)
    left = max(cap - len(flatten(replies)), 0)
    for more in range(left):
        is_out_of_reach = first + more - second > left - more
        if is_out_of_reach or _lead_probability(first + more, second) >= probability:
            return more
    return left


def flatten(lists: object) -> list[Any]:
    """One list of the items of several. An item that is not a list is kept as it is."""
    parts = (part if isinstance(part, list) else [part] for part in _require_list(lists))
    return [item for part in parts for item in part]


def zip_lists(*lists: object) -> list[list[Any]]:
    """The first items of lists of one length, then the second items, and so on."""
    return [list(row) for row in zip(*map(_require_list, lists), strict=True)]


def _lead_probability(first: int, second: int) -> float:
    """The chance of more than `second` heads in `first + second + 1` tosses of a fair coin."""
    trials = first + second + 1
    spend(STEP_COST + (second + 1) * trials // 100)
    ways = tail = 1
    for taken in range(second):
        ways = ways * (trials - taken) // (taken + 1)
        tail += ways
    return 1 - tail / (1 << trials)


def _top_two_counts(replies: object) -> tuple[int, int]:
    voters = [voter for voter in flatten(replies) if voter is not None]
    if voters and all(isinstance(voter, ReplyLike) for voter in voters):
        counts = voters[0].count_answers(voters)
    else:
        counts = list(Counter(voters).values())
    first, second, *_ = sorted([*counts, 0, 0], reverse=True)
    return first, second


def _require_list(items: object) -> list[Any]:
    if not isinstance(items, list):
        raise ValueError(f"expected a list; got {describe(items)}")
    return items


def _require_numbers(items: object) -> list[float]:
    numbers = _require_list(items)
    spend(len(numbers) * ITEM_COST // 2)
    for number in numbers:
        if not isinstance(number, (int, float)):
            raise ValueError(f"expected a list of numbers, but it holds {describe(number)}")
    return numbers


SCALING_FILTERS: dict[str, Callable[..., Any]] = {
    "draw": draw,
    "softmax": softmax,
    "argmax": argmax,
    "lowest_window": lowest_window,
    "lead": lead,
    "lead_probability": lead_probability,
    "votes_to_settle": votes_to_settle,
    "flatten": flatten,
    "zip": zip_lists,
}
