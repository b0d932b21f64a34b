"""What each token of a row is to the model: its position, its cache key and what it sees."""

import sys
from array import array
from collections.abc import Hashable

import numpy as np

from tts_graph.backends.local.row import Row


def position(row: Row, index: int) -> int:
    """The position of the prompt's last token or of a later one, which is the same in all axes."""
    return row.prompt.next_position + index - row.prompt_length


def blind_from(row: Row) -> int:
    """The index of the first token that is read without the images."""
    after = row.request.drop_images_after
    return sys.maxsize if after is None or not row.prompt.spans else row.prompt_length - 1 + after


def cache_key(row: Row, index: int, token: int) -> Hashable:
    if index == blind_from(row):
        return ("without images", token)
    return row.prompt.keys[index] if index < row.prompt_length else token


def visible_slots(row: Row, stop: int) -> "array[int]":
    """The slots that the token before `stop` attends to."""
    slots = row.slots[:stop]
    if stop <= blind_from(row):
        return slots
    kept = np.asarray(slots[: row.prompt_length])[~row.prompt.is_image]
    return array("i", kept.tobytes()) + slots[row.prompt_length :]
