"""The small operations between matrix products, rounded exactly where torch rounds them."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from tts_graph.backends.local.cpu.jit import Kernel, Team
from tts_graph.backends.local.cpu.vectors import LANES, Int, Pointer, Variable, Vector, loop


def _times_sigmoid(x: Vector, of: Vector) -> Vector:
    return x / ((of * -1).at_most(80.0).exp() + 1)


def _gelu_tanh(x: Vector, _: Vector) -> Vector:
    return _times_sigmoid(x, x.plus_product(x * x * x, 0.044715) * math.sqrt(8 / math.pi))


_FORMULAS: dict[str, Callable[[Vector, Vector], Vector]] = {
    "add": lambda a, b: a + b,
    "copy": lambda a, _: a,
    "gelu_tanh": _gelu_tanh,
    "mul": lambda a, b: a * b,
    "neg": lambda a, _: a * -1,
    "silu": lambda a, _: _times_sigmoid(a, a),
}


def can_apply(out: Tensor, *inputs: object) -> bool:
    """Whether these are alike, and are at most two dimensions of whole vectors."""
    return (
        out.dtype in (torch.float32, torch.bfloat16)
        and sum(size > 1 for size in out.shape[:-1]) <= 2
        and all(
            isinstance(x, Tensor)
            and x.dtype == out.dtype
            and x.ndim > 0
            and x.shape[-1] == out.shape[-1]
            and x.stride(-1) == 1
            for x in (out, *inputs)
        )
        and out.shape[-1] % LANES == 0
    )


def apply(formula: str, out: Tensor, *inputs: Tensor) -> None:
    tensors = [x.expand_as(out) for x in (out, inputs[0], inputs[-1])]
    # Outermost in memory first, so that a thread meets the same rows from one kernel to the next.
    axes = sorted(
        (a for a in range(out.ndim - 1) if out.shape[a] > 1), key=out.stride, reverse=True
    )
    sizes = [*(out.shape[axis] for axis in axes), 1, 1][:2]
    steps = [step for x in tensors for step in [*map(x.stride, axes), 0, 0][:2]]
    _apply(*tensors, *sizes, out.shape[-1], *steps, formula=formula)


@Kernel
def _apply(
    team: Team,
    out: Pointer,
    a: Pointer,
    b: Pointer,
    outer: Int,
    inner: Int,
    width: Int,
    *steps: Int,
    formula: str,
) -> None:
    for row in team.share(outer * inner):
        target, left, right = (
            start + row // inner * steps[2 * i] + row % inner * steps[2 * i + 1]
            for i, start in enumerate((out, a, b))
        )
        for lane in loop(0, width, LANES):
            (target + lane).store(_FORMULAS[formula]((left + lane).load(), (right + lane).load()))


def rms_norm(x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    x = x.contiguous()
    out = torch.empty_like(x)
    _rms_norm(x, weight, out, x.numel() // len(weight), width=len(weight), epsilon=epsilon)
    return out


@Kernel
def _rms_norm(
    team: Team, x: Pointer, weight: Pointer, out: Pointer, rows: Int, *, width: int, epsilon: float
) -> None:
    for row in team.share(rows):
        squares = Variable(Vector.of(0))
        for lane in loop(row * width, (row + 1) * width, LANES):
            squares.value = squares.value.plus_product((x + lane).load(), (x + lane).load())
        factor = Vector.of(1) / (squares.value.sum() / width + epsilon).sqrt()
        for lane in loop(0, width, LANES):
            normed = ((x + row * width + lane).load() * factor).rounded(x.dtype)
            (out + row * width + lane).store(normed * (weight + lane).load())
