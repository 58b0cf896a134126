"""A number type for kernels that holds sixteen float32 values, and computes on all at once.

A kernel that is written for one problem then solves sixteen side by side, in the processor's
vector registers. numba vectorises only long loops by itself, and a small matrix has none.

The functions here are called in kernels only, and without their first parameter. An array is
contiguous float32 with the lanes as its last axis, and an index counts whole sets of lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

N_LANES = 16
# numba's own annotations describe the generator, and not the function that kernels call.
intrinsic: Any = extending.intrinsic
_VECTOR = ir.VectorType(ir.FloatType(), N_LANES)
_FLOAT_BYTES = 4


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _Lanes()


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_typing: Any, array: Any, _index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(address, align=_FLOAT_BYTES, typ=_VECTOR)

    return _LANES(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, _index: Any, _value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), _FLOAT_BYTES)
        return context.get_dummy_value()

    return types.void(array, types.intp, _LANES), generate


@intrinsic
def filled(_typing: Any, _value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector = ir.Constant(_VECTOR, ir.Undefined)
        for lane in range(N_LANES):
            vector = builder.insert_element(vector, arguments[0], ir.IntType(32)(lane))
        return vector

    return _LANES(types.float32), generate


@intrinsic
def where_less(_typing: Any, _left: Any, _right: Any, _then: Any, _otherwise: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), generate


@intrinsic
def root(_typing: Any, _value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(_VECTOR, [_VECTOR])
        name = f"llvm.sqrt.v{N_LANES}f32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, name), arguments
        )

    return _LANES(_LANES), generate


def _define(instruction: str, *operators: Callable[[Any, Any], Any]) -> None:
    @intrinsic
    def apply(_typing: Any, _left: Any, _right: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            # The flag lets a product and a sum become one instruction.
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return _LANES(_LANES, _LANES), generate

    def for_lanes(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None

    for each in operators:
        overload(each, strict=False)(for_lanes)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
