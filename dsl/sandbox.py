"""The Jinja environment. Templates hold only data, and every operation on it is metered."""

from collections.abc import Callable, Iterable, Iterator, MappingView
from itertools import islice
from typing import Any

from jinja2 import StrictUndefined, Undefined, pass_context
from jinja2.filters import FILTERS
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.tests import TESTS

from tts_graph.dsl import operations
from tts_graph.dsl.data import ReplyLike, as_text, describe, is_image
from tts_graph.dsl.filters import SCALING_FILTERS
from tts_graph.dsl.limits import ITEM_COST, STEP_COST, spend, spend_on
from tts_graph.dsl.mistakes import suggest
from tts_graph.dsl.names import REPLY_FIELDS

# Jinja's own filters, grouped by how they are charged.
_INSTANT_FILTERS = ("count", "d", "default", "first", "last", "length")
_ITEM_FILTERS = (
    *("abs", "dictsort", "groupby", "items", "list", "map", "max", "min", "reject", "rejectattr"),
    *("reverse", "select", "selectattr", "sort", "unique"),
)
_TEXT_FILTERS = ("capitalize", "lower", "truncate", "upper")
_WORD_FILTERS = ("title", "wordcount")
_LOOP_FIELDS = (
    *("index", "index0", "revindex", "revindex0", "first", "last", "length"),
    *("previtem", "nextitem"),
)
# These take no longer for a large argument, and deal with an undefined one themselves.
_INSTANT = (*(FILTERS[name] for name in _INSTANT_FILTERS), TESTS["defined"], TESTS["undefined"])
# These use Python's %, which formats when given text.
_NUMBER_TESTS = ("odd", "even", "divisibleby")


class _MissingField(StrictUndefined):
    """Looks for a suggestion only when it fails, since that is slow and `default` may catch it."""

    __slots__ = ()

    @property
    def _undefined_message(self) -> str:
        owner, field = self._undefined_obj, self._undefined_name
        return f"{describe(owner)} has no field {field!r:.60}{suggest(field, _fields_of(owner))}"


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(operations.OPERATORS)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return _OPERATORS[operator](context, left, right)

    def call_filter(self, name: str, *args: Any, **named: Any) -> Any:
        """For `map`, which must not reach the filters that do the metering."""
        if not isinstance(name, str) or not name.isidentifier():
            raise ValueError(f"expected the name of a filter; got {describe(name)}")
        return super().call_filter(name, *args, **named)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        spend_on(argument)
        if isinstance(obj, Undefined):
            return obj
        if isinstance(obj, dict):
            if argument in obj:
                return obj[argument]
        elif isinstance(obj, str | list) and isinstance(argument, int):
            if -len(obj) <= argument < len(obj):
                return obj[argument]
            return self.undefined(f"there is no item {argument} among {len(obj)}")
        elif argument in _fields_of(obj):
            return _with_lists(getattr(obj, argument))
        return _MissingField(obj=obj, name=argument)


def _fields_of(owner: object) -> Iterable[str]:
    if isinstance(owner, ReplyLike):
        return REPLY_FIELDS
    if isinstance(owner, LoopContext):
        return _LOOP_FIELDS
    if isinstance(owner, dict):
        return [key for key in islice(owner, 25) if isinstance(key, str)]
    return ("width", "height") if is_image(owner) else ()


def _with_lists(value: Any) -> Any:
    """A tuple or a lazy sequence as a list, so that it can be measured and used twice."""
    if isinstance(value, tuple):
        spend(len(value))
        return list(value)
    if isinstance(value, Iterator | MappingView) and not isinstance(value, LoopContext):
        items = []
        for item in value:  # type: ignore[union-attr]
            spend(STEP_COST)
            items.append(list(item) if isinstance(item, tuple) else item)
        return items
    if isinstance(value, list) and value and isinstance(value[0], tuple):
        return [_with_lists(item) for item in value]
    return value


def _metered(function: Any, first: Callable[[Any], Any] | None = None) -> Any:
    """Charge for a function's arguments and result. `first` converts its first argument."""
    wants = getattr(getattr(function, "jinja_pass_arg", None), "name", None)
    charges_arguments = function not in _INSTANT

    # Jinja evaluates constant expressions while compiling, but never those that need a context.
    @pass_context
    def metered(context: Context, /, *args: Any, **named: Any) -> Any:
        if charges_arguments:
            for argument in (*args, *named.values()):
                spend_on(argument)
        if first is not None:
            args = (first(args[0]), *args[1:])
        if wants is not None:
            passed = {"context": context, "eval_context": context.eval_ctx}
            args = (passed.get(wants, context.environment), *args)
        result = _with_lists(function(*args, **named))
        if not isinstance(result, Undefined):
            spend_on(result)
        return result

    return metered


def _itemwise(value: object) -> object:
    """Charge for a filter's walk over a list's items or a text's characters."""
    if isinstance(value, str | list):
        spend(len(value) * ITEM_COST)
    return value


def _wordwise(value: object) -> str:
    text = as_text(value)
    spend(len(text) * 2 * ITEM_COST)
    return text


def _require_number(value: object) -> object:
    if not isinstance(value, int | float):
        raise ValueError(f"expected a number; got {describe(value)}")
    return value


def _loop(items: Any, turn_cost: int) -> Any:
    if not isinstance(items, list | dict | str):
        raise ValueError(f"cannot loop over {describe(items)}")
    spend(len(items) * turn_cost)
    return items


def _build() -> Sandbox:
    sandbox = Sandbox(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, optimized=False
    )
    sandbox.globals = {}
    own = operations.BOUNDED_FILTERS | SCALING_FILTERS
    sandbox.filters = {name: _metered(function) for name, function in own.items()}
    for names, first in (
        (_INSTANT_FILTERS, None),
        (_ITEM_FILTERS, _itemwise),
        (_TEXT_FILTERS, as_text),
        (_WORD_FILTERS, _wordwise),
    ):
        sandbox.filters |= {name: _metered(FILTERS[name], first) for name in names}
    # For `rewrite`. The space keeps them apart from any filter that a user registers.
    sandbox.filters |= {
        " measure": _metered(lambda value: value),
        " print": _metered(as_text),
        " concat": _metered(operations.join_text),
        " method": _metered(operations.call_method),
        " range": _metered(lambda bounds: operations.whole_numbers(*bounds)),
        " loop": _metered(_loop),
    }
    sandbox.tests = {
        name: _metered(test, _require_number if name in _NUMBER_TESTS else None)
        for name, test in (TESTS | operations.COMPARISONS).items()
        if name not in ("lower", "upper")
    }
    return sandbox


_OPERATORS = {symbol: _metered(function) for symbol, function in operations.OPERATORS.items()}
SANDBOX = _build()


def register_filter(name: str, function: Callable[..., Any]) -> None:
    """Let templates use `value | NAME(...)`. The function is trusted; its result is measured."""
    SANDBOX.filters[name] = _metered(function)
