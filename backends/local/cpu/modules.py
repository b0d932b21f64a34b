"""Swaps a stock model's linear layers, norms and vision attention for the CPU kernels."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tts_graph.backends.local.cpu import elementwise, matmul, prefill
from tts_graph.backends.local.cpu.vectors import LANES
from tts_graph.backends.local.devices import cpu_has

_MOST_ROWS_WITH_AMX = 32


class PackedLinear(nn.Module):
    def __init__(self, stock: nn.Linear, memory: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(matmul.pack(stock.weight, memory), requires_grad=False)
        self.bias = stock.bias
        # AMX multiplies many rows faster than the kernel does, which is worth a second copy.
        self.for_many_rows = stock if cpu_has("amx_bf16") else None

    def forward(self, x: Tensor) -> Tensor:
        if self.for_many_rows and x.numel() > _MOST_ROWS_WITH_AMX * x.shape[-1]:
            return self.for_many_rows.forward(x)
        return matmul.matmul(x, self.weight, self.bias)


class RMSNorm(nn.Module):
    def __init__(self, weight: Tensor, epsilon: float) -> None:
        super().__init__()
        self.weight = weight
        self.epsilon = epsilon

    def forward(self, x: Tensor) -> Tensor:
        return elementwise.rms_norm(x, self.weight, self.epsilon)


class TanhGELU(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        out = torch.empty_like(x)
        if not elementwise.can_apply(out, x):
            return nn.functional.gelu(x, approximate="tanh")
        elementwise.apply("gelu_tanh", out, x)
        return out


def accelerate(model: Any) -> None:
    _pack_linear_layers(model)
    for name, module in list(model.named_modules()):
        if type(module).__name__ == "GELUTanh":
            model.set_submodule(name, TanhGELU())
        elif isinstance(module, nn.Conv2d):
            # Or a tower's patches come out transposed, and every layer has to copy them.
            module.weight.data = module.weight.contiguous(memory_format=torch.channels_last)
        elif norm := _as_rms_norm(module):
            model.set_submodule(name, norm)
    vision = getattr(model.config, "vision_config", None)
    if vision and vision._attn_implementation == "sdpa" and matmul.is_native(model.dtype):
        model.set_attn_implementation({"vision_config": prefill.VISION_ATTENTION})


def _pack_linear_layers(model: Any) -> None:
    sizes = {
        name: module.weight.numel()
        for name, module in model.named_modules()
        if type(module) is nn.Linear and matmul.can_pack(module.weight)
    }
    # One block from NumPy, which asks for huge pages: a decode step streams through all of it.
    block = torch.from_numpy(np.empty(sum(sizes.values()) + 32, np.int16)).view(torch.bfloat16)
    start = -block.data_ptr() % 64 // 2
    for name, size in sizes.items():
        model.set_submodule(
            name, PackedLinear(model.get_submodule(name), block[start : start + size])
        )
        start += size
    if sizes:
        # While any weight still points into the checkpoint's file, all of it stays mapped.
        for name, parameter in model.named_parameters():
            if name.removesuffix(".weight") not in sizes:
                parameter.data = parameter.data.clone()


def _as_rms_norm(module: Any) -> RMSNorm | None:
    """Families differ in what they call RMSNorm, so the kernel must agree on a trial input."""
    epsilon = getattr(module, "variance_epsilon", None)
    if not type(module).__name__.endswith("RMSNorm") or not epsilon or len(module.weight) % LANES:
        return None
    norm = RMSNorm(module.weight, epsilon)
    trial = torch.linspace(-1, 2, len(module.weight)).to(module.weight.dtype)[None]
    return norm if torch.allclose(norm(trial), module(trial), rtol=0.02) else None
