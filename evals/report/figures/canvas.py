"""A figure is a row of small SVG panels, so that it can wrap on a narrow screen."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import matplotlib.figure
import matplotlib.style

from tts_graph.dsl.mistakes import printable
from tts_graph.evals.report.markup import data_url

INK, MUTED, LINE = "#1c2330", "#5b6575", "#e1e5ec"
_COLOURS = (
    *("#3d4757", "#2563c9", "#d1600f", "#17894f", "#c2313b", "#7a4fc4"),
    *("#0d8794", "#bd3f92", "#8a7400", "#8a5538", "#5f8a12", "#5a78a0"),
)
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tts-graph",
    "text.parse_math": False,  # A name may hold dollar signs.
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": LINE,
    "axes.labelcolor": MUTED,
    "grid.color": LINE,
    "grid.linewidth": 0.6,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.{kind}.size": 0 for axis in "xy" for kind in ("major", "minor")},
}


@dataclass(frozen=True, slots=True)
class Key:
    """A line of a legend."""

    colour: str
    name: str
    symbol: str = ""


@dataclass(frozen=True, slots=True)
class Panel:
    title: str
    image: str  # a data URL, as `draw` gives
    models: Sequence[str] = ()  # It shows while one of these is picked, or always if none.
    note: str = ""
    legend: Sequence[Key] = ()


@dataclass(frozen=True, slots=True)
class Figure:
    title: str
    caption: str
    panels: Sequence[Panel]
    needs: str  # The run that would give it. This is shown instead when there are no panels.
    legend: Sequence[Key] = ()


def draw(plot: Callable[[Any], None], *, polar: bool = False) -> str:
    """Let `plot` fill a matplotlib Axes, and give it as a data URL."""
    buffer = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw it.
        figure = matplotlib.figure.Figure(figsize=(4.9, 3.3) if polar else (4.6, 3.3))
        # Fixed margins, since measuring the labels would draw everything twice.
        area = (0.25, 0.09, 0.5, 0.82) if polar else (0.145, 0.135, 0.83, 0.84)
        plot(figure.add_axes(area, polar=polar))
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return data_url("image/svg+xml", buffer.getvalue())


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def strategy_keys(labels: Sequence[str]) -> dict[str, Key]:
    """Numbered, since ten colours alone cannot be told apart."""
    return {label: Key(colour(index), label, str(index + 1)) for index, label in enumerate(labels)}


def badge(axes: Any, x: float, y: float, key: Key, marker: str = "o") -> None:
    axes.plot(x, y, marker, color=key.colour, markersize=12.5, markeredgecolor="white", zorder=3)
    style = {"ha": "center", "va": "center_baseline", "size": 7, "weight": "bold", "zorder": 3}
    axes.text(x, y, key.symbol, color="white", **style)


def short(name: str, most: int = 20) -> str:
    """The middle goes, as params at the end are what tells variants apart."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"
