"""Compiles kernels on first use, and runs them on torch's own OpenMP threads."""

import ctypes
import platform
import threading
from array import array
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from llvmlite import binding, ir
from torch import Tensor

from tts_graph.backends.local.cpu.vectors import (
    I32,
    I64,
    POINTER,
    Int,
    Pointer,
    builder,
    call,
    loop,
)

_KERNEL_TYPE = ir.FunctionType(ir.VoidType(), [POINTER, POINTER, I64, I64])
_SPINS_BEFORE_YIELDING = 200

_compiling = threading.Lock()
_machine_code: list[object] = []  # freeing an execution engine would unmap its functions

Launch = Sequence[int]  # a kernel's address, then its arguments

# Set while a step is being recorded. It is told of each launch, and of the tensors involved.
on_launch: ContextVar[Callable[[Launch, Sequence[Tensor]], None] | None] = ContextVar(
    "on_launch", default=None
)


@dataclass(frozen=True)
class Team:
    """The threads that run a kernel together, as one of them sees it."""

    claimed: Pointer  # how many tasks the threads have taken
    index: Int
    size: Int

    def share(self, tasks: Int | int) -> Iterator[Int]:
        """This thread's stretch of equal tasks."""
        return loop(self.index * tasks // self.size, (self.index + 1) * tasks // self.size)

    def claim(self, tasks: Int | int) -> Iterator[Int]:
        """Whichever task is next, for when tasks or cores are not equally fast."""

        def next_task(_: Int) -> Int:
            taken = builder.get().atomic_rmw("add", self.claimed.ir, I64(1), "monotonic")
            return Int(taken) + self.size

        return loop(self.index, tasks, next_task)


class Kernel:
    """Decorates a function of a Team, tensors and integers, and keywords.

    It is compiled once for each combination of the tensors' dtypes and the keywords' values.
    """

    def __init__(self, write: Callable[..., None]) -> None:
        self._write = write
        self._addresses: dict[Hashable, int] = {}

    def __call__(self, *arguments: Tensor | int, **constants: Hashable) -> None:
        dtypes = tuple(a.dtype if isinstance(a, Tensor) else None for a in arguments)
        variant = (dtypes, *constants.items())
        if variant not in self._addresses:
            self._addresses[variant] = _compile(
                _KERNEL_TYPE, lambda *parameters: self._emit(*parameters, dtypes, constants)
            )
        values = (a.data_ptr() if isinstance(a, Tensor) else a for a in arguments)
        launch = (self._addresses[variant], *values)
        if listener := on_launch.get():
            listener(launch, [a for a in arguments if isinstance(a, Tensor)])
        Program([launch])()

    def _emit(self, *parameters: Any) -> None:
        block, claimed, index, size, dtypes, constants = parameters
        values = [(Pointer(block, torch.int64) + place).item() for place in range(len(dtypes))]
        arguments = [
            Pointer(builder.get().inttoptr(value.ir, POINTER), dtype) if dtype else value
            for value, dtype in zip(values, dtypes, strict=True)
        ]
        team = Team(Pointer(claimed, torch.int64), Int(index), Int(size))
        self._write(team, *arguments, **constants)


class Program:
    """Launches that run one after another in one parallel region, without the GIL."""

    # Places in words. The counters of arrivals and of a launch's claims are away from the rest.
    _ARRIVALS, _FIRST, _CLAIMS, _WIDTH = 8, 16, 24, 32

    def __init__(self, launches: Sequence[Launch]) -> None:
        self._words = array("q", [len(launches), *[0] * (self._FIRST - 1)])
        for launch in launches:
            self._words.extend([*launch, *[0] * (self._WIDTH - len(launch))])

    def __call__(self) -> None:
        self._words[self._ARRIVALS] = 0
        start = self._words.buffer_info()[0]
        _openmp().GOMP_parallel(_interpreter(), start, torch.get_num_threads(), 0)

    @classmethod
    def emit_interpreter(cls, words: Any) -> None:
        emit, program = builder.get(), Pointer(words, torch.int64)
        index = emit.sext(call("omp_get_thread_num", I32), I64)
        size = emit.sext(call("omp_get_num_threads", I32), I64)
        for number in loop(0, program.item()):
            launch = program + cls._FIRST + number * cls._WIDTH
            kernel = emit.inttoptr(launch.item().ir, _KERNEL_TYPE.as_pointer())
            claims = launch + cls._CLAIMS
            emit.call(kernel, [(launch + 1).ir, claims.ir, index, size])
            _emit_barrier(program + cls._ARRIVALS, (number + 1) * Int(size))
            with emit.if_then(emit.icmp_signed("==", index, I64(0))):
                emit.store(I64(0), claims.ir)


def _emit_barrier(arrivals: Pointer, expected: Int) -> None:
    """OpenMP's barrier goes to sleep when the process has a second team, which costs 50 us."""
    emit = builder.get()
    emit.atomic_rmw("add", arrivals.ir, I64(1), "acq_rel")
    wait, passed = emit.append_basic_block(), emit.append_basic_block()
    emit.branch(wait)
    emit.position_at_end(wait)
    for _ in loop(0, _SPINS_BEFORE_YIELDING):
        arrived = emit.load_atomic(arrivals.ir, "acquire", 8, typ=I64)
        with emit.if_then(emit.icmp_signed(">=", arrived, expected.ir)):
            emit.branch(passed)
    call("sched_yield", I32)
    emit.branch(wait)
    emit.position_at_end(passed)


def is_available() -> bool:
    """Whether torch was built with GNU's OpenMP interface, and the C library is GNU's."""
    try:
        _openmp()
    except (OSError, AttributeError):
        return False
    return platform.libc_ver()[0] == "glibc"


@cache
def _openmp() -> ctypes.CDLL:
    library = ctypes.CDLL(torch._C.__file__)
    library.GOMP_parallel.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_uint] * 2
    for name in ("omp_get_thread_num", "omp_get_num_threads", "sched_yield"):
        binding.add_symbol(name, ctypes.cast(getattr(library, name), ctypes.c_void_p).value)
    return library


@cache
def _interpreter() -> int:
    return _compile(ir.FunctionType(ir.VoidType(), [POINTER]), Program.emit_interpreter)


def _compile(signature: Any, emit_body: Callable[..., None]) -> int:
    function = ir.Function(ir.Module(), signature, "kernel")
    token = builder.set(ir.IRBuilder(function.append_basic_block()))
    try:
        emit_body(*function.args)
        builder.get().ret_void()
    finally:
        builder.reset(token)
    with _compiling:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_default_triple().create_target_machine(
            cpu=binding.get_host_cpu_name(), features=binding.get_host_cpu_features().flatten()
        )
        module = binding.parse_assembly(str(function.module))
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        options = binding.create_pipeline_tuning_options(speed_level=1)
        options.loop_unrolling = options.loop_vectorization = False
        passes = binding.create_pass_builder(machine, options)
        passes.getModulePassManager().run(module, passes)
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        _machine_code.append(engine)
        return int(engine.get_function_address("kernel"))
