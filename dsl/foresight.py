"""What a template can give before there is a task or a reply.

Templates are rendered for real, on replies that have no content. So they can count, slice and pass
on replies, and whatever looks inside one is UNKNOWN. There are two exceptions: a filter that
counts votes is tried on every way that they could fall, and a selection may keep any number.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from tts_graph.dsl.data import ReplyLike
from tts_graph.dsl.limits import Meter
from tts_graph.dsl.mistakes import StrategyError
from tts_graph.dsl.template import Template
from tts_graph.dsl.values import Scope, Value
from tts_graph.errors import TtsGraphError

UNKNOWN: Any = ...
MAX_WORK = 30_000_000  # as a Meter counts it; after this much, everything is UNKNOWN
_RENDERING_COST = 100

_CountAnswers = Callable[[Sequence[ReplyLike]], list[int]]


class _Blank:
    def _refuse(self, *_: object) -> NoReturn:
        raise TtsGraphError("this is not known before a run")

    __getattr__ = __str__ = __eq__ = __hash__ = _refuse


class BlankImage(_Blank):
    def __repr__(self) -> str:
        return "image"


class _BlankReply(_Blank, ReplyLike):
    def __init__(self, count_answers: _CountAnswers) -> None:
        self.count_answers = count_answers  # type: ignore[method-assign, assignment]

    def __repr__(self) -> str:
        return "reply"


class Foresight:
    def __init__(self) -> None:
        self._work = 0
        self._voters: list[int] | None = None  # the replies that this value counts, by identity
        self._votes = [0, 0]
        self._counted: dict[str, list[Any]] = {}

    def reply(self) -> ReplyLike:
        return _BlankReply(self._count_answers)

    def spend(self, work: int) -> None:
        self._work += work

    @property
    def is_spent(self) -> bool:
        return self._work > MAX_WORK

    def values(self, value: Value, scope: Scope) -> list[Any]:
        """Each thing that the value can be. Every name that is not known is UNKNOWN in `scope`."""
        name = value.bare_name or ""
        if name in scope and not isinstance(scope[name], Value):
            return [scope[name]]
        if self.is_spent or _holds_unknown(value, scope):
            return [UNKNOWN]
        self._voters, self._votes = None, [0, 0]
        first = self._render(value, scope)
        if first is UNKNOWN:
            return _selections(value, scope)
        if self._voters is None:
            return [first]
        key = repr([value.meaning, [scope[name] for name in sorted(value.names)]])
        if key not in self._counted:
            self._counted[key] = self._for_all_votes(value, scope, first)
        return self._counted[key]

    def _for_all_votes(self, value: Value, scope: Scope, without_votes: object) -> list[Any]:
        found = [without_votes]
        for votes in _top_two_counts(len(self._voters or ())):
            self._votes = votes
            found.append(self._render(value, scope))
            if found[-1] is UNKNOWN or self.is_spent:
                return [UNKNOWN]
        return list({repr(item): item for item in found}.values())

    def _render(self, value: Value, scope: Scope) -> Any:
        meter = Meter("")
        try:
            rendered = value.render_within(meter, scope)
        except StrategyError:
            return UNKNOWN
        finally:
            self.spend(meter.work + _RENDERING_COST)
        # Another seed would draw other items, which only blank replies cannot tell.
        return rendered if not meter.has_drawn or _is_replies(rendered) else UNKNOWN

    def _count_answers(self, replies: Sequence[ReplyLike]) -> list[int]:
        voters = list(map(id, replies))
        if self._voters not in (None, voters):
            raise ValueError("two separate votes have too many outcomes to try")
        self._voters = voters
        return self._votes


def _selections(value: Value, scope: Scope) -> list[Any]:
    """Blank replies are all alike, so a selection from them is known but for its length."""
    name = value.data.selects_from if isinstance(value.data, Template) else None
    replies = scope.get(name or "", UNKNOWN)
    if not _is_replies(replies):
        return [UNKNOWN]
    return [replies[:length] for length in range(len(replies) + 1)]


def _top_two_counts(voters: int) -> Iterator[list[int]]:
    for first in range(1, voters + 1):
        for second in range(min(first, voters - first) + 1):
            yield [first, second]


def _is_replies(data: object) -> bool:
    return isinstance(data, list) and all(isinstance(item, ReplyLike) for item in data)


def _holds_unknown(data: object, scope: Scope) -> bool:
    if isinstance(data, Value):
        return any(_holds_unknown(scope.get(name, UNKNOWN), scope) for name in data.names)
    if isinstance(data, list):
        return any(_holds_unknown(item, scope) for item in data)
    return data is UNKNOWN
