"""Where in an image each of its tokens lies, for the families whose tokens form plain grids."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tts_graph.backends.images import Image
from tts_graph.backends.local.checkpoint import Checkpoint
from tts_graph.backends.local.vision import Picture

Grid = NDArray[np.int64]
"""The numbers of some image tokens, laid out over the whole image."""

_TILE_MARKER = re.compile(r"<row_(\d+)_col_(\d+)>")


def heat_map(
    weights: NDArray[np.float32], checkpoint: Checkpoint, picture: Picture, image: Image
) -> NDArray[np.float32] | None:
    """The attention on each cell of a prompt's first image, or None if its layout is unknown."""
    if (layout := _LAYOUTS.get(checkpoint.model.config.model_type)) is None:
        return None
    finest, *coarser = (weights[grid] for grid in layout(checkpoint, picture, image))
    for view in coarser:
        # A token of the overview lies over several cells, which share its weight.
        rows, columns = (fine // own for fine, own in zip(finest.shape, view.shape, strict=True))
        finest = finest + view.repeat(rows, 0).repeat(columns, 1) / (rows * columns)
    return finest


def _merged_patches(checkpoint: Checkpoint, picture: Picture, image: Image) -> list[Grid]:
    grid: Any = picture.grid
    _, rows, columns = grid[0] // checkpoint.model.config.vision_config.spatial_merge_size
    return [np.arange(int(rows * columns)).reshape(int(rows), int(columns))]


def _marked_tiles(checkpoint: Checkpoint, picture: Picture, image: Image) -> list[Grid]:
    processor: Any = checkpoint.processor
    marks = _TILE_MARKER.findall(checkpoint.tokenizer.decode(picture.tokens[0]))
    rows, columns = map(int, marks[-1]) if marks else (1, 1)
    return _tiles_then_overview(rows, columns, processor.image_seq_len, has_overview=bool(marks))


def _fitted_tiles(checkpoint: Checkpoint, picture: Picture, image: Image) -> list[Grid]:
    """Of the arrangements of so many tiles, the processor took the closest in shape."""
    config = checkpoint.model.config
    views = picture.tokens[0].count(config.image_token_id) // config.image_seq_length
    tiles = max(views - 1, 1)
    width, height = image.to_pil(checkpoint.image_size).size
    fitting = (rows for rows in range(1, tiles + 1) if tiles % rows == 0)
    rows = min(fitting, key=lambda rows: abs(width / height - tiles / rows**2))
    return _tiles_then_overview(
        rows, tiles // rows, config.image_seq_length, has_overview=views > 1
    )


def _tiles_then_overview(rows: int, columns: int, each: int, *, has_overview: bool) -> list[Grid]:
    side, count = math.isqrt(each), rows * columns * each
    tiles = np.arange(count).reshape(rows, columns, side, side)
    grid = tiles.transpose(0, 2, 1, 3).reshape(rows * side, columns * side)
    return [grid, count + np.arange(each).reshape(side, side)] if has_overview else [grid]


_LAYOUTS: dict[str, Callable[[Checkpoint, Picture, Image], list[Grid]]] = {
    "idefics3": _marked_tiles,
    "internvl": _fitted_tiles,
    "qwen2_5_vl": _merged_patches,
    "qwen3_vl": _merged_patches,
    "smolvlm": _marked_tiles,
}
