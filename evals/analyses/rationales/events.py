"""The events in a judge's reading of growing prefixes."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from tts_graph.graph_runtime.answers import same_answer

EVENTS = ("uncertainty", "support", "lack_of_support", "recovery", "settled")

Verdict = tuple[float, str | None]
"""Where a prefix ends, from 0 to 1, and the judge's answer, or None if it cannot tell."""


def find_events(
    verdicts: Sequence[Verdict], is_right: Callable[[str], bool | None]
) -> dict[str, float | None]:
    """Each event's position, or None if it never happens."""
    unsure = [at for at, answer in verdicts if answer is None]
    right = [at for at, answer in verdicts if answer is not None and is_right(answer)]
    wrong = [at for at, answer in verdicts if answer is not None and not is_right(answer)]
    recovered = [at for at in right if wrong and at > wrong[0]]
    places = (unsure, right, wrong, recovered, _final_stretch(verdicts))
    return {event: min(found, default=None) for event, found in zip(EVENTS, places, strict=True)}


def _final_stretch(verdicts: Sequence[Verdict]) -> list[float]:
    def is_final(verdict: Verdict) -> bool:
        answer, last = verdict[1], verdicts[-1][1]
        return answer is not None and last is not None and same_answer(answer, last)

    return [at for at, _ in takewhile(is_final, reversed(verdicts))]
