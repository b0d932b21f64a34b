"""A strategy's graph as text: lanes for a terminal, and Mermaid."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tts_graph.dsl.calls import Calls
from tts_graph.dsl.names import CONTROL_KEYS
from tts_graph.dsl.strategy import Node, Strategy, Value
from tts_graph.dsl.template import Template

_SHOWN_KEYS = (*CONTROL_KEYS, "n", "model")
# By whether the lane goes on below, and whether the line to the node also leaves on the far side.
_LEFT_JOINS = {(True, False): "├", (False, False): "╰", (True, True): "┼", (False, True): "┴"}
_RIGHT_JOINS = _LEFT_JOINS | {(True, False): "┤", (False, False): "╯"}


@dataclass(frozen=True, slots=True)
class Box:
    """A node, or the strategy's output, which comes last and has no type."""

    name: str
    type: str
    notes: tuple[str, ...]
    needs: tuple[int, ...]  # earlier boxes
    calls: Calls | None = None


def boxes_of(strategy: Strategy, calls: Mapping[str, Calls]) -> list[Box]:
    places = {node.name: place for place, node in enumerate(strategy.nodes)}
    boxes = [
        Box(
            node.name,
            node.type,
            _notes(node),
            tuple(places[n] for n in node.needs),
            calls[node.name],
        )
        for node in strategy.nodes
    ]
    names = strategy.names_in([strategy.output])
    needs = tuple(place for name, place in places.items() if name in names)
    return [*boxes, Box("output", "", (as_written(strategy.output),), needs)]


def _notes(node: Node) -> tuple[str, ...]:
    values = node.values
    return tuple(f"{key}: {as_written(values[key])}" for key in _SHOWN_KEYS if key in values)


def as_written(data: object) -> str:
    """A value on one line, as a file would have it, but for the braces around an expression."""
    if isinstance(data, Value):
        return as_written(data.data)
    if isinstance(data, list):
        return f"[{', '.join(map(as_written, data))}]"
    if isinstance(data, dict):
        return "{" + ", ".join(f"{key}: {as_written(item)}" for key, item in data.items()) + "}"
    if isinstance(data, Template):
        text = data.text.strip()
        return as_written(
            text.removeprefix("{{").removesuffix("}}") if data.is_expression else text
        )
    if data is None or isinstance(data, bool):
        return str(data).lower()
    return " ".join(str(data).split())


def draw_lanes(boxes: list[Box]) -> Iterator[tuple[str, str]]:
    """For each box, its own line of the graph and the line that runs on below it.

    A box's value flows down a lane, as a branch does in `git log --graph`, until its last use.
    """
    last_use = {need: place for place, box in enumerate(boxes) for need in box.needs}
    lanes: list[int | None] = []
    for place, box in enumerate(boxes):
        before = [*lanes, None]
        inputs = [before.index(need) for need in box.needs]
        lanes = [None if lane is None or last_use[lane] == place else lane for lane in before]
        ended = [column for column in inputs if lanes[column] is None]
        own = min(ended, default=lanes.index(None))
        line = "".join(_cell(column, own, inputs, lanes) for column in range(len(lanes)))
        lanes[own] = place if place in last_use else None
        yield line.rstrip(), " ".join(" " if lane is None else "│" for lane in lanes).rstrip()


def _cell(column: int, own: int, inputs: list[int], lanes: list[int | None]) -> str:
    left, right = min([own, *inputs]), max([own, *inputs])
    goes_on = lanes[column] is not None
    if column == own:
        mark = "●"
    elif column in inputs:
        mark = (_LEFT_JOINS if column < own else _RIGHT_JOINS)[goes_on, left < column < right]
    else:
        mark = "│" if goes_on else "─" if left < column < right else " "
    return mark + ("─" if left <= column < right else " ")


def draw_mermaid(boxes: list[Box]) -> str:
    lines = ["flowchart TD"]
    for place, box in enumerate(boxes):
        title = f"{box.name}: {box.type}" if box.type else box.name
        label = "<br>".join(map(_escaped, (title, *box.notes)))
        lines.append(f'    n{place}["{label}"]' if box.type else f'    n{place}(["{label}"])')
    for place, box in enumerate(boxes):
        lines += [f"    n{need} --> n{place}" for need in box.needs]
    return "\n".join(lines)


def _escaped(text: str) -> str:
    """Mermaid reads HTML, Markdown and directives in a label, so those are given by number."""
    return re.sub(r"[^\w .,:=+\-/|()\[\]']|\b_|_\b", lambda found: f"#{ord(found[0])};", text)
