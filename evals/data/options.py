"""Options, from columns, lists or running text, and gold answers as their letters."""

import re
from collections.abc import Iterable, Sequence
from string import ascii_uppercase as LETTERS

from tts_graph.evals.data.records import (
    Fields,
    RowError,
    as_list,
    as_text,
    loose_spelling,
    without_point,
)
from tts_graph.graph_runtime.answers.options import LABELLED, without_labels

Choices = tuple[str, ...]
"""Lettered from A by position. An empty string is a gap that keeps later letters in place."""

ON_LINES = re.compile(r"^[ \t]*\(?(?P<label>[A-Z])(?:[.:)]|(?<!A)(?= ))", re.MULTILINE)
IN_BRACKETS = re.compile(r"\((?P<label>[A-Z])\)")
# "∠AB;C.;" is text: a label is followed by its option, not by the next semicolon.
_IN_ONE_CELL = re.compile(r"(?:^|(?P<firm>[;\n] *)|\s)\(?(?P<label>[A-Z])[.．:)](?!\s*(?:;|$))")
_PREFIXES = ("option_", "choice_", "option", "choice")
# Not answer_1 and answer_2, which may as well be two acceptable answers.
_OPTION_COLUMNS = [
    *([prefix + letter for letter in LETTERS.lower()] for prefix in ("", *_PREFIXES, "answer_")),
    *([f"{prefix}{n}" for n in range(first, 99)] for prefix in _PREFIXES for first in (0, 1)),
]


def read_choices(fields: Fields) -> Choices | None:
    """From one column for each option, or from one cell that holds them all."""
    if not fields.has("choices") or fields.value("choices") in (None, ""):
        return without_padding(as_text(fields.cell(name)) for name in _option_columns(fields))
    choices = without_padding(_split_cell(fields.value("choices")))
    if choices is not None and len(choices) < 2:
        raise RowError(
            f"cannot tell the options apart in {choices[0][:80]!r}; "
            'write them as ["one", "two"] or as one|two'
        )
    return choices


def split_question(text: str, label: re.Pattern[str]) -> tuple[str, Choices | None]:
    """Cut the options off the end of a question; labels with no text stay in the stem."""
    matches = list(label.finditer(text))
    last_b = max((match.start() for match in matches if match["label"] == "B"), default=0)
    found: list[re.Match[str]] = []
    for match in matches:
        if match["label"] == "A" and match.start() < last_b:
            found = [match]
        elif found and match["label"] == LETTERS[len(found) : len(found) + 1]:
            found.append(match)
    choices = _cut(text, found)
    if len(choices) < 2 or not all(choices):
        return text, None
    return text[: found[0].start()].strip(), choices


def without_padding(options: Iterable[str]) -> Choices | None:
    choices = list(options)
    while choices and not choices[-1]:
        choices.pop()
    if len(choices) > len(LETTERS):
        raise RowError(f"{len(choices)} options, but only {len(LETTERS)} letters")
    return tuple(choices) or None


def labels_in(gold: str) -> list[str]:
    """The letters of "B", "(b)", "A, C" or "A and C"; none if there is anything else."""
    parts = re.split(r"(?:[\s,;|&().]|\bAND\b)+", gold.upper())
    labels = sorted({part for part in parts if part})
    return labels if all(len(label) == 1 and label in LETTERS for label in labels) else []


def gold_letters(gold: str, choices: Choices | None) -> str:
    """A gold answer given as letters or as an option's text. One letter is read as a letter."""
    labels = labels_in(gold)
    if choices is None:
        if not labels:
            raise RowError(f"the answer {gold[:80]!r} is not a letter, and there are no options")
        return ", ".join(labels)
    options = lettered(choices)
    is_text = len(labels) > 1 and gold in choices  # Such as the option "A and C".
    if labels and options.keys() >= set(labels) and not is_text:
        return ", ".join(labels)
    return letter_of_text(gold, choices)


def letter_of_text(gold: str, choices: Choices | None) -> str:
    options, labelled = lettered(choices), LABELLED.fullmatch(gold)
    both = (labelled[1].upper(), labelled[2]) if labelled else None
    for spell in (str, str.casefold, without_point, loose_spelling):
        for letter, text in options.items():
            if spell(gold) == spell(text) or both == (letter, text):
                return letter
    advice = "; for positions from 0, use --column answer_index=NAME" if gold.isdigit() else ""
    raise RowError(f"the answer {gold[:80]!r} is none of the options {', '.join(options)}{advice}")


def letter_at(index: str, choices: Choices | None) -> str:
    letters = {
        str(position): letter for position, letter in enumerate(LETTERS[: len(choices or LETTERS)])
    }
    if without_point(index) not in letters:
        raise RowError(f"the position {index[:80]!r} is not between 0 and {len(letters) - 1}")
    return letters[without_point(index)]


def lettered(choices: Choices | None) -> dict[str, str]:
    return {letter: text for letter, text in zip(LETTERS, choices or (), strict=False) if text}


def _option_columns(fields: Fields) -> Sequence[str]:
    if mapped := fields.columns.get("option_columns"):
        return mapped
    cells = fields.record.cells
    for names in _OPTION_COLUMNS:
        if names[0] in cells and names[1] in cells:
            # One absent column is a gap, as where a JSON row leaves out an empty option.
            absent = (n for n in range(len(names)) if cells.keys().isdisjoint(names[n : n + 2]))
            return names[: next(absent, None)]
    return ()


def _split_cell(value: object) -> Sequence[str]:
    if isinstance(value, dict):
        by_letter = {str(key).upper(): as_text(text) for key, text in value.items()}
        if not by_letter.keys() <= set(LETTERS):
            raise RowError(f"options must be keyed by letter, not by {list(value)[:5]}")
        return [by_letter.get(letter, "") for letter in LETTERS]
    if (items := as_list(value)) is not None:
        if any(isinstance(item, list | dict) for item in items):
            raise RowError("each option must be text, not a list or an object")
        return without_labels([as_text(item) for item in items])
    text = as_text(value)
    separator = next((mark for mark in "|\n" if mark in text), ";")
    if separator != "|" and len(labelled := _split_labelled(text)) > 1:
        return labelled
    return without_labels([part.strip() for part in text.split(separator)])


def _split_labelled(text: str) -> Choices:
    """Read "A. x;B. y". A label after a mere space counts only if no firmer one follows."""
    matches = list(_IN_ONE_CELL.finditer(text))
    if not matches or matches[0].start() or matches[0]["label"] != "A":
        return ()
    firm = {match["label"] for match in matches if match["firm"]}
    found = matches[:1]
    for match in matches[1:]:
        step = ord(match["label"]) - ord(found[-1]["label"])
        if step > 0 if match["firm"] else step == 1 and match["label"] not in firm:
            found.append(match)
    return tuple(option.rstrip("; ") for option in _cut(text, found))


def _cut(text: str, labels: Sequence[re.Match[str]]) -> Choices:
    ends = [match.start() for match in labels[1:]] + [len(text)]
    options = {
        m["label"]: text[m.end() : end].strip() for m, end in zip(labels, ends, strict=False)
    }
    return tuple(
        options.get(letter, "") for letter in LETTERS if letter <= max(options, default="")
    )
