"""What one question may cost."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from tts_graph.dsl.limits import STEP_COST
from tts_graph.errors import TtsGraphError

DEFAULT_CALLS = 2000
# Loops of nodes that call no model are stopped by counting the nodes' runs instead.
STEPS_PER_CALL = 25
# The limits on one template do not bound a loop of them, so prompts and values are counted too.
BYTES_PER_CALL = 128_000
TEMPLATE_STEPS_PER_CALL = 250
# Each call made adds a tenth to the templates' steps, so that only a loop without calls has few.
MAX_TEMPLATE_GROWTH = 40


class LimitError(TtsGraphError):
    """A question needed more calls, tokens or seconds than its limits allow."""


@dataclass(frozen=True, slots=True)
class Limits:
    """The most that one question may use. `tokens` counts prompts and replies together."""

    calls: int = DEFAULT_CALLS
    tokens: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name in ("calls", "tokens", "seconds"):
            limit = getattr(self, name)
            if limit is None and name != "calls":
                continue
            if not (isinstance(limit, int | float) and limit > 0):
                raise TtsGraphError(f"the limit on {name} must be a number above 0, not {limit!r}")


def read_limits(given: object) -> Limits:
    if not isinstance(given, Limits | None):
        raise TtsGraphError(f"limits must be a tts_graph.Limits, not {given!r}")
    return given or Limits()


class Budget:
    """One question's spending so far. Calls and steps are paid for before they start."""

    def __init__(self, limits: Limits, *, calls: int = 0, tokens: int = 0) -> None:
        self._limits = limits
        self._calls = calls
        self._tokens = tokens
        self._steps = 0
        self._max_steps = STEPS_PER_CALL * max(limits.calls, DEFAULT_CALLS)
        self._bytes = 0
        self._max_bytes = BYTES_PER_CALL * max(limits.calls, DEFAULT_CALLS)
        self._work = 0
        self._first_template_steps = TEMPLATE_STEPS_PER_CALL * max(limits.calls, DEFAULT_CALLS)
        self._started = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def _seconds_left(self) -> float | None:
        return None if self._limits.seconds is None else self._limits.seconds - self.seconds

    def spend_calls(self, count: int, node: str) -> None:
        self._calls += count
        if self._calls > self._limits.calls:
            raise _exceeded(node, "calls", self._limits.calls)

    def spend_tokens(self, count: int, node: str) -> None:
        self._tokens += count
        if self._limits.tokens is not None and self._tokens > self._limits.tokens:
            raise _exceeded(node, "tokens", self._limits.tokens)

    def spend_steps(self, count: int, node: str) -> None:
        self._steps += count
        if self._steps > self._max_steps:
            raise _outgrown(node, f"{self._max_steps:,} node runs")

    def spend_bytes(self, count: int, node: str) -> None:
        self._bytes += count
        if self._bytes > self._max_bytes:
            raise _outgrown(node, f"{self._max_bytes // 10**6:,} MB of prompts and values")

    def spend_work(self, work: int, node: str) -> None:
        self._work += work
        allowed = round(self._first_template_steps * min(1 + self._calls / 10, MAX_TEMPLATE_GROWTH))
        if self._work > allowed * STEP_COST:
            raise _outgrown(node, f"{allowed:,} steps in templates")

    def check(self, node: str) -> None:
        """For work that never waits, which neither a timer nor a sibling's failure can stop."""
        self.spend_calls(0, node)
        self.spend_bytes(0, node)
        self.spend_work(0, node)
        if (left := self._seconds_left) is not None and left < 0:
            raise _exceeded(node, "seconds", self._limits.seconds)

    @asynccontextmanager
    async def time_limit(self, node: str) -> AsyncIterator[None]:
        """Cancels the work inside it when the question's seconds run out."""
        try:
            async with asyncio.timeout(self._seconds_left) as timer:
                yield
        except TimeoutError:
            if timer.expired():
                raise _exceeded(node, "seconds", self._limits.seconds) from None
            raise


def _outgrown(node: str, limit: str) -> LimitError:
    return LimitError(
        f"node '{node}' went past the limit of {limit} a question. "
        "Shorten its loops, or raise --limit-calls (in Python, Limits(calls=...))"
    )


def _exceeded(node: str, name: str, limit: float | None) -> LimitError:
    return LimitError(
        f"node '{node}' went past the limit of {limit:,} {name} a question. "
        f"To allow more, raise --limit-{name} (in Python, Limits({name}=...))"
    )
