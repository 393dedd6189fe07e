"""The product inside the time loop: a few rows times the recurrent weights.

A BLAS call would pack the weights anew at every step, and could not skip rows that have ended.
Here they are packed once, in panels of `COLUMNS`, and a tile of the result stays in registers.
A word is one float32 or two bfloat16, so both precisions take the same path.
"""

from typing import Any

import numba
import torch
from llvmlite import ir
from numba.core import cgutils, codegen
from numba.extending import intrinsic
from torch import Tensor

from seqkit.arrays import Array
from seqkit.models.kernels.scalars import inlined

_FEATURES = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES).split(",")
HAS_BF16 = "+avx512bf16" in _FEATURES
# Floats in a register, and the tile that the registers have room for.
_LANES, ROWS = (16, 8) if "+avx512f" in _FEATURES else (8, 6) if "+avx" in _FEATURES else (4, 6)
_VECTORS = 4 if "+neon" in _FEATURES else 2
COLUMNS = _LANES * _VECTORS


def pack(weight: Tensor, bias: Tensor | None = None) -> tuple[Array, Array]:
    """A weight [outputs, inputs] as words [panels, words, COLUMNS], and its bias to match."""
    words = weight.detach().contiguous().view(torch.int32)
    if spare := -len(weight) % COLUMNS:
        words = torch.nn.functional.pad(words, (0, 0, 0, spare))
    start = torch.zeros(len(words))
    if bias is not None:
        start[: len(bias)] = bias.detach()
    return words.unflatten(0, (-1, COLUMNS)).transpose(1, 2).contiguous().numpy(), start.numpy()


@inlined
def multiply(x: Array, rows: Array, panels: Array, bias: Array, out: Array) -> None:
    """out[rows] = x[rows] @ weight.T + bias, for a packed weight."""
    for panel in range(len(panels)):
        for first in range(0, len(rows), ROWS):
            _tile(x, rows, first, panels, panel, bias, out)


def _tile_typed(
    _: Any, x: Any, rows: Any, first: Any, panels: Any, panel: Any, bias: Any, out: Any
) -> Any:
    return numba.void(x, rows, first, panels, panel, bias, out), _emit_tile


def _emit_tile(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    x, rows, first, panels, panel, bias, out = (
        context.make_array(kind)(context, code, each)
        if isinstance(kind, numba.types.Array)
        else each
        for kind, each in zip(signature.args, arguments, strict=True)
    )
    index, word = ir.IntType(64), ir.IntType(32)
    floats, words = (ir.VectorType(kind, _LANES) for kind in (ir.FloatType(), word))
    depth, width = code.extract_value(panels.shape, 1), code.extract_value(out.shape, 1)

    def at(array: Any, row: Any, row_length: Any, column: Any, kind: Any) -> Any:
        start = code.bitcast(array.data, word.as_pointer())
        return code.bitcast(
            code.gep(start, [code.add(code.mul(row, row_length), column)]), kind.as_pointer()
        )

    def broadcast(value: Any) -> Any:
        one = code.insert_element(words(None), value, word(0))
        return code.shuffle_vector(one, one, words(None))

    def call(name: str, result: Any, *given: Any) -> Any:
        kind = ir.FunctionType(result, [each.type for each in given])
        return code.call(cgutils.get_or_insert_function(code.module, kind, name), given)

    def multiply_add(total: Any, a: Any, b: Any) -> Any:
        if signature.args[0].dtype == numba.int16:
            return call("llvm.x86.avx512bf16.dpbf16ps.512", floats, total, a, b)
        a, b = (code.bitcast(each, floats) for each in (a, b))
        return call(f"llvm.fmuladd.v{_LANES}f32", floats, a, b, total)

    # A tile that runs past the last row works that row out again.
    last = code.sub(rows.nitems, index(1))
    wanted = (code.add(first, index(r)) for r in range(ROWS))
    held = (code.select(code.icmp_signed("<", each, last), each, last) for each in wanted)
    tile_rows = [code.load(code.gep(rows.data, [each])) for each in held]
    lanes = [index(v * _LANES) for v in range(_VECTORS)]
    starts = [code.load(at(bias, panel, index(COLUMNS), lane, floats), align=4) for lane in lanes]
    totals = [[cgutils.alloca_once_value(code, start) for start in starts] for _ in tile_rows]

    with cgutils.for_range(code, depth) as loop:
        line = code.add(code.mul(panel, depth), loop.index)
        weights = [
            code.load(at(panels, line, index(COLUMNS), lane, words), align=4) for lane in lanes
        ]
        for row, each in zip(tile_rows, totals, strict=True):
            value = broadcast(code.load(at(x, row, depth, loop.index, word)))
            for total, weight in zip(each, weights, strict=True):
                code.store(multiply_add(code.load(total), weight, value), total)

    for v, lane in enumerate(lanes):
        column = code.add(code.mul(panel, index(COLUMNS)), lane)
        room = broadcast(code.trunc(code.sub(width, column), word))
        inside = code.icmp_signed("<", words(list(range(_LANES))), room)
        for row, each in zip(tile_rows, totals, strict=True):
            place = at(out, row, width, column, floats)
            call(
                f"llvm.masked.store.v{_LANES}f32.p0",
                ir.VoidType(),
                code.load(each[v]),
                place,
                word(4),
                inside,
            )


_tile: Any = intrinsic(_tile_typed)
