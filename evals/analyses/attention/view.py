"""Attention by step and by layer, and heat maps."""

import io
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

import matplotlib
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from tts_graph.evals.analyses.subjects import Caption, Line, Subject
from tts_graph.evals.report.figures import Panel
from tts_graph.evals.report.figures.canvas import colour
from tts_graph.evals.report.markup import data_url
from tts_graph.evals.report.wording import count
from tts_graph.evals.store import StoredRow

CAPTIONS = {
    "attention_mass": Caption(
        "Attention as the chain grows",
        "The share of each generated token's attention, averaged over heads, layers and the "
        "chains that reach that step.",
    ),
    "attention_per_image_token": Caption(
        "Attention on one image token", "The mean and the largest weight, averaged likewise."
    ),
    "attention_by_layer": Caption(
        "Attention on the image, by layer", "The share of attention, averaged over heads."
    ),
    "heat_maps": Caption("Where the model looks", "Averaged over heads and layers, at one step."),
}
# Plots stop where fewer than this share of the chains go on, as a mean of so few is noise.
_FEWEST_CHAINS = 0.1


class AttentionView:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._names: list[str] = subject.settings["figures"]
        lengths: list[int] = []
        total = np.zeros((0, 1, len(self._names)))
        self._rows = 0
        for _, sums, own_lengths in self._arrays("sums", "lengths"):
            steps = max(len(total), len(sums))
            total = _padded(total, steps) + _padded(sums, steps)
            lengths += own_lengths.tolist()
            self._rows += 1
        self._chains = len(lengths) - np.searchsorted(sorted(lengths), range(len(total)), "right")
        self._means = total / self._chains[:, None, None]  # (steps, layers, figures)

    def summaries(self) -> Mapping[str, list[Line]]:
        by_step = enumerate(self._means.mean(1))
        return {"attention": [self._line(step, figures) for step, figures in by_step]}

    def details(self) -> Mapping[str, Iterable[Line]]:
        step = self._subject.settings["heat_step"]
        return {
            "attention_by_layer": (
                {"layer": layer, **self._line(step, self._means[step, layer])}
                for step, layer in np.ndindex(self._means.shape[:2])
            ),
            "heat_maps": (
                {"id": row.name, "step": step, "cells": cells.tolist()}
                for row, cells in self._arrays("heat")
            ),
        }

    def panels(self, most: int | None) -> Iterator[tuple[str, Panel]]:
        if not self._rows:
            return
        subject, chains = self._subject, self._chains
        means = self._means[chains >= _FEWEST_CHAINS * chains[0]]
        curves = dict(zip(self._names, means.mean(1).T, strict=True))
        note = (
            f"{count(chains[0], 'chain')} from {subject.share_of_rows(self._rows)}; "
            f"{chains[len(means) - 1]:,} reach the last step shown."
        )
        by_layer = means[..., self._names.index("image")].T
        yield "attention_mass", subject.panel(partial(_plot_masses, curves), note)
        yield "attention_per_image_token", subject.panel(partial(_plot_per_token, curves), note)
        yield "attention_by_layer", subject.panel(partial(_plot_layers, by_layer), note)
        for row, cells in islice(self._arrays("heat"), most):
            yield "heat_maps", self._heat_panel(row, cells)

    def _line(self, step: int, figures: NDArray[np.float64]) -> Line:
        named = dict(zip(self._names, figures.tolist(), strict=True))
        return {"step": step, "chains": int(self._chains[step]), **named}

    def _arrays(self, *names: str) -> Iterator[tuple[Any, ...]]:
        """Each row that has these arrays, followed by them."""
        for row, data in self._subject.measurements():
            arrays = np.load(io.BytesIO(data))
            if names[0] in arrays:
                yield row, *(arrays[name] for name in names)

    def _heat_panel(self, row: StoredRow, cells: NDArray[np.float32]) -> Panel:
        subject = self._subject
        image = _overlay(subject.store.image(row.images[0]) or b"", cells)
        note = (
            f"{row.question[:200]} At step {subject.settings['heat_step']}, the image has "
            f"{cells.sum():.1%} of the attention, and its brightest cell {cells.max():.2%}."
        )
        return Panel(f"{subject.title}, row {row.name}", image, [subject.variant.model], note)


def _padded(array: NDArray[np.float64], steps: int) -> NDArray[np.float64]:
    return np.pad(array, ((0, steps - len(array)), (0, 0), (0, 0)))


def _plot_masses(curves: Mapping[str, NDArray[np.float64]], axes: Any) -> None:
    for name, index in (("image", 2), ("prompt", 0), ("generated", 1)):
        axes.plot(100 * curves[name], color=colour(index), label=f"{name.title()} tokens")
    axes.set(xlabel="Generated token", ylabel="Attention, %", ylim=(0, 100))
    axes.legend(frameon=False)


def _plot_per_token(curves: Mapping[str, NDArray[np.float64]], axes: Any) -> None:
    axes.plot(100 * curves["image_max"], color=colour(4), label="Largest")
    axes.plot(100 * curves["image_mean"], color=colour(2), label="Mean")
    axes.set(xlabel="Generated token", ylabel="Attention on an image token, %", ylim=(0, None))
    axes.legend(frameon=False)


def _plot_layers(by_layer: NDArray[np.float64], axes: Any) -> None:
    shown = axes.imshow(
        100 * by_layer, origin="lower", aspect="auto", cmap="magma", interpolation="none", vmin=0
    )
    axes.set(xlabel="Generated token", ylabel="Layer")
    axes.grid(False)
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.figure.colorbar(shown, ax=axes, label="Attention on the image, %").outline.set_alpha(0)


def _overlay(jpeg: bytes, cells: NDArray[np.float32]) -> str:
    picture = PIL.Image.open(io.BytesIO(jpeg)).convert("L").convert("RGB")
    colours = matplotlib.colormaps["inferno"](cells / (cells.max() or 1), bytes=True)
    heat = PIL.Image.fromarray(colours[..., :3]).resize(picture.size, PIL.Image.Resampling.NEAREST)
    buffer = io.BytesIO()
    PIL.Image.blend(picture, heat, 0.6).save(buffer, "JPEG", quality=85)
    return data_url("image/jpeg", buffer.getvalue())
