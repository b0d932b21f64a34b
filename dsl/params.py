"""A strategy's params."""

import json
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

from pydantic import Field

from tts_graph.dsl.data import ReplyLike, as_text, describe
from tts_graph.dsl.keys import Keys
from tts_graph.dsl.mistakes import Location, Mistake, StrategyError
from tts_graph.dsl.values import Value, value_of_text

ParamType = Literal["int", "float", "bool", "str", "list", "template", "any"]

_WANTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "str": "text",
    "list": "a list",
    "template": "text",
}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class ParamKeys(Keys):
    """A param that is more than a bare default."""

    default: Any = Field(None, description="Without a default, the param is required.")
    type: ParamType = Field("any", description="That of the default, when absent.")
    min: float | None = Field(None, description="The least value.")
    max: float | None = Field(None, description="The greatest value.")
    choices: list[Any] | None = Field(None, min_length=1, description="The only values allowed.")
    help: str = Field("", description="What --help says about it.")


@dataclass(frozen=True)
class Param:
    name: str
    type: ParamType
    location: Location
    required: bool = False
    default: Any = None  # a `Value` if it is a template
    min: float | None = None
    max: float | None = None
    choices: tuple[Any, ...] | None = None
    help: str = ""

    @property
    def meaning(self) -> object:
        default = self.default.meaning if isinstance(self.default, Value) else repr(self.default)
        return [self.type, self.required, default, self.min, self.max, repr(self.choices)]

    def parse(self, text: str) -> Any:
        """Read a command-line string. One that does not fit the type is left for `check`."""
        try:
            match self.type:
                case "int":
                    return int(text)
                case "float":
                    return float(text)
                case "bool":
                    return _TRUTHS.get(text.lower(), text)
                case "list" | "any":
                    return json.loads(text)
        except (ValueError, RecursionError):
            pass
        return text

    def check(self, value: Any, location: Location) -> Any:
        """The value as it goes into the scope. A mistake is reported at `location`."""
        if value is None and self.default is None and not self.required:
            return None
        if isinstance(value, Value) and (self.type == "template" or value is self.default):
            return value
        if isinstance(value, tuple):
            value = list(value)
        if isinstance(value, Real) and not isinstance(value, int):  # NumPy's, as from a sweep
            value = int(value) if isinstance(value, Integral) else float(value)
        if self.type == "str" and (isinstance(value, ReplyLike) or _is_number(value)):
            value = as_text(value)
        if wanted := self._unmet(value):
            message = f"the param '{self.name}' should be {wanted}; got {describe(value)}"
            raise StrategyError(Mistake(location, message))
        if self.type == "template":
            return value_of_text(value, f"the param '{self.name}'")
        return float(value) if self.type == "float" else value

    def _unmet(self, value: Any) -> str | None:
        if not self._has_type(value):
            return _WANTED[self.type]
        if (self.min is not None or self.max is not None) and not _is_number(value):
            return "a number"
        if self.min is not None and value < self.min:
            return f"at least {self.min:g}"
        if self.max is not None and value > self.max:
            return f"at most {self.max:g}"
        if self.choices is not None and value not in self.choices:
            return f"one of {', '.join(map(repr, self.choices))}"
        return None

    def _has_type(self, value: object) -> bool:
        if self.type == "float":
            return _is_number(value)
        if self.type == "int":
            return _is_number(value) and isinstance(value, int)
        wanted = {"bool": bool, "list": list, "any": object}.get(self.type, str)
        return isinstance(value, wanted)


def type_of(default: object) -> ParamType:
    """The type of a param that declares none."""
    types: dict[type, ParamType] = {
        bool: "bool",
        int: "int",
        float: "float",
        str: "str",
        list: "list",
    }
    return types.get(type(default), "any")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300
