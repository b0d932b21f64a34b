"""Which device and precision to use, and how much memory a device can spare."""

import sys
from collections.abc import Mapping
from pathlib import Path

import psutil
import torch

from tts_graph.backends.base import BackendError

DeviceMap = str | Mapping[str, int | str]

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_SPREADS = ("auto", "balanced", "balanced_low_0", "sequential")


def choose_device(wanted: DeviceMap | None) -> DeviceMap:
    if wanted is None:
        return _best_kind()
    if isinstance(wanted, str) and wanted not in _SPREADS:
        try:
            torch.zeros(1, device=wanted).item()
        except (RuntimeError, AssertionError, ImportError) as error:
            reason = str(error).splitlines()[0]
            raise BackendError(f"cannot use the device {wanted!r}: {reason}") from None
    return wanted


def device_kind(device: DeviceMap) -> str:
    spread = not isinstance(device, str) or device in _SPREADS
    return _best_kind() if spread else torch.device(str(device)).type


def choose_dtype(wanted: str | None, kind: str) -> torch.dtype:
    """By default bfloat16 where the hardware has it, since elsewhere it is the slowest."""
    if wanted not in (None, "auto"):
        name = str(wanted).removeprefix("torch.")
        if name not in _DTYPES:
            raise BackendError(f"the dtype must be one of {', '.join(_DTYPES)}, not {wanted!r}")
        return _DTYPES[name]
    if kind == "cpu":
        return torch.bfloat16 if cpu_has("avx512_bf16") or cpu_has("amx_bf16") else torch.float32
    if kind == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.float16
    return torch.bfloat16


def cpu_has(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))


def spare_bytes(device: torch.device) -> int:
    """What the cache may take. The rest is left for activations and for other programs."""
    if device.type == "cuda":
        return int(torch.cuda.mem_get_info(device)[0] * 0.75)
    if device.type == "mps":
        return (torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()) // 2
    return min(int(psutil.virtual_memory().available), _container_room()) // 2


def _container_room() -> int:
    """psutil sees the whole machine, but a container is killed at its own limit."""
    limit = Path("/sys/fs/cgroup/memory.max")
    if limit.exists() and (text := limit.read_text().strip()).isdecimal():
        return max(0, int(text) - int(psutil.Process().memory_info().rss))
    return sys.maxsize


def _best_kind() -> str:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    return accelerator.type if accelerator else "cpu"
