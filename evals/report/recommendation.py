"""The cheapest strategy that is not measurably worse than the best, or that it is too soon to say.

Failing to find a difference is no evidence that there is none. So the choice stands only if the
intervals also rule out its trailing any other strategy by more than a margin.
"""

import math
from dataclasses import dataclass
from typing import Literal

from tts_graph.evals.report.contest import Contest, compare
from tts_graph.evals.report.entries import Entry
from tts_graph.evals.report.statistics import Difference, rows_to_resolve
from tts_graph.evals.report.wording import count, listing, number, percent

DEFAULT_MARGIN = 0.05


@dataclass(frozen=True, slots=True)
class Recommendation:
    status: Literal["use", "too_few_rows", "none"]
    headline: str
    reasons: list[str]
    choice: Entry | None = None
    """Set only when the status is "use"."""


def recommend(contest: Contest, margin: float = DEFAULT_MARGIN) -> Recommendation:
    if not contest.data.with_gold:
        return _none("No row has a gold answer, so there are predictions but no scores.")
    ready = [entry for entry in contest.entries if entry.is_finished and entry.cost is not None]
    if len(contest.entries) == 1:
        return _none("There is one strategy. Evaluate another into this folder to compare them.")
    if len(ready) < 2:
        return _none("Fewer than two strategies have answered all rows. Run eval again to resume.")

    ready.sort(key=lambda entry: (entry.cost, -entry.correct))
    best = max(ready, key=lambda entry: entry.correct)
    behind = compare((entry, best) for entry in ready if entry is not best)
    choice = next(e for e in ready if e is best or not behind[e].is_measurable)
    gaps = {rival: gap for rival in ready if rival is not choice and (gap := rival.minus(choice))}
    rival = max(gaps, key=lambda entry: gaps[entry].high)
    reasons = [_standing(contest, choice, best, is_cheapest=choice is ready[0])]
    caveats = _caveats(contest, ready)
    if gaps[rival].high > margin:
        reasons.append(_doubt(contest, choice, rival, gaps[rival], margin))
        if worse := [contest.name(entry) for entry in behind if behind[entry].is_measurable]:
            reasons.append(f"Already measurably worse than the best: {listing(worse)}.")
        return Recommendation("too_few_rows", "Too few rows to tell", reasons + caveats)
    reasons.append(_assurance(gaps[rival]))
    headline = f"Use {contest.name(choice)}{', for now' if caveats else ''}"
    return Recommendation("use", headline, reasons + caveats, choice)


def _none(reason: str) -> Recommendation:
    return Recommendation("none", "No recommendation", [reason])


def _standing(contest: Contest, choice: Entry, best: Entry, *, is_cheapest: bool) -> str:
    def figures(entry: Entry) -> str:
        return f"{percent(entry.correct / entry.rows)}% for {number(entry.cost)} tokens a question"

    if choice is best:
        rest = "nothing is cheaper" if is_cheapest else "all that is cheaper is measurably worse"
        return f"{contest.name(best)} scored highest, {figures(best)}, and {rest}."
    return (
        f"{contest.name(best)} scored highest, {figures(best)}. The cheapest not shown to be "
        f"worse is {contest.name(choice)}, {figures(choice)}."
    )


def _assurance(gap: Difference) -> str:
    if gap.high < 0:
        return f"With 95% confidence, it leads all others by at least {percent(-gap.high)} points."
    return f"With 95% confidence, it trails none by more than {percent(gap.high)} points."


def _doubt(contest: Contest, choice: Entry, rival: Entry, gap: Difference, margin: float) -> str:
    # A large lead shows sooner than a tie. Half of it is trusted, as the rival was picked for it.
    sought, rows = max(margin, gap.value / 2), choice.scored
    groups = contest.data.groups[rows]
    needed = rows_to_resolve(rival.right[rows], choice.right[rows], groups, sought)
    needed = max(needed, 1.5 * gap.rows)
    rounded = round(needed, 1 - int(math.log10(needed)))
    return (
        f"But on {count(gap.rows, 'row')}, {contest.name(choice)} could still trail "
        f"{contest.name(rival)} by {percent(gap.high)} points, more than the margin of "
        f"{margin * 100:g}. Settling that may take about {number(rounded)} rows."
    )


def _caveats(contest: Contest, ready: list[Entry]) -> list[str]:
    left_out = [contest.name(entry) for entry in contest.entries if entry not in ready]
    failing = [contest.name(entry) for entry in ready if entry.variant.failed]
    caveats = []
    if left_out:
        caveats.append(f"Not considered, for lack of answers: {listing(left_out)}.")
    if failing:
        caveats.append(f"Failed calls count against {listing(failing)}; a retry may change this.")
    return caveats
