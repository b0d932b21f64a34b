"""The limits on a strategy file, and the meter that holds one rendering to them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from random import Random

from jinja2 import Undefined

MAX_FILE_CHARACTERS = 64_000
MAX_TOTAL_CHARACTERS = 200_000  # of a strategy and the files it includes, with aliases expanded
MAX_YAML_VALUES = 10_000  # likewise
MAX_FILE_DEPTH = 16  # strategies within strategies
MAX_NODES = 1_000  # counting those of nested strategies at each use
MAX_NESTING = 32  # of YAML, and of the lists and mappings that templates build
MAX_TEMPLATE_DEPTH = 64
MAX_SIZE = 1_000_000  # characters and items in one value
MAX_WORK = 10_000_000  # characters handled in one rendering
STEP_COST = 50  # one operation, list item or turn of a loop, counted in characters
MAX_INTEGER_BITS = 1_024
MAX_FAN_OUT = 10_000  # `n`, `repeat`, `for_each` and `range`


@dataclass
class Meter:
    """The state of one rendering."""

    seed: str
    work: int = 0

    @cached_property
    def random(self) -> Random:
        return Random(self.seed)

    @property
    def has_drawn(self) -> bool:
        return "random" in vars(self)


METER: ContextVar[Meter | None] = ContextVar("meter", default=None)
# Told of each rendering's work, since the limit on one does not bound a loop of them.
ON_WORK: ContextVar[Callable[[int], None] | None] = ContextVar("on_work", default=None)


@contextmanager
def reporting_work(listener: Callable[[int], None]) -> Iterator[None]:
    outer = ON_WORK.set(listener)
    try:
        yield
    finally:
        ON_WORK.reset(outer)


def spend(work: int) -> None:
    if (meter := METER.get()) is None:
        return
    meter.work += work
    if meter.work > MAX_WORK:
        raise ValueError(
            f"this template does too much work (the limit is {MAX_WORK // STEP_COST:,} steps)"
        )


def require_size(size: float) -> None:
    if size > MAX_SIZE:
        raise ValueError(f"this value is too large (the limit is {MAX_SIZE:,} characters or items)")


def require_bits(bits: float) -> None:
    if bits > MAX_INTEGER_BITS:
        raise ValueError(f"this number is too large (the limit is {MAX_INTEGER_BITS:,} bits)")


def spend_on(value: object, depth: int = 0) -> int:
    """Charge for handling a value, and give its size. A part held twice counts twice."""
    size = 1
    if isinstance(value, list | tuple | dict):
        if depth > MAX_NESTING:
            raise ValueError(f"this value is nested too deeply (the limit is {MAX_NESTING})")
        spend(len(value))
        for part in (*value, *value.values()) if isinstance(value, dict) else value:
            # Long lists of token confidences are ordinary, and cheap to handle.
            size += 1 if type(part) is float else spend_on(part, depth + 1)
            if size > MAX_SIZE:
                break
    elif isinstance(value, str):
        size += len(value)
        spend(size)
    elif isinstance(value, int):
        require_bits(value.bit_length())
        size += value.bit_length() // 4
    elif isinstance(value, Undefined):
        value._fail_with_undefined_error()
    require_size(size)
    spend(STEP_COST)
    return size
