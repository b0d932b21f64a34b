"""Records a decode step and replays it without the model's Python: a CUDA graph for the CPU.

Every tensor of the step gets a fixed address, so views cost nothing to replay, and consecutive
kernels become one native program.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from tts_graph.backends.local.cpu import elementwise
from tts_graph.backends.local.cpu.jit import Launch, Program, on_launch

aten = torch.ops.aten
_FORMULAS = {
    aten.add.Tensor: "add",
    aten.mul.Tensor: "mul",
    aten.neg.default: "neg",
    aten.silu.default: "silu",
}
_ALLOCATIONS = (aten.empty.memory_format, aten.empty_like.default, aten.new_empty.default)


def record(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    tape = _Tape()
    token = on_launch.set(tape.add_launch)
    try:
        with tape:
            result = step()
    finally:
        on_launch.reset(token)
    actions: list[Callable[[], object]] = []
    for is_torch, run in groupby(tape.actions, callable):
        stretch = list(run)
        actions += stretch if is_torch else [Program(stretch)]
    return partial(_replay, actions, result, tape.memory)


def _replay(actions: Sequence[Callable[[], object]], result: Tensor, memory: object) -> Tensor:
    for action in actions:
        action()
    return result


class _Memory:
    """Buffers that outlive the tensors put in them, and are reused when those have died."""

    def __init__(self) -> None:
        self._buffers: dict[int, Tensor] = {}
        self._free: defaultdict[int, list[Tensor]] = defaultdict(list)

    def like(self, model: Tensor) -> Tensor:
        size = model.untyped_storage().nbytes()
        free = self._free[size]
        buffer = free.pop() if free else torch.empty(size, dtype=torch.uint8)
        self._buffers[buffer.data_ptr()] = buffer
        lease = buffer.numpy()[:]
        weakref.finalize(lease, free.append, buffer).atexit = False
        return _view(torch.from_numpy(lease), model)

    def lasting(self, tensor: Tensor) -> Tensor:
        """The same memory, kept alive for replay but not kept from reuse."""
        return _view(self.keep(tensor), tensor)

    def keep(self, tensor: Tensor) -> Tensor:
        return self._buffers.setdefault(tensor.untyped_storage().data_ptr(), tensor)


def _view(memory: Tensor, model: Tensor) -> Tensor:
    layout = model.storage_offset(), model.shape, model.stride()
    return torch.empty(0, dtype=model.dtype).set_(memory.untyped_storage(), *layout)


class _Tape(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.actions: list[Any] = []
        self.memory = _Memory()

    def add_launch(self, launch: Launch, tensors: Sequence[Tensor]) -> None:
        self.actions.append(launch)
        for tensor in tensors:
            self.memory.keep(tensor)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = op(*args, **kwargs)
        inputs = [x for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor)]
        if op._schema.is_mutable:
            self.actions.append(self._bound(op, args, kwargs))
        elif not _is_view(result, inputs):
            if not isinstance(result, Tensor):
                raise RuntimeError(f"a step that calls {op} cannot be recorded")
            return self._compute(op, args, kwargs, result)
        return result

    def _compute(self, op: Any, args: Any, kwargs: Any, result: Tensor) -> Tensor:
        out = self.memory.like(result)
        if op in _FORMULAS and not kwargs and elementwise.can_apply(out, *args):
            elementwise.apply(_FORMULAS[op], out, *args)
        elif op is aten.cat.default and (parts := _cat_parts(out, *args)):
            for part in parts:
                elementwise.apply("copy", *part)
        elif op not in _ALLOCATIONS:
            compute, target = self._bound(op, args, kwargs), self.memory.lasting(out)
            self.actions.append(lambda: target.copy_(compute()))
            out.copy_(result)
        return out

    def _bound(self, op: Any, args: Any, kwargs: Any) -> Callable[[], Any]:
        args, kwargs = tree_map_only(Tensor, self.memory.lasting, (args, kwargs))
        return partial(op, *args, **kwargs)


def _is_view(result: Any, inputs: Sequence[Tensor]) -> bool:
    storages = {x.untyped_storage().data_ptr() for x in inputs}
    return all(
        isinstance(x, Tensor) and x.untyped_storage().data_ptr() in storages
        for x in tree_leaves(result)
    )


def _cat_parts(out: Tensor, sources: Sequence[Tensor], dim: int = 0) -> list[tuple[Tensor, Tensor]]:
    """Where each source goes, if the kernel can copy them all."""
    parts = list(zip(out.split([x.shape[dim] for x in sources], dim), sources, strict=True))
    return parts if all(elementwise.can_apply(*part) for part in parts) else []
