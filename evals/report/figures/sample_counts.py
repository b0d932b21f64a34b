"""Accuracy against the number of samples."""

from functools import partial
from typing import Any

from matplotlib.ticker import MaxNLocator

from tts_graph.evals.report.entries import Entry
from tts_graph.evals.report.figures.canvas import Figure, Key, Panel, colour, draw
from tts_graph.evals.report.findings import Findings
from tts_graph.evals.report.samples import Curve, longest_curve

_BASELINE, _MAJORITY, _BEST = map(colour, range(3))


def against_samples(findings: Findings) -> Figure:
    panels = []
    for contest in findings.contests:
        finished = [e for size in contest.budgets for e in contest.at(size) if e.is_finished]
        if curve := longest_curve(findings.store, finished):
            image = draw(partial(_plot, curve, contest.baseline(curve.entry.variant.max_tokens)))
            note = f"From the samples of {contest.name(curve.entry)}."
            panels.append(Panel(contest.data.title, image, [contest.model], note))
    return Figure(
        "Accuracy against number of samples",
        "Each point uses a row's first n samples. Best possible counts a row if any of them is "
        "right: no way of choosing among them can beat it, and on multiple choice it rises even "
        "with guesses.",
        panels,
        "Finish a strategy that samples one prompt several times for every row.",
        [
            Key(_MAJORITY, "Majority vote, with its 95% interval"),
            Key(_BEST, "Best possible"),
            Key(_BASELINE, f"{findings.baseline_label} (dashed)"),
        ],
    )


def _plot(curve: Curve, baseline: Entry | None, axes: Any) -> None:
    counts = range(1, len(curve.majority) + 1)
    low, high = ([100 * getattr(e, end) for e in curve.majority] for end in ("low", "high"))
    axes.fill_between(counts, low, high, color=_MAJORITY, alpha=0.12, linewidth=0)
    axes.plot(counts, [100 * e.value for e in curve.majority], "o-", color=_MAJORITY, markersize=4)
    axes.plot(counts, [100 * value for value in curve.best_possible], "^-", color=_BEST, ms=4)
    if baseline and baseline.accuracy and baseline.is_finished:
        axes.axhline(100 * baseline.accuracy.value, color=_BASELINE, linestyle="--", linewidth=1)
    axes.set(xlabel="Samples", ylabel="Accuracy, %")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
