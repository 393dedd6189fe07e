"""Scalar maths for the gate kernels, in forms that the compiler can vectorise.

numba has no bfloat16, so such tensors arrive as int16 arrays. `read` and `write` hide that.
"""

import contextlib
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.extending import intrinsic, overload

Scalar = Any  # a float32 inside a kernel

ZERO, HALF, ONE, TWO = (np.float32(x) for x in (0, 0.5, 1, 2))
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy", "nogil": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk where a folder is writable."""
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """For use inside kernels."""
    return numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function)


def _bitcast(_: Any, value: Any) -> Any:
    """The bits of a float32 as an int32, or the reverse."""
    result = numba.int32 if value == numba.float32 else numba.float32

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(value), generate


_reinterpret: Any = intrinsic(_bitcast)


def read(stored: Scalar) -> Scalar:
    """An array element as a float32."""
    raise TypeError("only callable inside a kernel")


def write(array: Any, index: tuple[int, ...], value: Scalar) -> None:
    """Store a float32 in the array's own precision."""
    raise TypeError("only callable inside a kernel")


@overload(read, jit_options={"forceinline": True})
def _read(stored):  # type: ignore[no-untyped-def]  # numba compares the two signatures
    if stored == numba.float32:
        return lambda stored: stored
    return lambda stored: _reinterpret(np.int32(np.int32(stored) << 16))


@overload(write, jit_options={"forceinline": True})
def _write(array, index, value):  # type: ignore[no-untyped-def]
    def single(array, index, value):  # type: ignore[no-untyped-def]
        array[index] = value

    def rounded(array, index, value):  # type: ignore[no-untyped-def]
        array[index] = np.int32(_reinterpret(value) + 0x8000) >> 16

    return single if array.dtype == numba.float32 else rounded


_LIMIT = np.float32(60)  # the sigmoid is flat beyond it, and products stay clear of denormals
_LOG2_E, _LN_2 = np.float32(np.log2(np.e)), np.float32(np.log(2))
_C2, _C3, _C4, _C5, _C6 = (np.float32(1 / n) for n in (2, 6, 24, 120, 720))
_ROUNDER = np.float32(1.5 * 2**23)  # adding it leaves the nearest integer in the low bits


@inlined
def nearest_int(x: Scalar) -> Scalar:
    """An int32 whose low 16 bits are the nearest integer."""
    return _reinterpret(x + _ROUNDER)


@inlined
def sigmoid(x: Scalar) -> Scalar:
    """1 / (1 + exp(-x)), with exp(-x) as 2**n * exp(r) and a Taylor series for the small r."""
    x = _LIMIT if x > _LIMIT else x  # comparisons, so that NaN stays NaN
    x = -_LIMIT if x < -_LIMIT else x
    shifted = _ROUNDER - x * _LOG2_E
    r = (_ROUNDER - shifted) * _LN_2 - x
    series = ONE + r * (ONE + r * (_C2 + r * (_C3 + r * (_C4 + r * (_C5 + r * _C6)))))
    power = _reinterpret(np.int32(np.int32(_reinterpret(shifted) + 127) << 23))
    return ONE / (ONE + series * power)


@inlined
def tanh(x: Scalar) -> Scalar:
    return TWO * sigmoid(TWO * x) - ONE
