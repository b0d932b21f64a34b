"""What is known of a value before a run: enough to catch a misspelt field."""

from collections.abc import Mapping

from tts_graph.dsl.mentions import ITEM
from tts_graph.dsl.mistakes import suggest
from tts_graph.dsl.names import REPLY_FIELDS, TASK_NAMES
from tts_graph.dsl.strategy import Node, Strategy
from tts_graph.dsl.values import Value

# From the outside in: a list of replies is (ITEM, "reply"). Empty where nothing is known.
Shape = tuple[str, ...]

REPLY: Shape = ("reply",)
TEXT: Shape = ("text",)
TASK_SHAPES: dict[str, Shape] = dict.fromkeys(TASK_NAMES, TEXT) | {
    "choices": (ITEM, *TEXT),
    "images": (ITEM,),
}


def value_shape(value: Value | None, shapes: Mapping[str, Shape]) -> Shape:
    return shapes.get(value.bare_name or "", ()) if value else ()


def round_shape(node: Node) -> Shape:
    """The shape of one round of a node."""
    shape: Shape = ()
    if node.strategy is not None:
        shape = _output_shape(node.strategy)
    elif node.type == "sample" and "n" in node.keys:
        shape = () if node.keys["n"].data is None else (ITEM, *REPLY)
    elif node.type in ("sample", "choose", "vote"):
        shape = REPLY
    return (ITEM, *shape) if node.for_each else shape


def node_shape(node: Node) -> Shape:
    if node.keep is None or node.keep.data == "last":
        return round_shape(node)
    return (ITEM, *round_shape(node)) if node.keep.data == "all" else ()


def _output_shape(strategy: Strategy) -> Shape:
    name = strategy.output.bare_name
    return next((node_shape(node) for node in strategy.nodes if node.name == name), ())


def find_wrong_field(shape: Shape, steps: tuple[str, ...]) -> tuple[str, str] | None:
    """The first field along `steps` that a value of this shape lacks, and a message."""
    while steps and shape and steps[0] == shape[0] == ITEM:
        shape, steps = shape[1:], steps[1:]
    if not shape or not steps or not (field := steps[0]).isidentifier():
        return None
    if shape[0] == ITEM:
        return field, f"a list has no field '{field}'; pick an item, or use map(attribute=...)"
    if shape == TEXT:
        return field, f"text has no field '{field}'"
    if field in REPLY_FIELDS:
        return None
    return field, f"a reply has no field '{field}'{suggest(field, REPLY_FIELDS)}"
