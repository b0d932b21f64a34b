"""When glibc gives freed memory back to the system."""

import ctypes

_TOP_PAD, _MMAP_THRESHOLD = -2, -3  # the numbers of these settings in malloc.h


def keep_freed_memory() -> None:
    """By default each layer's freed tensors go back, and the next layer faults them in again."""
    ctypes.CDLL(None).mallopt(_TOP_PAD, 64 * 2**20)
    ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 * 2**20)


def release_freed_memory() -> None:
    ctypes.CDLL(None).malloc_trim(0)
