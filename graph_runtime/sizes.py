"""How much memory a node's keys or value may take, for the limit on one question."""

import sys
from collections.abc import Iterator

from tts_graph.backends.images import Image
from tts_graph.graph_runtime.reply import Reply

# A reply's text and an image's bytes are shared wherever they go; the state copies only this much.
_RECORD_BYTES = 320


def size_of(value: object, *, printed: bool = False) -> int:
    """In bytes. A part held twice counts twice. `printed`: each reply's text will be copied."""
    if isinstance(value, Reply | Image):
        return _RECORD_BYTES + (sys.getsizeof(str(value)) if printed else 0)
    size = sys.getsizeof(value)
    if isinstance(value, list | dict):
        size += sum(size_of(part, printed=printed) for part in _parts(value))
    return size


def images_in(value: object) -> Iterator[Image]:
    if isinstance(value, Image):
        yield value
    elif isinstance(value, list | dict):
        for part in _parts(value):
            yield from images_in(part)


def _parts(value: list[object] | dict[object, object]) -> list[object]:
    return [*value, *value.values()] if isinstance(value, dict) else value
