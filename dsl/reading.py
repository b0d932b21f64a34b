"""Turns a document's entries into values, noting each mistake and reading on."""

from collections.abc import Callable, Collection
from typing import Any

from tts_graph.dsl.data import describe
from tts_graph.dsl.document import Entry
from tts_graph.dsl.keys import Keys, check_key
from tts_graph.dsl.limits import MAX_MISTAKES, MAX_WORK, Allowance, Meter
from tts_graph.dsl.mistakes import Location, Mistake, StrategyError, suggest
from tts_graph.dsl.template import Template, holds_template
from tts_graph.dsl.values import Value

_PROMPT_KEYS = ("prompt", "system")
_CONDITION_KEYS = ("when", "until")


class EntryReader:
    """Adds to `mistakes`. Raises StrategyError only past a limit, where reading has to stop."""

    def __init__(self, mistakes: list[Mistake], allowance: Allowance, meter: Meter) -> None:
        self.mistakes = mistakes
        self._allowance = allowance
        self._meter = meter  # shared by all templates that are tried while loading

    def report(self, location: Location, message: str) -> None:
        self.mistakes.append(Mistake(location, message))
        if len(self.mistakes) >= MAX_MISTAKES:
            raise StrategyError(*self.mistakes)

    def mapping(self, entry: Entry | None, what: str) -> dict[Any, Entry]:
        if entry is None:
            return {}
        if isinstance(entry.data, dict):
            return entry.data
        if entry.data is not None:
            self.report(entry.location, f"{what} should be a mapping; got {describe(entry.plain)}")
        return {}

    def known_keys(self, entry: Entry, known: Collection[str], what: str) -> dict[str, Entry]:
        for key, location in entry.keys.items():
            if key not in known:
                self.report(location, f"unknown key '{key}' in {what}{suggest(key, known)}")
        return {key: part for key, part in self.mapping(entry, what).items() if key in known}

    def literals(self, model: type[Keys], entries: dict[str, Entry]) -> dict[str, Any]:
        """Those of the entries that fit the model, taken as they are written."""
        checked = {}
        for key, entry in entries.items():
            try:
                if not entry.is_broken:
                    checked[key] = check_key(model, key, entry.plain)
            except ValueError as error:
                self.report(entry.location, str(error))
        return checked

    def key(self, model: type[Keys], key: str, entry: Entry) -> Value:
        value = self.value(
            entry, lambda data: check_key(model, key, data), is_prompt=key in _PROMPT_KEYS
        )
        is_text = isinstance(value.data, Template) and not value.data.is_expression
        if key in _CONDITION_KEYS and is_text:
            self.report(entry.location, f"'{key}' gives text; write exactly one {{{{ }}}}")
        return value

    def value(
        self, entry: Entry, check: Callable[[Any], object] | None = None, *, is_prompt: bool = False
    ) -> Value:
        """A value. One that mentions no name is worked out now, and given to `check`."""
        before = len(self.mistakes)
        data = self._compile(entry)
        if is_prompt and isinstance(data, str) and entry.source.is_block:
            data = data.removesuffix("\n")
        value = Value(data, entry.location)
        is_sound = len(self.mistakes) == before and not _is_broken(entry)
        if is_sound and not value.names and self._meter.work <= MAX_WORK:
            self._try(value, check)
        return value

    def _try(self, value: Value, check: Callable[[Any], object] | None) -> None:
        try:
            constant = value.render_within(self._meter, {})
            if check is not None:
                check(constant)
        except StrategyError as error:
            self.mistakes += error.mistakes
        except ValueError as error:
            self.report(value.location, str(error))

    def _compile(self, entry: Entry) -> Any:
        if isinstance(entry.data, list):
            return [self._compile(item) for item in entry.data]
        if isinstance(entry.data, dict):
            return {key: self._compile(item) for key, item in entry.data.items()}
        if isinstance(entry.data, str) and holds_template(entry.data):
            return self._template(entry)
        return entry.data

    def _template(self, entry: Entry) -> Any:
        """The template or, if it has a mistake, its text."""
        if self._allowance.is_spent:  # by an included file, which has reported it
            raise StrategyError(*self.mistakes)
        try:
            return Template(entry.data, entry.source, self._allowance)
        except StrategyError as error:
            self.mistakes += error.mistakes
        if self._allowance.is_spent or len(self.mistakes) >= MAX_MISTAKES:
            raise StrategyError(*self.mistakes)
        return entry.data


def _is_broken(entry: Entry) -> bool:
    return entry.is_broken or (isinstance(entry.data, list) and any(map(_is_broken, entry.data)))
