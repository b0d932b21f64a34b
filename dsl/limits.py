"""The limits on a strategy: an `Allowance` holds its files to them, and a `Meter` a rendering."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from random import Random

from jinja2 import Undefined

from tts_graph.dsl.mistakes import Location, Mistake, StrategyError

MAX_FILE_CHARACTERS = 64_000
MAX_TOTAL_CHARACTERS = 200_000  # of a strategy and the files it includes, with aliases expanded
MAX_YAML_VALUES = 10_000  # likewise
MAX_TEMPLATE_PARTS = 5_000  # likewise: tags, names, constants, operations and pieces of text
MAX_MISTAKES = 100  # reading stops after this many
MAX_FILE_DEPTH = 16  # strategies within strategies
MAX_NODES = 1_000  # counting those of nested strategies at each use
MAX_NESTING = 32  # of YAML, and of the lists and mappings that templates build
MAX_TEMPLATE_DEPTH = 64
MAX_SIZE = 1_000_000  # characters and items in one value
MAX_WORK = 10_000_000  # characters handled in one rendering
STEP_COST = 50  # one operation, list item or turn of a loop, counted in characters
ITEM_COST = 10  # one number or character that a filter such as `sort` goes through
MAX_INTEGER_BITS = 1_024
MAX_FAN_OUT = 10_000  # `n`, `repeat`, `for_each` and `range`


@dataclass
class Allowance:
    """What is left for the files of one strategy, counting an alias at each use."""

    values: int = MAX_YAML_VALUES
    characters: int = MAX_TOTAL_CHARACTERS
    template_parts: int = MAX_TEMPLATE_PARTS

    @property
    def is_spent(self) -> bool:
        return min(self.values, self.characters, self.template_parts) < 0

    def spend(
        self, location: Location, *, values: int = 0, characters: int = 0, template_parts: int = 0
    ) -> None:
        self.values -= values
        self.characters -= characters
        self.template_parts -= template_parts
        if self.values < 0:
            limit = f"{MAX_YAML_VALUES:,} values"
        elif self.characters < 0:
            limit = f"{MAX_TOTAL_CHARACTERS:,} characters"
        elif self.template_parts < 0:
            limit = f"{MAX_TEMPLATE_PARTS:,} parts of templates"
        else:
            return
        message = f"this is too large (the limit is {limit}, with aliases and included files)"
        raise StrategyError(Mistake(location, message))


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
        parts = (*value, *value.values()) if isinstance(value, dict) else value
        size += _spend_on_parts(parts, depth + 1)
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


def _spend_on_parts(parts: Sequence[object], depth: int) -> int:
    # Long lists of token confidences are ordinary, and cheap to handle.
    if set(map(type, parts)) == {float}:
        return len(parts)
    size = 0
    for part in parts:
        size += spend_on(part, depth)
        require_size(size)
    return size
