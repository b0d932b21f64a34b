"""Guesses at a row's next tokens, which one step can check all together.

A guess counts only if it is the token that is drawn anyway, so replies do not change.
"""

from collections.abc import Sequence

from tts_graph.backends.local.probe import ProbedRow
from tts_graph.backends.local.row import Row

# How many tokens must repeat an earlier stretch, and how many that are worth guessing.
_MATCHES = ((6, 15), (3, 3))


def guess(row: Row, most: int) -> Sequence[int]:
    """What followed the last time that the row's closing tokens occurred."""
    most = min(most, row.max_tokens - row.generated - 1)
    if most < 1 or row.request.drop_images_after is not None or isinstance(row, ProbedRow):
        return ()
    if row.forced:
        return row.forced[row.generated :][:most]
    history, width = row.tokens.tobytes(), row.tokens.itemsize
    for matched, worth in _MATCHES:
        found = history.rfind(history[-matched * width :], 0, -width)
        if found >= 0 and found % width == 0:
            count = min(most, worth)
            # Near the end there is less to copy, but then the text is going round in a loop.
            return (row.tokens[found // width + matched :][:count] * count)[:count]
    return ()
