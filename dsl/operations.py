"""Jinja's operations whose result can dwarf their input, each refusing before it does the work."""

import json
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

from jinja2 import Environment, filters, pass_environment

from tts_graph.dsl.data import ReplyLike, as_plain, as_text, describe
from tts_graph.dsl.limits import MAX_FAN_OUT, require_bits, require_size, spend, spend_on
from tts_graph.dsl.mistakes import suggest

MAX_WIDTH = 999  # of padding, digits and batches
_NO_DEFAULT = object()

METHODS: dict[type, tuple[str, ...]] = {
    str: (
        *("lower", "upper", "title", "capitalize", "strip", "lstrip", "rstrip", "replace", "join"),
        *("split", "rsplit", "splitlines", "partition", "rpartition", "removeprefix"),
        *("removesuffix", "startswith", "endswith", "count", "find", "isdigit", "isalpha"),
    ),
    list: ("count", "index"),
    dict: ("get", "items", "keys", "values"),
}
_FORMAT_FIELD = re.compile(r"%%|%(?:\(\w*\))?[-+ #0]{0,5}\d{0,3}(?:\.\d{1,3})?[sdifeEgGxXo]|(%)")


def multiply(left: Any, right: Any) -> Any:
    for repeated, times in ((left, right), (right, left)):
        if isinstance(repeated, str | list) and isinstance(times, int):
            require_size((spend_on(repeated) - 1) * times)
    return left * right


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and abs(base) > 1:
        require_bits((base.bit_length() - 1) * exponent)
    if isinstance(result := base**exponent, complex):
        raise ValueError("a negative number has no real root")
    return result


def modulo(left: Any, right: Any) -> Any:
    if not isinstance(left, str):
        return left % right
    if isinstance(right, dict):
        return format_text(left, **right)
    return format_text(left, *(right if isinstance(right, list) else [right]))


def format_text(text: object, /, *values: object, **named: object) -> str:
    pattern = as_text(text)
    fields = _FORMAT_FIELD.findall(pattern)
    if any(fields):
        raise ValueError(f"a format holds fields such as %s or %.2f, at most {MAX_WIDTH} wide")
    plain: Any = as_plain(named or values)
    require_size(len(fields) * (MAX_WIDTH + (spend_on(plain) if named else 0)))
    return pattern % (plain if named else tuple(plain))


def replace(text: object, old: object, new: object, count: int = -1) -> str:
    text, old, new = as_text(text), as_text(old), as_text(new)
    found = text.count(old)
    require_size((found if count < 0 else min(found, count)) * len(new))
    return text.replace(old, new, count)


@pass_environment
def join(environment: Environment, items: Any, d: object = "", attribute: Any = None) -> str:
    if attribute is not None:
        items = map(filters.make_attrgetter(environment, attribute), items)
    return join_text(items, d)


def join_text(items: Iterable[object], separator: object = "") -> str:
    parts, separator = [as_text(item) for item in items], as_text(separator)
    require_size(sum(map(len, parts)) + len(parts) * len(separator))
    return separator.join(parts)


@pass_environment
def add_up(environment: Environment, items: Any, attribute: Any = None, start: Any = 0) -> Any:
    if attribute is not None:
        items = map(filters.make_attrgetter(environment, attribute), items)
    if isinstance(start, list):  # Python's sum of lists is quadratic
        return [*start, *(item for part in items for item in part)]
    return sum(items, start)


def indent(text: object, width: int | str = 4, first: bool = False, blank: bool = False) -> str:
    text = as_text(text)
    require_size((len(text.splitlines()) + 1) * (len(width) if isinstance(width, str) else width))
    return filters.do_indent(text, width, first, blank)


def center(text: object, width: int = 80) -> str:
    return as_text(text).center(_require_width(width))


def trim(text: object, chars: str | None = None) -> Any:
    return call_method(as_text(text), "strip", chars)


def round_number(number: float, precision: int = 0, method: Any = "common") -> float:
    return filters.do_round(number, _require_width(precision), method)


def to_number(convert: Callable[..., Any]) -> Callable[..., Any]:
    """Jinja's `int` or `float`, without its silent 0 for what is not a number."""

    def to_number(value: object, default: object = _NO_DEFAULT) -> Any:
        number = convert(as_text(value) if isinstance(value, ReplyLike) else value, default)
        if number is _NO_DEFAULT:
            raise ValueError(f"{describe(value)} is not a number; give a default, as in int(0)")
        return number

    return to_number


def is_equal(left: object, right: object) -> bool:
    """A reply never equals its answer, so asking is a mistake. "" and 0 may be a loop's start."""
    for reply, other in ((left, right), (right, left)):
        if isinstance(reply, ReplyLike) and isinstance(other, str | int | float) and other:
            raise ValueError(f"cannot compare a reply with {describe(other)}; use its .answer")
    return left == right


def is_in(part: Any, whole: Any) -> bool:
    if isinstance(part, ReplyLike) and isinstance(whole, list | dict):
        return any(is_equal(part, item) for item in whole)
    if isinstance(whole, list) and whole and isinstance(whole[0], ReplyLike):
        return any(is_equal(part, item) for item in whole)
    return part in (as_text(whole) if isinstance(whole, ReplyLike) else whole)


def batch(items: Iterable[object], linecount: int, fill_with: object = None) -> object:
    return filters.do_batch(items, _require_width(linecount), fill_with)


def to_json(value: object, indent: int | None = None) -> str:
    if indent is not None and indent not in range(9):
        raise ValueError("the indent should be from 0 to 8")
    spend(spend_on(value) * (1 + (indent or 0)))
    plain = None if value is None else as_plain(value)
    return json.dumps(plain, indent=indent, ensure_ascii=False)


def whole_numbers(*bounds: int) -> list[int]:
    """Jinja's `range`."""
    numbers = range(*bounds)
    if numbers[MAX_FAN_OUT:] or max(map(abs, bounds)) > 2**32:
        raise ValueError(f"this range is too large (the limit is {MAX_FAN_OUT:,} numbers)")
    return list(numbers)


def call_method(owner: Any, name: str, /, *args: Any, **named: Any) -> Any:
    if isinstance(owner, ReplyLike):
        owner = as_text(owner)
    if name not in (known := METHODS.get(type(owner), ())):
        raise ValueError(f"{describe(owner)} has no method '{name}'{suggest(name, known)}")
    if name == "replace":
        return replace(owner, *args, **named)
    if name == "join":
        return join_text(args[0], owner)
    if isinstance(owner, str):  # some searches try every position of both strings
        spend(len(owner) * spend_on([args, named]) // 100)
    if name in ("startswith", "endswith"):
        args = tuple(tuple(arg) if isinstance(arg, list) else arg for arg in args)
    return getattr(owner, name)(*args, **named)


def _require_width(width: int) -> int:
    if abs(width) > MAX_WIDTH:
        raise ValueError(f"{describe(width)} is too large here (the limit is {MAX_WIDTH})")
    return width


OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": multiply,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": modulo,
    "**": power,
}
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(("==", "eq", "equalto"), is_equal),
    **dict.fromkeys(("!=", "ne"), lambda left, right: not is_equal(left, right)),
    "in": is_in,
}
BOUNDED_FILTERS: dict[str, Callable[..., Any]] = {
    "batch": batch,
    "center": center,
    "float": to_number(filters.do_float),
    "format": format_text,
    "indent": indent,
    "int": to_number(filters.do_int),
    "join": join,
    "replace": replace,
    "round": round_number,
    "string": as_text,
    "sum": add_up,
    "tojson": to_json,
    "trim": trim,
}
