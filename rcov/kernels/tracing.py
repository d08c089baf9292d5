"""SIMD arithmetic that is written as Python and recorded as LLVM instructions.

A `Value` is one number, or one number from each of 16 samples. Running an ordinary function on
values writes its operations into the kernel being compiled, with every Python loop unrolled.
LLVM splits the vectors on processors with narrower registers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features

LANES = 16
# The float32 lanes of one register. A kernel that is short of registers works on these.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
REGISTER = LANES if "+avx512f" in _FEATURES else LANES // 2
FLOAT32, FLOAT64 = ir.FloatType(), ir.DoubleType()
INT32, INT64 = ir.IntType(32), ir.IntType(64)
_FLAGS = ("contract", "nsz")  # fused multiply-adds, but NaN and infinity keep their meaning
_OPERATORS = {
    "add": "__add__",
    "subtract": "__sub__",
    "multiply": "__mul__",
    "divide": "__truediv__",
    "absolute": "__abs__",
    "less": "__lt__",
    "greater": "__gt__",
}


def _arithmetic(real: str, integer: str, swap: bool = False) -> Callable[[Value, Any], Value]:
    def apply(self: Value, other: Any) -> Value:
        x, y = _match(other, self) if swap else _match(self, other)
        if x.is_real:
            return x.new(getattr(x.builder, real)(x.ir, y.ir, flags=_FLAGS))
        return x.new(getattr(x.builder, integer)(x.ir, y.ir))

    return apply


def _comparison(symbol: str) -> Callable[[Value, Any], Value]:
    def apply(self: Value, other: Any) -> Value:
        x, y = _match(self, other)
        compare = x.builder.fcmp_ordered if x.is_real else x.builder.icmp_signed
        return x.new(compare(symbol, x.ir, y.ir))

    return apply


class Value:
    """A scalar or a vector of the kernel being compiled. NumPy's ufuncs apply, by name."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.ir = builder, value
        self.is_vector = isinstance(value.type, ir.VectorType)
        self.lanes = value.type.count if self.is_vector else LANES
        self.element = value.type.element if self.is_vector else value.type
        self.is_real = not isinstance(self.element, ir.IntType)

    def new(self, value: ir.Value) -> Value:
        return Value(self.builder, value)

    def like(self, number: float) -> Value:
        """A constant of this value's type."""
        return _match(self, number)[1]

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swap=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", swap=True)
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "ashr")
    __and__, __or__ = _arithmetic("", "and_"), _arithmetic("", "or_")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    equals = _comparison("==")

    def __neg__(self) -> Value:
        return 0 - self

    def __abs__(self) -> Value:
        return self._call("fabs")

    def __bool__(self) -> bool:
        raise TypeError("a traced value cannot steer a branch: use where() or then()")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Value:
        first, *rest = _match(*operands)
        return getattr(first, _OPERATORS.get(ufunc.__name__, ufunc.__name__))(*rest)

    def _call(self, name: str, *others: Value) -> Value:
        suffix = f"v{self.lanes}" * self.is_vector + self.element.intrinsic_name
        kind = ir.FunctionType(self.ir.type, [self.ir.type] * (1 + len(others)))
        function = cgutils.get_or_insert_function(
            self.builder.module, kind, f"llvm.{name}.{suffix}"
        )
        return self.new(self.builder.call(function, [value.ir for value in (self, *others)]))

    def _shaped(self, element: ir.Type) -> ir.Type:
        return ir.VectorType(element, self.lanes) if self.is_vector else element

    def to(self, element: ir.Type, signed: bool = True) -> Value:
        """Convert as C does: reals are truncated towards zero."""
        if element == self.element:
            return self
        if not isinstance(element, ir.IntType):
            widen = "fpext" if element == FLOAT64 else "fptrunc"
            name = widen if self.is_real else "sitofp" if signed else "uitofp"
        elif self.is_real:
            name = "fptosi"
        else:
            name = "trunc" if element.width < self.element.width else "sext" if signed else "zext"
        return self.new(getattr(self.builder, name)(self.ir, self._shaped(element)))

    def view(self, element: ir.Type) -> Value:
        return self.new(self.builder.bitcast(self.ir, self._shaped(element)))

    def shuffle(self, other: Value, order: Sequence[int]) -> Value:
        mask = ir.Constant(ir.VectorType(INT32, len(order)), list(order))
        return self.new(self.builder.shuffle_vector(self.ir, other.ir, mask))

    def broadcast(self, lanes: int = LANES) -> Value:
        if self.is_vector:
            return self
        empty = ir.Constant(ir.VectorType(self.element, lanes), ir.Undefined)
        first = self.new(self.builder.insert_element(empty, self.ir, INT32(0)))
        return first.shuffle(first, [0] * lanes)

    def then(self) -> Any:
        """A context whose operations run only if this scalar condition holds."""
        return self.builder.if_then(self.ir)

    def ramp(self, step: int) -> Value:
        """A register of this scalar plus 0, step, 2 step, ..."""
        steps = list(range(0, REGISTER * step, step))
        return self + self.new(ir.Constant(ir.VectorType(self.element, REGISTER), steps))

    def pair_dot(self, other: Value) -> Value:
        """With two 16-bit integers a lane: low * low + high * high. One instruction on x86."""
        halves, wide = (ir.VectorType(ir.IntType(bits), 2 * self.lanes) for bits in (16, 32))
        x, y = (self.builder.sext(self.builder.bitcast(v.ir, halves), wide) for v in (self, other))
        products = self.new(self.builder.mul(x, y))
        low, high = (products.shuffle(products, range(k, 2 * self.lanes, 2)) for k in (0, 1))
        return low + high

    def even_bytes(self) -> Value:
        """Every second lane of a vector of bytes, as 32-bit integers."""
        pairs = ir.VectorType(ir.IntType(16), self.lanes // 2)
        return self.new(self.builder.bitcast(self.ir, pairs)).to(INT32, signed=False) & 255

    def total(self) -> Value:
        """The sum of the lanes, as a scalar."""
        folded = self
        for half in (h for h in (8, 4, 2, 1) if h < self.lanes):
            folded = folded + folded.shuffle(folded, [lane ^ half for lane in range(self.lanes)])
        return self.new(self.builder.extract_element(folded.ir, INT32(0)))

    def any(self) -> Value:
        bits = self.builder.bitcast(self.ir, ir.IntType(LANES))
        return self.new(self.builder.icmp_unsigned("!=", bits, bits.type(0)))

    def sqrt(self) -> Value:
        return self._call("sqrt")

    def rint(self) -> Value:
        return self._call("rint")

    def copysign(self, other: Value) -> Value:
        return self._call("copysign", other)

    def maximum(self, other: Any) -> Value:
        return where(self > other, self, other)

    def minimum(self, other: Any) -> Value:
        return where(self < other, self, other)

    def arctan2(self, other: Value) -> Value:
        """Within 2e-5 (Abramowitz and Stegun, 4.4.47). The sign of a zero does not count."""
        y, x = abs(self), abs(other)
        ratio = y.minimum(x) / y.maximum(x).maximum(1e-30)
        terms = (0.9998660, -0.3302995, 0.1801410, -0.0851330, 0.0208351)
        angle = ratio * polynomial(terms, ratio * ratio)
        angle = where(y > x, math.pi / 2 - angle, angle)
        angle = where(other < 0, math.pi - angle, angle)
        return where(self < 0, -angle, angle)

    def _format(self) -> tuple[ir.Type, int, int]:
        """The integer of the same width, the bits of the mantissa and the exponent's bias."""
        return (INT64, 52, 1023) if self.element == FLOAT64 else (INT32, 23, 127)

    def log(self) -> Value:
        """For positive normal numbers: x = 2^k m, and log m = 2 artanh((m - 1) / (m + 1))."""
        integer, bits, bias = self._format()
        power = ((self * math.sqrt(2)).view(integer) >> bits) - bias
        mantissa = (self.view(integer) - (power << bits)).view(self.element)
        ratio = (mantissa - 1) / (mantissa + 1)
        series = polynomial([2 / (2 * k + 1) for k in range(bits // 5)], ratio * ratio)
        return power.to(self.element) * math.log(2) + ratio * series

    def exp(self) -> Value:
        """exp x = 2^k exp(x - k log 2). It saturates at both ends of the normal range."""
        integer, bits, bias = self._format()
        x = self.maximum((1 - bias) * math.log(2)).minimum(bias * math.log(2))
        power = (x * (1 / math.log(2))).rint()
        rest = x - power * 0.693359375 + power * 2.121944400546905827679e-4
        series = polynomial([1 / math.factorial(k) for k in range(bits // 5 + 4)], rest)
        return series * ((power.to(integer) + bias) << bits).view(self.element)


def _match(*operands: Any) -> list[Value]:
    """Give all operands one type: that of a vector if there is one, else of the first value."""
    lead = max((each for each in operands if isinstance(each, Value)), key=lambda v: v.is_vector)

    def convert(operand: Any) -> Value:
        if not isinstance(operand, Value):
            operand = lead.new(lead.element(float(operand) if lead.is_real else int(operand)))
        operand = operand.to(lead.element)
        return operand.broadcast(lead.lanes) if lead.is_vector else operand

    return [convert(operand) for operand in operands]


def where(condition: Value, x: Any, y: Any) -> Value:
    x, y = _match(x, y)
    return x.new(x.builder.select(condition.ir, x.ir, y.ir))


def polynomial(coefficients: Sequence[float], x: Any) -> Any:
    """c[0] + c[1] x + c[2] x^2 + ..."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def fold(step: Callable[..., list[Value]], state: list[Value], count: Value) -> list[Value]:
    """`state = step(state, index)` for each index under `count`, as a real loop."""
    builder = count.builder
    slots = [cgutils.alloca_once_value(builder, value.ir) for value in state]

    def current() -> list[Value]:
        return [count.new(builder.load(slot)) for slot in slots]

    with cgutils.for_range(builder, count.ir) as loop:
        for slot, value in zip(slots, step(current(), count.new(loop.index))):
            builder.store(value.ir, slot)
    return current()


def transpose(rows: Sequence[Value], merge: int = 1) -> list[Value]:
    """Swap the rows and lanes of a square of vectors, first summing each `merge` adjacent lanes.

    The first two steps stay inside groups of four lanes, and the others move whole groups, since
    each of those is one instruction.
    """
    lanes = len(rows)
    groups = np.arange(2 * lanes).reshape(2, -1, 4)
    for step in (each for each in (1, 2, 4, 8) if each < lanes):
        picks = (groups[..., k::2].swapaxes(0, 1) if step < 4 else groups[:, k::2] for k in (0, 1))
        even, odd = (
            [a.shuffle(b, pick.ravel().tolist()) for a, b in zip(rows[::2], rows[1::2])]
            for pick in picks
        )
        rows = [a + b for a, b in zip(even, odd)] if step < merge else even + odd
    return list(rows)


class Memory:
    """A NumPy array of the kernel being compiled. There are no bounds checks."""

    def __init__(self, context: Any, builder: ir.IRBuilder, kind: Any, value: ir.Value) -> None:
        self._context, self._builder, self._kind = context, builder, kind
        self._array = context.make_array(kind)(context, builder, value)
        self.element = context.get_data_type(kind.dtype)

    def address(self, index: Any) -> ir.Value:
        given = index if isinstance(index, tuple) else (index,)
        axes = [each.to(INT64).ir if isinstance(each, Value) else INT64(each) for each in given]
        return cgutils.get_item_pointer(self._context, self._builder, self._kind, self._array, axes)

    def __getitem__(self, index: Any) -> Value:
        return Value(self._builder, self._builder.load(self.address(index)))

    def load(self, *index: Any, lanes: int = LANES) -> Value:
        """The entries that start at `index`."""
        vector = ir.VectorType(self.element, lanes)
        address = self._builder.bitcast(self.address(index), vector.as_pointer())
        return Value(self._builder, self._builder.load(address, align=1, typ=vector))

    def prefetch(self, *index: Any) -> None:
        """Start to fetch an entry that will be written. It may lie outside the array."""
        address = self._builder.bitcast(self.address(index), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(self._builder.module, kind, "llvm.prefetch.p0")
        self._builder.call(function, [address, INT32(1), INT32(3), INT32(1)])

    def __setitem__(self, index: Any, value: Value) -> None:
        """Store a scalar at `index`, or a vector from there on."""
        stored = value.to(self.element).ir
        address = self._builder.bitcast(self.address(index), stored.type.as_pointer())
        self._builder.store(stored, address, align=1)
