"""The values that kernels are written with. Using them emits LLVM instructions.

Python's own loops and lists run while a kernel compiles, which is how it unrolls and keeps
accumulators in registers. `loop` and `Variable` are the ones that exist when it runs.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import torch
from llvmlite import ir

LANES = 16

builder: ContextVar[Any] = ContextVar("builder")

I64, I32, POINTER = ir.IntType(64), ir.IntType(32), ir.PointerType()
_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(I32, LANES)
_ELEMENTS = {
    torch.float32: ir.FloatType(),
    torch.bfloat16: ir.IntType(16),
    torch.int32: I32,
    torch.int64: I64,
}


class _BFloat(ir.Type):  # type: ignore[misc]
    def _to_string(self) -> str:
        return "bfloat"


_PAIRS = ir.VectorType(_BFloat(), 2 * LANES)


def call(name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    module = builder.get().module
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = module.globals.get(name) or ir.Function(module, signature, name)
    return builder.get().call(function, arguments, **options)


@dataclass(frozen=True, eq=False)
class Int:
    ir: Any

    @staticmethod
    def of(value: "Int | int") -> "Int":
        return value if isinstance(value, Int) else Int(I64(value))

    def __add__(self, other: "Int | int") -> "Int":
        return Int(builder.get().add(self.ir, Int.of(other).ir))

    def __sub__(self, other: "Int | int") -> "Int":
        return Int(builder.get().sub(self.ir, Int.of(other).ir))

    def __mul__(self, other: "Int | int") -> "Int":
        return Int(builder.get().mul(self.ir, Int.of(other).ir))

    def __floordiv__(self, other: "Int | int") -> "Int":
        return Int(builder.get().udiv(self.ir, Int.of(other).ir))

    def __mod__(self, other: "Int | int") -> "Int":
        return Int(builder.get().urem(self.ir, Int.of(other).ir))

    def at_most(self, other: "Int | int") -> "Int":
        return Int(call("llvm.smin.i64", I64, self.ir, Int.of(other).ir))

    def at_least(self, other: "Int | int") -> "Int":
        return Int(call("llvm.smax.i64", I64, self.ir, Int.of(other).ir))

    def ceil_div(self, other: "Int | int") -> "Int":
        return (self + other - 1) // other


@dataclass(frozen=True, eq=False)
class Vector:
    """Sixteen float32 lanes. LLVM splits them where the processor's registers are narrower."""

    ir: Any

    @staticmethod
    def of(value: "Vector | float") -> "Vector":
        return value if isinstance(value, Vector) else Vector(_FLOATS([float(value)] * LANES))

    def __add__(self, other: "Vector | float") -> "Vector":
        return Vector(builder.get().fadd(self.ir, Vector.of(other).ir))

    def __sub__(self, other: "Vector | float") -> "Vector":
        return Vector(builder.get().fsub(self.ir, Vector.of(other).ir))

    def __mul__(self, other: "Vector | float") -> "Vector":
        return Vector(builder.get().fmul(self.ir, Vector.of(other).ir))

    def __truediv__(self, other: "Vector | float") -> "Vector":
        return Vector(builder.get().fdiv(self.ir, Vector.of(other).ir))

    def plus_product(self, a: "Vector", b: "Vector | float") -> "Vector":
        return Vector(call("llvm.fmuladd.v16f32", _FLOATS, a.ir, Vector.of(b).ir, self.ir))

    def plus_pair_products(self, a: "Vector", b: "Vector") -> "Vector":
        """AVX-512 BF16's dot product. Each lane of `a` and `b` holds two bfloat16 numbers."""
        pairs = [builder.get().bitcast(vector.ir, _PAIRS) for vector in (a, b)]
        return Vector(call("llvm.x86.avx512bf16.dpbf16ps.512", _FLOATS, self.ir, *pairs))

    def at_least(self, other: "Vector | float") -> "Vector":
        return self._replace_where("<", Vector.of(other))

    def at_most(self, other: "Vector | float") -> "Vector":
        return self._replace_where(">", Vector.of(other))

    def _replace_where(self, comparison: str, other: "Vector") -> "Vector":
        emit = builder.get()
        return Vector(
            emit.select(emit.fcmp_ordered(comparison, self.ir, other.ir), other.ir, self.ir)
        )

    def first(self, count: Int, rest: float) -> "Vector":
        """The first `count` lanes, and `rest` in the others."""
        emit = builder.get()
        kept = emit.icmp_signed("<", _WORDS(list(range(LANES))), _splat(emit.trunc(count.ir, I32)))
        return Vector(emit.select(kept, self.ir, Vector.of(rest).ir))

    def shuffle(self, other: "Vector", lanes: Sequence[int]) -> "Vector":
        return Vector(builder.get().shuffle_vector(self.ir, other.ir, _WORDS(list(lanes))))

    def sum(self) -> "Vector":
        """The sum of the lanes, in every lane."""
        total = self
        for distance in (8, 4, 2, 1):
            total += total.shuffle(total, [lane ^ distance for lane in range(LANES)])
        return total

    def max(self) -> "Vector":
        peak = self
        for distance in (8, 4, 2, 1):
            peak = peak.at_least(peak.shuffle(peak, [lane ^ distance for lane in range(LANES)]))
        return peak

    def sqrt(self) -> "Vector":
        return Vector(call("llvm.sqrt.v16f32", _FLOATS, self.ir))

    def exp(self, terms: int = 7) -> "Vector":
        """2^n * e^r, by Taylor's series in the small r. Seven terms are exact in float32."""
        emit, x = builder.get(), self.at_least(-80.0)
        # Adding 1.5 * 2^23 rounds to a whole number, which is then in the low bits.
        shifted = Vector.of(1.5 * 2**23).plus_product(x, math.log2(math.e))
        remainder = x.plus_product(shifted - 1.5 * 2**23, -math.log(2))
        series = Vector.of(1 / math.factorial(terms - 1))
        for power in reversed(range(terms - 1)):
            series = Vector.of(1 / math.factorial(power)).plus_product(series, remainder)
        exponent = emit.shl(emit.add(shifted.bits(), _words(127)), _words(23))
        return series * Vector(emit.bitcast(exponent, _FLOATS))

    def rounded(self, dtype: torch.dtype) -> "Vector":
        """The nearest numbers of that dtype, ties to even."""
        if dtype == torch.float32:
            return self
        emit, bits = builder.get(), self.bits()
        odd = emit.and_(emit.lshr(bits, _words(16)), _words(1))
        nudged = emit.add(emit.add(bits, odd), _words(0x7FFF))
        return Vector(emit.bitcast(emit.and_(nudged, _words(-0x10000)), _FLOATS))

    def paired_with(self, other: "Vector") -> "Vector":
        """Two vectors of bfloat16 values, as one vector of pairs."""
        emit = builder.get()
        return Vector(
            emit.bitcast(emit.or_(emit.lshr(self.bits(), _words(16)), other.bits()), _FLOATS)
        )

    def interleaved_with(self, other: "Vector") -> list["Vector"]:
        """Pair each of 32 bfloat16 numbers with its match in `other`.

        The first result has numbers 0-3, 8-11 and so on, since that order takes one instruction.
        """
        emit, halves = builder.get(), ir.VectorType(ir.IntType(16), 2 * LANES)
        sources = [emit.bitcast(vector.ir, halves) for vector in (self, other)]
        low = [n + side for n in range(2 * LANES) if n % 8 < 4 for side in (0, 2 * LANES)]
        orders = (ir.VectorType(I32, 2 * LANES)([n + start for n in low]) for start in (0, 4))
        return [Vector(emit.bitcast(emit.shuffle_vector(*sources, o), _FLOATS)) for o in orders]

    def bits(self) -> Any:
        return builder.get().bitcast(self.ir, _WORDS)


@dataclass(frozen=True, eq=False)
class Pointer:
    ir: Any
    dtype: torch.dtype

    def __add__(self, offset: Int | int) -> "Pointer":
        element = _ELEMENTS[self.dtype]
        return Pointer(
            builder.get().gep(self.ir, [Int.of(offset).ir], source_etype=element), self.dtype
        )

    def as_pairs(self) -> "Pointer":
        """bfloat16 memory, read two numbers to a lane."""
        return Pointer(self.ir, torch.float32)

    def item(self) -> Int:
        emit = builder.get()
        return Int(emit.sext(emit.load(self.ir, typ=_ELEMENTS[self.dtype]), I64))

    def splat(self) -> Vector:
        """One float32, in every lane."""
        return Vector(_splat(builder.get().load(self.ir, typ=ir.FloatType(), align=2)))

    def load(self) -> Vector:
        emit = builder.get()
        lanes = emit.load(self.ir, typ=ir.VectorType(_ELEMENTS[self.dtype], LANES), align=2)
        if self.dtype == torch.bfloat16:
            lanes = emit.bitcast(emit.shl(emit.zext(lanes, _WORDS), _words(16)), _FLOATS)
        return Vector(lanes)

    def store(self, vector: Vector) -> None:
        emit, lanes = builder.get(), vector.ir
        if self.dtype == torch.bfloat16:
            high = emit.lshr(vector.rounded(self.dtype).bits(), _words(16))
            lanes = emit.trunc(high, ir.VectorType(ir.IntType(16), LANES))
        emit.store(lanes, self.ir, align=2)

    def prefetch(self) -> None:
        call("llvm.prefetch.p0", ir.VoidType(), self.ir, I32(0), I32(2), I32(1))


Value = TypeVar("Value", Int, Vector)


class Variable(Generic[Value]):
    """A value that changes from one round of a `loop` to the next."""

    def __init__(self, initial: Value) -> None:
        self._kind: type[Value] = type(initial)
        self._type = initial.ir.type
        self._place = _allocate(self._type, 1)
        self.value = initial

    @property
    def value(self) -> Value:
        return self._kind(builder.get().load(self._place, typ=self._type))

    @value.setter
    def value(self, new: Value) -> None:
        builder.get().store(new.ir, self._place)


def scratch(count: int) -> Pointer:
    """Room for a few float32 numbers on the thread's stack."""
    return Pointer(_allocate(ir.FloatType(), count), torch.float32)


def loop(start: Int | int, stop: Int | int, step: int | Callable[[Int], Int] = 1) -> Iterator[Int]:
    """Like `range`. A function as the step gives the next index."""
    emit = builder.get()
    index = Variable(Int.of(start))
    test, body, end = (emit.append_basic_block() for _ in range(3))
    emit.branch(test)
    emit.position_at_end(test)
    emit.cbranch(emit.icmp_signed("<", index.value.ir, Int.of(stop).ir), body, end)
    emit.position_at_end(body)
    yield index.value
    index.value = step(index.value) if callable(step) else index.value + step
    emit.branch(test)
    emit.position_at_end(end)


def _allocate(kind: Any, count: int) -> Any:
    emit = builder.get()
    with emit.goto_entry_block():
        place = emit.alloca(kind, count if count > 1 else None)
    place.type, place.align = POINTER, 64
    return place


def _words(value: int) -> Any:
    return _WORDS([value] * LANES)


def _splat(scalar: Any) -> Any:
    emit = builder.get()
    empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    return emit.shuffle_vector(emit.insert_element(empty, scalar, I32(0)), empty, _words(0))
