"""The judge's accuracy beside the model's, and when each event happens."""

import json
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean
from typing import Any

import numpy as np

from tts_graph.evals.analyses.rationales.events import EVENTS, find_events
from tts_graph.evals.analyses.subjects import Caption, Line, Subject, accuracy_columns
from tts_graph.evals.report.entries import as_row
from tts_graph.evals.report.figures import Panel
from tts_graph.evals.report.figures.canvas import INK, colour
from tts_graph.evals.store import StoredRow

CAPTIONS = {
    "sufficiency": Caption(
        "Is the rationale enough?",
        "A judge sees the question and the chain without its answer, and no image. Its answers "
        "are model-labelled. The bars have 95% intervals.",
    ),
    "dynamics": Caption(
        "When the rationale gives its answer away",
        "The judge reads growing prefixes. Each model-labelled event is at its mean position, "
        "with the middle half of its positions and the share of chains that have it.",
    ),
}
# Who answers: the column of their answers, and their name in the plot.
_READERS = {
    "model": ("answer", "Model,\nwith the image"),
    "judge": ("judge_answer", "Judge,\nwith the rationale"),
    "judge_unaided": ("unaided_answer", "Judge,\nquestion only"),
}
_MARKERS = dict(zip(EVENTS, "^oXsD", strict=True))


class RationalesView:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        rows, self._lines = [], []
        for row, line in self._judged():
            if row.gold is not None:
                rows.append(row)
                self._lines.append({**line, "rationale": None})
        groups = subject.groups(rows)
        self._sufficiency = [
            {"reader": name, **accuracy_columns(self._column(f"{name}_correct"), groups)}
            for name in _READERS
        ]
        self._chains = sum(bool(line["verdicts"]) for line in self._lines)
        self._dynamics = [self._event(event) for event in EVENTS] if self._chains else []

    @property
    def _judge(self) -> str:
        return str((self._subject.settings["judge"] or self._subject.variant.identity)["model"])

    def summaries(self) -> Mapping[str, list[Line]]:
        return {"sufficiency": self._sufficiency, "dynamics": self._dynamics}

    def details(self) -> Mapping[str, Iterable[Line]]:
        return {"rationales": (line for _, line in self._judged())}

    def panels(self, most: int | None) -> Iterator[tuple[str, Panel]]:
        subject = self._subject
        for name, plot, rows in (
            ("sufficiency", self._plot_sufficiency, len(self._lines)),
            ("dynamics", self._plot_dynamics, self._chains),
        ):
            if rows:
                note = f"{subject.share_of_rows(rows)}. The judge is {self._judge}."
                yield name, subject.panel(plot, note)

    def _judged(self) -> Iterator[tuple[StoredRow, Line]]:
        for row, data in self._subject.measurements():
            found, judge = json.loads(data), as_row(row).judge
            marks = {f"{name}_correct": judge(found[key]) for name, (key, _) in _READERS.items()}
            events = find_events(found["verdicts"] if row.gold is not None else [], judge)
            about = {"id": row.name, "gold": row.gold, "judge": self._judge}
            yield row, about | marks | events | found

    def _column(self, name: str) -> list[Any]:
        return [line[name] for line in self._lines if line[name] is not None]

    def _event(self, event: str) -> Line:
        places = self._column(event)
        low, high = np.quantile(places, [0.25, 0.75]).tolist() if places else (None, None)
        return {
            "event": event,
            "chains": len(places),
            "share": len(places) / self._chains,
            "position": fmean(places) if places else None,
            "lower_quartile": low,
            "upper_quartile": high,
        }

    def _plot_sufficiency(self, axes: Any) -> None:
        for index, line in enumerate(self._sufficiency):
            value, low, high = (100 * line[f"accuracy{end}"] for end in ("", "_low", "_high"))
            name = _READERS[line["reader"]][1]
            axes.bar(name, value, 0.55, color=colour((1, 2, 11)[index]))
            axes.vlines(index, low, high, color=INK, linewidth=1)
            axes.annotate(f"{value:.1f}", (index, value), (4, 3), textcoords="offset points")
        axes.set(ylabel="Accuracy, %", ylim=(0, 106))
        axes.grid(False, axis="x")

    def _plot_dynamics(self, axes: Any) -> None:
        for index, line in enumerate(self._dynamics):
            event, shade = line["event"], colour(index + 1)
            name = f"{event.replace('_', ' ').capitalize()}, in {line['share']:.0%} of chains"
            axes.text(0.01, index - 0.25, name, color=INK)
            if line["chains"]:
                middle = (line["lower_quartile"], line["upper_quartile"])
                axes.hlines(index, *middle, color=shade, alpha=0.3, linewidth=5)
                axes.plot(line["position"], index, _MARKERS[event], color=shade, clip_on=False)
        axes.set(xlabel="Position in the rationale", xlim=(0, 1), ylim=(len(EVENTS) - 0.6, -0.7))
        axes.set_yticks([])
