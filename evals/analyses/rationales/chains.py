"""From a chain to what a judge reads of it."""

import math
import re
from collections.abc import Sequence

from tts_graph.graph_runtime.answers import Kind, find_answer

_STATED = ("tags", "boxed", "statement")
# After a line or a sentence, but not after the number of a list's item.
_BREAK = re.compile(
    r"(?<=\S)[ \t]*\n\s*|(?<=[^\d\s][.!?])\s+|(?<=\d[.!?]) +(?=[A-Z])|(?<=[。！？])"
)
_ITEM_NUMBER = re.compile(r"\d+\.")


def rationale_of(text: str, kind: Kind, choices: Sequence[str] | None, truncated: bool) -> str:
    """The text without its final answer, or any earlier statement of one to copy instead."""
    found = find_answer(text, kind=kind, choices=choices, truncated=truncated)
    while found and found.statement[0] < found.statement[1]:
        text = text[: found.statement[0]] + text[found.statement[1] :]
        found = find_answer(text, kind=kind, choices=choices)
        found = found if found and found.method in _STATED else None
    return text.strip()


def prefix_ends(rationale: str, most: int) -> list[int]:
    """Up to `most` ends of sentences, evenly spread, the last being the rationale's own."""
    ends = [0]
    for gap in _BREAK.finditer(rationale):
        if not _ITEM_NUMBER.fullmatch(rationale[ends[-1] : gap.start()].strip()):
            ends.append(gap.start())
    ends = sorted({*ends, len(rationale)} - {0})
    count = min(most, len(ends))
    return [ends[math.ceil(part * len(ends) / count) - 1] for part in range(1, count + 1)]
