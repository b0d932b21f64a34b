"""Mistakes in a strategy, and where they are."""

from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from tts_graph.errors import TtsGraphError

_MAX_COMPARED = 100  # known words, since comparing two is slow


@dataclass(frozen=True, slots=True, order=True)
class Location:
    """A place in a file. Lines and columns count from 1; line 0 stands for no particular place."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


@dataclass(frozen=True, slots=True, order=True)
class Mistake:
    location: Location
    message: str

    def __str__(self) -> str:
        return printable(f"{self.location}: {self.message}")


class StrategyError(TtsGraphError):
    """One or more mistakes, found while loading, binding params or rendering. One line each."""

    def __init__(self, *mistakes: Mistake) -> None:
        self.mistakes = tuple(sorted(set(mistakes)))
        super().__init__(*self.mistakes)

    def __str__(self) -> str:
        return "\n".join(map(str, self.mistakes))


def suggest(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else a few of them."""
    options = sorted(known)
    word = str(word)[:40].lower()
    # Of very many words, those beside it in the alphabet are compared.
    first = max(min(bisect(options, word) - _MAX_COMPARED // 2, len(options) - _MAX_COMPARED), 0)
    if close := get_close_matches(word, options[first : first + _MAX_COMPARED], n=1):
        return f"; did you mean '{close[0]}'?"
    return f"; expected one of: {', '.join(options)}" if 0 < len(options) <= 25 else ""


def printable(line: str) -> str:
    """A line that quotes a file, made unable to drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
