"""Each strategy's gain over the baseline, by model size, as in the paper's Figure 3."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from tts_graph.evals.report import wording
from tts_graph.evals.report.contest import largest_first
from tts_graph.evals.report.entries import Data
from tts_graph.evals.report.families import Model, families
from tts_graph.evals.report.figures.canvas import (
    INK,
    Figure,
    Key,
    Panel,
    badge,
    draw,
    strategy_keys,
)
from tts_graph.evals.report.findings import Findings

Lines = dict[str, dict[int, float]]  # by strategy, then by the model's place in its family


def gains_by_size(findings: Findings) -> Figure:
    keys = strategy_keys(findings.labels)
    return Figure(
        "Gains by model size",
        f"Points of accuracy over the same model's {findings.baseline_label}, the dashed line.",
        [
            panel
            for name, family in families(findings).items()
            for data in findings.datasets
            for panel in _panel(findings, name, [m for m in family if m.billions], data)
        ],
        f"Evaluate {findings.baseline_label} and another strategy on two or more sizes of a model.",
        [key for label, key in keys.items() if label != findings.baseline_label],
    )


def _panel(findings: Findings, name: str, family: list[Model], data: Data) -> Iterator[Panel]:
    contests = {i: c for i, model in enumerate(family) if (c := findings.contest(model.name, data))}
    budgets = largest_first(size for contest in contests.values() for size in contest.budgets)
    lines: Lines = defaultdict(dict)
    for place, contest in contests.items():
        for entry, gain in contest.gains.items():
            if entry.variant.max_tokens == budgets[0] and gain.rows == data.with_gold:
                lines[entry.variant.label][place] = 100 * gain.value
    if any(len(line) > 1 for line in lines.values()):
        image = draw(partial(_plot, family, lines, strategy_keys(findings.labels)))
        note = f"At {wording.budget(budgets[0])}." if len(budgets) > 1 else ""
        yield Panel(f"{name} on {data.title}", image, [model.name for model in family], note)


def _plot(family: list[Model], lines: Lines, keys: Mapping[str, Key], axes: Any) -> None:
    axes.axhline(0, color=INK, linestyle="--", linewidth=1)
    for index, (label, line) in enumerate(lines.items()):
        key = keys[label]
        axes.plot(list(line), list(line.values()), ".-", color=key.colour, linewidth=1.2)
        # The numbers are spread along the lines' first stretch, so that they don't pile up.
        (left, start), (right, end) = [*line.items(), *line.items()][:2]
        along = (index + 0.5) / len(lines)
        badge(axes, left + along * (right - left), start + along * (end - start), key)
    axes.set_xticks(range(len(family)), [f"{model.billions:.3g}B" for model in family])
    axes.set(xlabel="Parameters", ylabel="Gain, points")
    axes.margins(y=0.08)
    axes.locator_params(axis="y", steps=[1, 2, 5, 10])
