"""Accuracy and work saved at each step."""

import json
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean
from typing import Any

import numpy as np

from tts_graph.evals.analyses.subjects import (
    Caption,
    Line,
    Subject,
    accuracy_columns,
    estimate_columns,
)
from tts_graph.evals.report import statistics
from tts_graph.evals.report.entries import as_row
from tts_graph.evals.report.figures import Panel
from tts_graph.evals.report.figures.canvas import MUTED, colour
from tts_graph.evals.store import StoredRow

CAPTIONS = {
    "kv_drop": Caption(
        "Dropping the image from the cache",
        "Accuracy, with its 95% interval, when the image's keys and values leave every layer at "
        "that step. Above each point are the GFLOPs of attention saved on a question.",
    )
}


class KvDropView:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._steps: list[int | None] = [None, *subject.settings["steps"]]
        self._rows: list[StoredRow] = []
        by_step: dict[int | None, list[Line]] = {step: [] for step in self._steps}
        for row, entries in self._entries():
            self._rows.append(row)
            for entry in entries:
                by_step[entry["step"]].append({**entry, "text": None})
        self._lines = [self._summary(entries, by_step[None]) for entries in by_step.values()]

    def summaries(self) -> Mapping[str, list[Line]]:
        return {"kv_drop": self._lines}

    def details(self) -> Mapping[str, Iterable[Line]]:
        return {"kv_drop_rows": (entry for _, entries in self._entries() for entry in entries)}

    def panels(self, most: int | None) -> Iterator[tuple[str, Panel]]:
        if rows := self._lines[0]["rows"]:
            reach = ", ".join(f"{line['dropped']:,}" for line in self._lines[1:])
            note = f"{self._subject.share_of_rows(rows)}. Those that reach each step: {reach}."
            yield "kv_drop", self._subject.panel(self._plot, note)

    def _entries(self) -> Iterator[tuple[StoredRow, list[Line]]]:
        for row, data in self._subject.measurements():
            judge, steps = as_row(row).judge, zip(self._steps, json.loads(data), strict=True)
            entries = [
                {"id": row.name, "step": step, "correct": judge(entry["answer"]), **entry}
                for step, entry in steps
            ]
            yield row, entries

    def _summary(self, entries: list[Line], kept: list[Line]) -> Line:
        groups = self._subject.groups([row for row in self._rows if row.gold is not None])
        correct, reference = (
            [entry["correct"] for entry in side if entry["correct"] is not None]
            for side in (entries, kept)
        )
        change = None
        if correct and entries is not kept:
            change = statistics.difference(np.array(correct), np.array(reference), groups)
        return {
            "step": entries[0]["step"],
            **accuracy_columns(correct, groups),
            **estimate_columns("change", change),
            "dropped": sum(entry["flops_saved"] > 0 for entry in entries),
            "second_rounds": sum(entry["second_round"] for entry in entries),
            "tokens": fmean(entry["completion_tokens"] for entry in entries),
            "gflops_saved": fmean(entry["flops_saved"] for entry in entries) / 1e9,
        }

    def _plot(self, axes: Any) -> None:
        kept, *dropped = self._lines
        steps = self._steps[1:]
        value, low, high = (
            [100 * line[f"accuracy{end}"] for line in dropped] for end in ("", "_low", "_high")
        )
        axes.fill_between(steps, low, high, color=colour(1), alpha=0.12, linewidth=0)
        axes.plot(steps, value, "o-", color=colour(1), markersize=4, label="Image dropped")
        level = 100 * kept["accuracy"]
        axes.axhline(level, color=colour(0), linestyle="--", linewidth=1, label="Image kept")
        style = {"textcoords": "offset points", "ha": "center", "size": 8, "color": MUTED}
        for line, height in zip(dropped, value, strict=True):
            axes.annotate(f"{line['gflops_saved']:.3g}", (line["step"], height), (0, 7), **style)
        axes.plot([], [], " ", label="Numbers: GFLOPs saved")
        axes.set(xlabel="Step at which the image is dropped", ylabel="Accuracy, %")
        axes.margins(x=0.06)
        axes.legend(frameon=False)
