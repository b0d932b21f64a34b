"""A piece of a reply that remembers where it came from."""

import re
from typing import NamedTuple

# Every replacement is one character for one, so that positions hold in the original reply.
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "。、【】“”‘’−–\u3000\u00a0\u202f\u200b\ufeff", ".,[]\"\"''--     "
)
_TEXT_COMMAND = r"\\(?:boxed|fbox|text(?:bf|it|rm)?|math(?:bf|rm|it))\s?\{"
_MARKUP = re.compile(
    rf"{_TEXT_COMMAND}|\\[()\[\] ,]|</?(?:[biup]|em|strong|answer|CONCLUSION)>"
    r"|[*_`$\"{}#✅✔❌👉\ufe0f]"
    r"|(?<!\w)'(?=\w')|(?<=(?<!\w)'\w)'"
)
_WRAPPED = re.compile(
    rf"{_TEXT_COMMAND}(.*)\}}|\\\((.*)\\\)|\\\[(.*)\\\]|\$\$([^$]*)\$\$|\$([^$]*)\$"
    r"|\"([^\"]*)\"|'([^']*)'|`([^`]*)`|__(.*)__|<b>(.*)</b>",
    re.DOTALL,
)
_SENTENCE_END = re.compile(
    r"(?<!\b[DM]r)(?<!\bMrs)(?<!\b(?:St|Mt|vs))(?<!\.[A-Za-z])(?<!approx)"
    r"[.!?][*\"]{0,3}(?=\s|\Z)|(?=\n)"
)
_PADDING = " \t\r\n✅👉"
_MAX_WRAPPERS = 6


def with_plain_punctuation(text: str) -> str:
    """Turn full-width and typographic characters into their ASCII forms."""
    return text if text.isascii() else text.translate(_PLAIN_FORMS)


class Passage(NamedTuple):
    text: str
    start: int = 0

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    def cut(self, start: int, end: int | None = None) -> "Passage":
        """A part of this passage, by positions within it."""
        return Passage(self.text[start:end], self.start + start)

    def stripped(self, characters: str | None = None) -> "Passage":
        rest = self.text.lstrip(characters)
        return Passage(rest.rstrip(characters), self.end - len(rest))

    def without(self, pattern: re.Pattern[str]) -> "Passage":
        """The same passage with spaces in place of each match, so that positions still hold."""
        return Passage(pattern.sub(lambda match: " " * len(match[0]), self.text), self.start)

    def without_markup(self) -> "Passage":
        """Without its Markdown, HTML and LaTeX decoration."""
        return self.without(_MARKUP)

    def unwrapped(self) -> "Passage":
        """What is left inside any bold, quotes, boxes and maths delimiters, less a final stop."""
        inner = self
        for _ in range(_MAX_WRAPPERS):
            # A lone asterisk is not emphasis: "A*" is not "A".
            padding = _PADDING + "*" if inner.text.count("*") > 1 else _PADDING
            inner = inner.stripped(padding)
            inner = Passage(inner.text.rstrip(padding + "."), inner.start)
            wrapped = _WRAPPED.fullmatch(inner.text)
            if not wrapped or not _balanced(wrapped[wrapped.lastindex or 0]):
                break
            inner = inner.cut(*wrapped.span(wrapped.lastindex or 0))
        return inner

    def first_line(self) -> "Passage":
        rest = self.stripped()
        return Passage(rest.text.partition("\n")[0], rest.start)

    def lines(self) -> list["Passage"]:
        """Those that are not blank."""
        return [self.cut(*line.span()).stripped() for line in re.finditer(r"\S.*", self.text)]

    def first_sentence(self) -> "Passage":
        rest = self.stripped()
        end = _SENTENCE_END.search(rest.text)
        return rest.cut(0, end.end()).stripped() if end else rest

    def sentences(self) -> list["Passage"]:
        ends = [end.end() for end in _SENTENCE_END.finditer(self.text)]
        parts = map(self.cut, [0, *ends], [*ends, len(self.text)])
        return [part.stripped() for part in parts if any(map(str.isalnum, part.text))]


def closing_brace(text: str) -> int | None:
    """The position of the first brace that closes one opened before `text`."""
    depth = 0
    for brace in re.finditer(r"[{}]", text):
        depth += 1 if brace[0] == "{" else -1
        if depth < 0:
            return brace.start()
    return None


def _balanced(text: str) -> bool:
    return closing_brace(text) is None and "\\)" not in text
