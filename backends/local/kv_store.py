"""The tensors that hold every token's keys and values."""

import math
import mmap
from collections import Counter

import torch
from torch import Tensor

from tts_graph.backends.local.devices import spare_bytes

# Growing ends the recorded decode steps, so most jobs should never need to.
_FIRST_BYTES = 2**30


class StoreFullError(MemoryError):
    """Something else has taken the memory that the store was to grow into."""


class KVStore:
    """One tensor a layer, of shape (2, key heads, slots, head size), on that layer's device.

    It grows with the work, so that several models can share a device.
    """

    def __init__(self) -> None:
        self.size = 1
        self._layers: dict[int, Tensor] = {}

    def layer(self, index: int, key: Tensor) -> Tensor:
        """A layer's tensor. The first key that it sees gives its shape, dtype and device."""
        if index not in self._layers:
            self._layers[index] = key.new_zeros(2, key.shape[1], self.size, key.shape[3])
        return self._layers[index]

    def capacity(self, budget: int | None) -> int:
        """How many tokens fit in `budget` bytes, or else in what each device can spare."""
        token_bytes = self._token_bytes()
        if budget is not None:
            return budget // token_bytes.total()
        return min(spare_bytes(device) // size for device, size in token_bytes.items())

    def grow(self, needed: int, most: int) -> None:
        first_size = _FIRST_BYTES // self._token_bytes().total()
        size = max(needed, min(most, max(first_size, 2 * self.size)))
        while self.size < needed:
            try:
                self._resize(size)
                self.size = size
            except (torch.OutOfMemoryError, OSError) as error:
                self._resize(self.size)
                if size == needed:
                    raise StoreFullError(f"no memory for a cache of {size:,} tokens") from error
                size = (size + needed) // 2

    def _token_bytes(self) -> Counter[torch.device]:
        token_bytes: Counter[torch.device] = Counter()
        for layer in self._layers.values():
            token_bytes[layer.device] += layer[:, :, 0].numel() * layer.element_size()
        return token_bytes

    def _resize(self, size: int) -> None:
        for index, old in self._layers.items():
            if old.shape[2] != size:
                kept = min(size, old.shape[2])
                self._layers[index] = _zeros(old, (2, old.shape[1], size, old.shape[3]))
                self._layers[index][:, :, :kept] = old[:, :, :kept]


def _zeros(like: Tensor, shape: tuple[int, ...]) -> Tensor:
    if like.device.type != "cpu":
        return like.new_zeros(shape)
    # Straight from the system, so that slots cost nothing until used and outgrown stores go back.
    pages = mmap.mmap(-1, math.prod(shape) * like.element_size(), access=mmap.ACCESS_COPY)
    return torch.frombuffer(pages, dtype=like.dtype).view(shape)


def store(layer: Tensor, slots: Tensor, key: Tensor, value: Tensor) -> None:
    """Write a packed batch's keys and values, each of shape (1, key heads, tokens, head size)."""
    layer.index_copy_(2, slots.to(layer.device), torch.cat([key, value]))
