"""Recognising an option by its text or its value."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from string import ascii_uppercase

from tts_graph.graph_runtime.answers.equality import normalise, same_answer
from tts_graph.graph_runtime.answers.found import Reading
from tts_graph.graph_runtime.answers.passage import Passage
from tts_graph.graph_runtime.answers.quantities import parse_quantity
from tts_graph.graph_runtime.answers.wording import asserted

LABELLED = re.compile(r"\s*\(?([A-Za-z])[.:)]\s+(\S.*)", re.DOTALL)
_REASON = re.compile(r",? (?:because|since|as|which|so)\b|, not\b| \(| - ")
_ALTERNATIVE = re.compile(r"\(or\b|\) or\b|\([A-Z]\)[^()]*\([A-Z]\)")
_BEFORE_VALUE = re.compile(
    r"(?:[=≈]|\\approx|\b(?:is|are|be|equals|approximately|about|around|roughly)\b:?)\s", re.I
)
_NUMBER = re.compile(r"\d[\d,.]*")
_YEAR = re.compile(r"\bin \**(\d{4})\**\.?\Z")
_COUNT = re.compile(r"\b(?:are|is|see|shows|has|have|contains) (?:only |exactly )?(\w+) [a-z]{3}")


def without_labels(choices: Sequence[str]) -> list[str]:
    """["A. cat", "B. dog"] as ["cat", "dog"], only if each has the letter of its place."""
    texts = []
    for letter, choice in zip_longest(ascii_uppercase[: len(choices)], choices):
        labelled = LABELLED.fullmatch(choice)
        if choice and not (labelled and labelled[1].upper() == letter):
            return list(choices)
        texts.append(labelled[2] if labelled else "")
    return texts


class Options:
    """The options that have a text, by letter."""

    def __init__(self, choices: Sequence[str]) -> None:
        self.texts = {
            letter: text
            for letter, text in zip(ascii_uppercase, choices, strict=False)
            if text.strip()
        }

    def equal_to(self, passage: Passage) -> Reading | None:
        """The option that the passage spells out. One that fits several is unusable."""
        value = passage.unwrapped()
        if not value.text:
            return None
        for same in (str.__eq__, _same_words, same_answer):
            letters = [letter for letter, text in self.texts.items() if same(value.text, text)]
            if letters:
                return Reading(letters[0] if len(letters) == 1 else None, value)
        return None

    def opening(self, sentence: Passage) -> Reading | None:
        """The option that a sentence is, apart from any reason that it adds."""
        reason = None if _ALTERNATIVE.search(sentence.text) else _REASON.search(sentence.text)
        return self.equal_to(sentence) or (
            self.equal_to(sentence.cut(0, reason.start())) if reason else None
        )

    def result_of(self, sentence: Passage) -> Reading | None:
        """The option whose value a sentence arrives at: "so x = 12 cm", "there are two dogs"."""
        verbs = list(_BEFORE_VALUE.finditer(sentence.text))
        if verbs and asserted(sentence, verbs[-1].end(), len(sentence.text)):
            value = sentence.cut(verbs[-1].end())
            if not re.fullmatch(r"\W*[A-Za-z]\W*", value.text) and (found := self.opening(value)):
                return found
        count = _YEAR.search(sentence.text) or _COUNT.search(sentence.text)
        if count and parse_quantity(count[1]) and len(_NUMBER.findall(sentence.text)) <= 1:
            number = sentence.cut(*count.span(1))
            return self.equal_to(number) if asserted(sentence, *count.span(1)) else None
        return None

    def named_in(self, sentence: Passage) -> list[Reading]:
        """The options whose words the sentence asserts. "dark red" does not also name "red"."""
        hits = [
            (hit.start(), hit.end(), letter)
            for letter, text in self.texts.items()
            if (pattern := _words_pattern(text))
            for hit in re.finditer(pattern, sentence.text, re.I)
        ]
        spans = {(start, end) for start, end, _ in hits}
        return [
            Reading(letter, sentence.cut(start, end))
            for start, end, letter in sorted(hits)
            if not any(s <= start and end <= e and e - s > end - start for s, e in spans)
            and asserted(sentence, start, end)
        ]


def _same_words(a: str, b: str) -> bool:
    return normalise(a) == normalise(b)


def _words_pattern(option: str) -> str | None:
    """None for numbers and letters, which turn up in working without being the answer."""
    words = normalise(option)
    if not re.search(r"[^\W\d]{2}", words) or parse_quantity(words) or "\\" in words:
        return None
    if words in ("yes", "no"):
        return rf"\b{words}(?=[,.!]|\Z)"
    pieces = map(re.escape, re.findall(r"\w+|\S", words))
    return r"(?<![\w-])" + r"\s{0,4}".join(pieces) + r"s?(?![\w-])"
