"""Accuracy against cost, as in the paper's Figure 2."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from matplotlib.ticker import LogLocator

from tts_graph.evals.report import wording
from tts_graph.evals.report.contest import Contest
from tts_graph.evals.report.entries import Entry
from tts_graph.evals.report.families import Model, families
from tts_graph.evals.report.figures.canvas import (
    INK,
    MUTED,
    Figure,
    Key,
    Panel,
    badge,
    draw,
    strategy_keys,
)
from tts_graph.evals.report.findings import Findings
from tts_graph.evals.report.statistics import Estimate

Cost = Callable[[Entry], float | None]


class Point(NamedTuple):
    cost: float
    accuracy: Estimate
    entry: Entry


def against_tokens(findings: Findings) -> Figure:
    return Figure(
        "Accuracy against cost",
        "Cost is the tokens read and written by all of a strategy's calls. The line joins the "
        "strategies that nothing cheaper outscored, and the bars are 95% intervals.",
        list(_panels(findings, lambda entry: entry.cost, "Tokens a question")),
        "Finish two or more strategies on rows with gold answers.",
        list(strategy_keys(findings.labels).values()),
    )


def against_seconds(findings: Findings) -> Figure:
    return Figure(
        "Accuracy against time",
        "Each strategy was timed alone, with no call reused.",
        list(_panels(findings, lambda entry: entry.seconds, "Seconds a question")),
        "Evaluate two or more strategies with --time-alone.",
        list(strategy_keys(findings.labels).values()),
    )


def frontier(points: list[Point]) -> list[Point]:
    kept: list[Point] = []
    for point in sorted(points, key=lambda point: (point.cost, -point.accuracy.value)):
        if not kept or point.accuracy.value > kept[-1].accuracy.value:
            kept.append(point)
    return kept


def _panels(findings: Findings, cost: Cost, unit: str) -> Iterator[Panel]:
    keys = strategy_keys(findings.labels)
    largest = {m.name: family[-1] for family in families(findings).values() for m in family}
    for contest in findings.contests:
        points = [point for entry in contest.entries if (point := _point(entry, cost))]
        if len(points) > 1:
            rival = _larger_baseline(findings, contest, largest[contest.model], cost)
            image = draw(partial(_plot, contest, points, rival, keys, unit))
            yield Panel(contest.data.title, image, [contest.model], _note(contest, rival))


def _point(entry: Entry, cost: Cost) -> Point | None:
    spent = cost(entry)
    return (
        Point(spent, entry.accuracy, entry)
        if spent and entry.accuracy and entry.is_finished
        else None
    )


def _larger_baseline(
    findings: Findings, contest: Contest, largest: Model, cost: Cost
) -> Point | None:
    other = findings.contest(largest.name, contest.data)
    if other is None or other is contest or largest.billions is None:
        return None
    baseline = other.baseline(contest.budgets[0])
    return _point(baseline, cost) if baseline else None


def _note(contest: Contest, rival: Point | None) -> str:
    notes = []
    if len(contest.budgets) > 1:
        largest, *rest = map(wording.budget, contest.budgets)
        notes.append(f"Circles: {largest}. Squares: {wording.listing(rest)}.")
    if rival:
        notes.append(f"Diamond: {rival.entry.variant.label} of {rival.entry.variant.model}.")
    return " ".join(notes)


def _plot(
    contest: Contest,
    points: list[Point],
    rival: Point | None,
    keys: Mapping[str, Key],
    unit: str,
    axes: Any,
) -> None:
    best = frontier(points)
    axes.plot([p.cost for p in best], [100 * p.accuracy.value for p in best], color=MUTED, lw=1.2)
    if rival:
        axes.axhline(100 * rival.accuracy.value, color=MUTED, linestyle="--", linewidth=1)
        axes.plot(rival.cost, 100 * rival.accuracy.value, "D", color=INK, markersize=6, zorder=4)
    for cost, accuracy, entry in sorted(points, key=best.__contains__):
        key, is_largest = keys[entry.variant.label], entry.variant.max_tokens == contest.budgets[0]
        bar = [100 * accuracy.low, 100 * accuracy.high]
        axes.plot([cost, cost], bar, color=key.colour, alpha=0.3, linewidth=1.5)
        badge(axes, cost, 100 * accuracy.value, key, "o" if is_largest else "s")
    costs = [point.cost for point in (*points, rival) if point]
    low, high = min(costs) / 1.5, max(costs) * 1.5
    axes.set(xscale="log", xlim=(low, high), xlabel=unit, ylabel="Accuracy, %")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.7g}")
    axes.minorticks_off()
