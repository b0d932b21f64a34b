"""Finds the place in a file of something inside one of its strings."""

import re
from dataclasses import dataclass
from functools import cached_property

from tts_graph.dsl.mistakes import Location

_TAG = re.compile(r"\{[{%].*?(?:[}%]\}|\Z)", re.DOTALL)
_REACH = 500  # how far on to look for a word, which is not there if it was written with escapes


@dataclass(frozen=True)
class Source:
    """A value as it is written, quotes or block header included."""

    location: Location
    written: str = ""
    text: str = ""  # what YAML made of it

    @property
    def is_block(self) -> bool:
        return self.written.startswith(("|", ">"))

    def locate(self, line: int, word: str = "") -> Location:
        """Where `word`, or else the first tag, is on a line of the text."""
        if not self.location.line:
            return self.location
        offset = self._line_starts[:line][-1]
        if word:
            pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")
            for tag in _TAG.finditer(self.written):
                if found := pattern.search(self.written, max(tag.start(), offset), tag.end()):
                    return self.at(found.start())
        line_end = self.written.find("\n", offset) if self.written.startswith("|") else -1
        first = _TAG.search(self.written, offset, line_end if line_end >= 0 else len(self.written))
        return self.at(first.start() if first else offset)

    @cached_property
    def _line_starts(self) -> list[int]:
        """YAML folds and unescapes lines, so each is found by its words, in order."""
        offset = start = self.written.find("\n") + 1 if self.is_block else 0
        starts = []
        for text in self.text.split("\n"):
            for position, word in enumerate(text.split()):
                if (found := self.written.find(word, offset, offset + len(word) + _REACH)) >= 0:
                    start = found if position == 0 else start
                    offset = found + len(word)
            starts.append(start)
        return starts

    def at(self, offset: int) -> Location:
        """The place of one character of `written`."""
        before = self.written[:offset]
        if "\n" not in before:
            return Location(self.location.file, self.location.line, self.location.column + offset)
        line = self.location.line + before.count("\n")
        return Location(self.location.file, line, offset - before.rindex("\n"))
