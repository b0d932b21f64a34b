"""bfloat16 matrix products, on weights packed in the order that the kernel reads them."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from tts_graph.backends.local.cpu.jit import Kernel, Team
from tts_graph.backends.local.cpu.vectors import LANES, Int, Pointer, Variable, Vector, loop
from tts_graph.backends.local.devices import cpu_has

PANEL = 2 * LANES  # output columns that are stored together
ACCUMULATORS = 24  # of AVX-512's 32 registers

_BLOCK_BYTES = 384 * 1024  # of the input, kept in the second-level cache while the panels go by
_FEW_ROWS = 128


def is_native(dtype: torch.dtype) -> bool:
    return dtype == torch.bfloat16 and cpu_has("avx512_bf16")


def can_pack(weight: Tensor) -> bool:
    return is_native(weight.dtype) and weight.shape[0] % PANEL == 0 and weight.shape[1] % 2 == 0


def pack(weight: Tensor, into: Tensor) -> Tensor:
    """(outputs, inputs) becomes (panels, pairs of inputs, the panel's outputs, 2)."""
    pairs = weight.contiguous().view(torch.int32).unflatten(0, (-1, PANEL)).transpose(1, 2)
    into.view(torch.int32).view(pairs.shape).copy_(pairs)
    return into.view(*pairs.shape, 2)


def matmul(x: Tensor, packed: Tensor, bias: Tensor | None) -> Tensor:
    panels, depth = packed.shape[0], 2 * packed.shape[1]
    if x.shape[-1] != depth or x.dtype != packed.dtype:
        raise ValueError(f"expected {depth} {packed.dtype} inputs, not {x.shape[-1]} {x.dtype}")
    out = x.new_empty(*x.shape[:-1], panels * PANEL)
    if rows := x.numel() // depth:
        # Few rows wait for memory, so they take each weight once. Many take the squarer tile.
        tile_panels = 2 if rows > _FEW_ROWS and panels % 2 == 0 else 1
        tiles = -(-rows // (ACCUMULATORS // 2 // tile_panels))
        _matmul(
            x.contiguous(),
            packed,
            out if bias is None else bias,
            out,
            rows,
            panels,
            depth=depth,
            tile_rows=-(-rows // tiles),
            tile_panels=tile_panels,
            biased=bias is not None,
        )
    return out


def multiply_tile(
    rows: Sequence[Pointer],
    columns: Sequence[Pointer],
    pairs: Int | int,
    each_step: Callable[[Int], None] = lambda pair: None,
) -> list[list[Vector]]:
    """The products of bfloat16 rows with half-panels, both given as pointers to pairs."""
    sums = [[Variable(Vector.of(0)) for _ in columns] for _ in rows]
    for pair in loop(0, pairs):
        each_step(pair)
        weights = [(column + pair * PANEL).load() for column in columns]
        for row, row_sums in zip(rows, sums, strict=True):
            inputs = (row + pair).splat()
            for total, weight in zip(row_sums, weights, strict=True):
                total.value = total.value.plus_pair_products(weight, inputs)
    return [[total.value for total in row_sums] for row_sums in sums]


def half_panels(first: Pointer, panels: int, pairs: Int | int) -> list[Pointer]:
    starts = [first + Int.of(pairs) * (panel * PANEL) for panel in range(panels)]
    return [start + half for start in starts for half in (0, LANES)]


@Kernel
def _matmul(
    team: Team,
    x: Pointer,
    packed: Pointer,
    bias: Pointer,
    out: Pointer,
    rows: Int,
    panels: Int,
    *,
    depth: int,
    tile_rows: int,
    tile_panels: int,
    biased: bool,
) -> None:
    pairs, strips = depth // 2, panels // tile_panels
    strip_size = pairs * PANEL * tile_panels
    tiles = rows.ceil_div(tile_rows)
    blocks = tiles.ceil_div(max(8, _BLOCK_BYTES // (2 * depth * tile_rows)))
    # With few rows a thread keeps to one stretch of the weights, so that it can fetch ahead.
    for task in (team.share if tile_panels == 1 else team.claim)(blocks * strips):
        block, strip = task // strips, task % strips
        weights = packed.as_pairs() + strip * strip_size
        first, last = block * tiles // blocks, (block + 1) * tiles // blocks
        pace = Int.of(PANEL * tile_panels).ceil_div(last - first)
        for tile in loop(first, last):
            # The last tile overlaps the one before it instead of running past the end.
            top = (tile * tile_rows).at_most(rows - tile_rows)
            inputs = [x.as_pairs() + top * pairs + row * pairs for row in range(tile_rows)]
            ahead = weights + strip_size + (tile - first) * pace * pairs
            products = multiply_tile(
                inputs,
                half_panels(weights, tile_panels, pairs),
                pairs,
                _fetcher(ahead, pace, tile_panels == 1),
            )
            for row, vectors in enumerate(products):
                for place, vector in enumerate(vectors):
                    column = strip * (PANEL * tile_panels) + place * LANES
                    total = vector + (bias + column).load() if biased else vector
                    (out + (top + row) * panels * PANEL + column).store(total)


def _fetcher(ahead: Pointer, pace: Int, two_lines: bool) -> Callable[[Int], None]:
    """Spread the loading of the next strip of weights over the work on this one."""

    def fetch(pair: Int) -> None:
        (ahead + pair * pace).prefetch()
        if two_lines:
            (ahead + pair * pace + LANES).prefetch()

    return fetch
