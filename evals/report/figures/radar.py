"""One spoke for each strategy and one outline for each model, as in the paper's Figure 1."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from tts_graph.evals.report import wording
from tts_graph.evals.report.contest import Contest, largest_first
from tts_graph.evals.report.entries import Data
from tts_graph.evals.report.families import Model, families
from tts_graph.evals.report.figures.canvas import INK, Figure, Key, Panel, colour, draw, short
from tts_graph.evals.report.findings import Findings

FEWEST_SPOKES, MOST_SPOKES = 3, 20

Outline = dict[str, float]


def radar(findings: Findings) -> Figure:
    return Figure(
        "Radar of strategies",
        "Accuracy in %, one spoke for each strategy. The scale need not start at zero.",
        [
            panel
            for family in families(findings).values()
            for data in findings.datasets
            for panel in _panel(findings, family, data)
        ],
        f"Finish {FEWEST_SPOKES} to {MOST_SPOKES} strategies on rows with gold answers.",
    )


def _panel(findings: Findings, family: list[Model], data: Data) -> Iterator[Panel]:
    contests = [contest for model in family if (contest := findings.contest(model.name, data))]
    budgets = largest_first(size for contest in contests for size in contest.budgets)
    outlines = {c.model: outline for c in contests if (outline := _outline(c, budgets[0]))}
    spokes = [label for label in findings.labels if any(label in o for o in outlines.values())]
    if not FEWEST_SPOKES <= len(spokes) <= MOST_SPOKES:
        return
    largest = list(outlines)[-1]
    circle = outlines[largest].get(findings.baseline_label)
    notes = [f"At {wording.budget(budgets[0])}."] if len(budgets) > 1 else []
    if circle is not None:
        notes.append(f"Dashed: {findings.baseline_label} of {largest}.")
    legend = [Key(colour(index), model) for index, model in enumerate(outlines, 1)]
    image = draw(partial(_plot, spokes, list(outlines.values()), circle), polar=True)
    yield Panel(data.title, image, list(outlines), " ".join(notes), legend)


def _outline(contest: Contest, max_tokens: int | None) -> Outline:
    entries = contest.at(max_tokens)
    return {
        e.variant.label: 100 * e.accuracy.value for e in entries if e.is_finished and e.accuracy
    }


def _plot(spokes: list[str], outlines: list[Outline], circle: float | None, axes: Any) -> None:
    angles = np.linspace(0, 2 * np.pi, len(spokes) + 1)
    axes.set(theta_offset=np.pi / 2, theta_direction=-1, rlabel_position=180 / len(spokes))
    for index, outline in enumerate(outlines, 1):
        values = [outline.get(label, np.nan) for label in (*spokes, spokes[0])]
        axes.plot(angles, values, "o-", color=colour(index), linewidth=1.4, markersize=3)
    if circle is not None:
        axes.plot(np.linspace(0, 2 * np.pi, 90), [circle] * 90, "--", color=INK, linewidth=0.9)
    values = [value for outline in outlines for value in outline.values()]
    room = max(max(values) - min(values), 10) / 2
    axes.set_ylim(max(min(values) - room, 0), max(values) + room / 4)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.tick_params(labelsize=8, pad=0)
    axes.set_xticks(angles[:-1], [short(label, 17) for label in spokes])
    for label, side in zip(axes.get_xticklabels(), np.sin(angles).round(6), strict=False):
        label.set(ha="left" if side > 0 else "right" if side < 0 else "center", size=8.5)
