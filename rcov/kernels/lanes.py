"""The bridge from traced values to Numba.

`@traced` makes a function on `Value`s callable from a kernel. A vector that it returns has the
Numba type `Lanes`, with the usual operators, so that loops of run-time length can use SIMD too.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_jitable, register_model

from rcov.kernels import tracing
from rcov.kernels.compiler import REORDERING
from rcov.kernels.tracing import LANES, Memory, Value

Function = Callable[..., Any]


class Lanes(types.Type):
    """One number from each of 16 samples."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _wrap(context: Any, builder: ir.IRBuilder, kind: Any, value: ir.Value) -> Any:
    if isinstance(kind, types.Array):
        return Memory(context, builder, kind, value)
    if hasattr(kind, "types"):  # a tuple
        parts = [
            _wrap(context, builder, part, builder.extract_value(value, index))
            for index, part in enumerate(kind)
        ]
        return kind.instance_class(*parts) if hasattr(kind, "fields") else parts
    return Value(builder, value)


def _register(function: Function, returns: Function, *patterns: tuple[Any, ...]) -> None:
    class Typing(AbstractTemplate):
        key = function

        def generic(self, args: Any, keywords: Any) -> Any:
            result = returns(*args)
            return result and signature(result, *map(types.unliteral, args))

    def lower(context: Any, builder: ir.IRBuilder, call: Any, args: Any) -> ir.Value:
        result = function(*(_wrap(context, builder, *pair) for pair in zip(call.args, args)))
        return context.get_dummy_value() if result is None else result.ir

    infer_global(function, types.Function(Typing))
    for pattern in patterns:
        lower_builtin(function, *pattern)(lower)


def traced(returns: Function = lambda *_: types.none) -> Callable[[Function], Function]:
    """Let kernels call a traced function. `returns` maps argument types to the result's type."""

    def decorate(function: Function) -> Function:
        _register(function, returns, (types.VarArg(types.Any),))
        return function

    return decorate


# Runs traced when Python calls it with fixed sizes, and as loops when a kernel calls it.
traced_or_looped = register_jitable(error_model="numpy", _nrt=False, fastmath=REORDERING)


def _numbers(*kinds: Any) -> Lanes | None:
    return next((k for k in kinds if isinstance(k, Lanes) and k.dtype != types.boolean), None)


def _mask(*kinds: Any) -> Lanes | None:
    return Lanes(types.boolean) if any(isinstance(kind, Lanes) for kind in kinds) else None


def _like_array(array: Any, *_: Any) -> Any:
    return array if isinstance(array, types.Float) else Lanes(array.dtype)


lanewise = traced(lambda *kinds: _numbers(*kinds) or types.float64)  # plain numbers will do too
_PAIRS = ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes))
for _name in ("add", "iadd", "sub", "isub", "mul", "imul", "truediv"):
    _register(getattr(operator, _name), _numbers, *_PAIRS)
for _name in ("lt", "le", "gt", "ge", "and_", "or_"):
    _register(getattr(operator, _name), _mask, *_PAIRS)
for _unary in (operator.neg, abs):
    _register(_unary, _numbers, (Lanes,))

where = lanewise(tracing.where)
sqrt = lanewise(lambda x: np.sqrt(x))
log = lanewise(lambda x: np.log(x))
exp = lanewise(lambda x: np.exp(x))
copysign = lanewise(lambda x, y: np.copysign(x, y))
maximum = lanewise(lambda x, y: np.maximum(x, y))
minimum = lanewise(lambda x, y: np.minimum(x, y))
total = traced(lambda x: x.dtype)(lambda x: x.total())
any_lane = traced(lambda _: types.boolean)(lambda mask: mask.any() if mask.is_vector else mask)
load = traced(_like_array)(lambda array, *index: array.load(*index))


@traced(_like_array)
def splat(like: Any, number: Any) -> Value:
    """`number` in every lane, with the element type of an array, or the type of another value."""
    value = number if isinstance(number, Value) else like.new(like.element(number))
    if isinstance(like, Value) and not like.is_vector:
        return value.to(like.element)
    return value.to(like.element).broadcast(like.lanes if isinstance(like, Value) else LANES)


@traced()
def store(value: Value, array: Memory, *index: Value) -> None:
    array[index] = value


@traced(lambda array, *_: types.CPointer(Lanes(array.dtype)))
def as_lanes(array: Memory, *index: Value) -> Value:
    """The memory from `index` on, to be indexed by vector. It must be aligned to a vector."""
    vector = ir.VectorType(array.element, LANES)
    return index[0].new(index[0].builder.bitcast(array.address(index), vector.as_pointer()))


@traced(lambda array, *_: types.CPointer(array.dtype))
def as_numbers(array: Memory, *index: Value) -> Value:
    """The memory from `index` on, for a kernel that takes either lanes or plain numbers."""
    return index[0].new(array.address(index))
