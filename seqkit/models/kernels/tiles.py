"""The innermost part of every product: a tile of the result, which stays in registers.

The weights are packed in panels of `COLUMNS` outputs. A word is one float32, two bfloat16 or two
int16, so all precisions take the same path.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, codegen
from numba.extending import intrinsic

_FEATURES = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES).split(",")
HAS_BF16, HAS_AVX2 = "+avx512bf16" in _FEATURES, "+avx2" in _FEATURES
# Floats in a register, and the tile that the registers have room for.
_LANES, ROWS = (16, 8) if "+avx512bw" in _FEATURES else (8, 6) if "+avx" in _FEATURES else (4, 6)
_VECTORS = 4 if "+neon" in _FEATURES else 2
COLUMNS = _LANES * _VECTORS

_INDEX, _WORD = ir.IntType(64), ir.IntType(32)
_FLOATS, _WORDS = (ir.VectorType(kind, _LANES) for kind in (ir.FloatType(), _WORD))
_HALVES = ir.VectorType(ir.IntType(16), 2 * _LANES)
_MULTIPLY_PAIRS = "llvm.x86.avx512.pmaddw.d.512" if _LANES == 16 else "llvm.x86.avx2.pmadd.wd"


def _typed(
    _: Any,
    x: Any,
    x_scales: Any,
    rows: Any,
    panel: Any,
    scales: Any,
    bias: Any,
    left: Any,
    out: Any,
) -> Any:
    """out[rows, left:][:ROWS, :COLUMNS] = x[rows] @ panel + bias[left:]

    x       [any, words], or of 16-bit numbers and twice as wide
    panel   [words, COLUMNS]
    scales  None, or for int16 those of the outputs, beside the `x_scales` of the rows
    bias    None adds the product to what `out` holds
    """
    return numba.void(x, x_scales, rows, panel, scales, bias, left, out), _emit


def _emit(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    def unpacked(kind: Any, value: Any) -> Any:
        if isinstance(kind, numba.types.Array):
            return context.make_array(kind)(context, code, value)
        return None if kind == numba.none else value

    x, x_scales, rows, panel, scales, bias, left, out = map(
        unpacked, signature.args, arguments, strict=True
    )

    def at(array: Any, kind: Any, column: Any, row: Any = None, step: Any = None) -> Any:
        offset = code.mul(column, step or _INDEX(4))
        if row is not None:
            offset = code.add(offset, code.mul(row, code.extract_value(array.strides, 0)))
        start = code.bitcast(array.data, ir.IntType(8).as_pointer())
        return code.bitcast(code.gep(start, [offset]), kind.as_pointer())

    def broadcast(word: Any) -> Any:
        one = code.insert_element(_WORDS(None), word, _WORD(0))
        return code.shuffle_vector(one, one, _WORDS(None))

    def call(name: str, result: Any, *given: Any) -> Any:
        kind = ir.FunctionType(result, [each.type for each in given])
        return code.call(cgutils.get_or_insert_function(code.module, kind, name), given)

    def multiply_add(total: Any, a: Any, b: Any) -> Any:
        if scales is not None:
            pairs = (code.bitcast(each, _HALVES) for each in (a, b))
            return code.add(total, call(_MULTIPLY_PAIRS, _WORDS, *pairs))
        if signature.args[0].dtype == numba.int16:
            return call("llvm.x86.avx512bf16.dpbf16ps.512", _FLOATS, total, a, b)
        a, b = (code.bitcast(each, _FLOATS) for each in (a, b))
        return call(f"llvm.fmuladd.v{_LANES}f32", _FLOATS, a, b, total)

    # A tile that runs past the last row works that row out again.
    last = code.sub(rows.nitems, _INDEX(1))
    held = (code.select(code.icmp_signed("<", r, last), r, last) for r in map(_INDEX, range(ROWS)))
    tile_rows = [code.load(code.gep(rows.data, [each])) for each in held]
    lanes = [_INDEX(v * _LANES) for v in range(_VECTORS)]
    zero = (_FLOATS if scales is None else _WORDS)(None)
    totals = [[cgutils.alloca_once_value(code, zero) for _ in lanes] for _ in tile_rows]
    step = None if signature.args[0].layout == "C" else code.extract_value(x.strides, 1)

    with cgutils.for_range(code, code.extract_value(panel.shape, 0)) as loop:
        line = code.mul(loop.index, _INDEX(COLUMNS))
        weights = [code.load(at(panel, _WORDS, code.add(line, lane)), align=4) for lane in lanes]
        for row, each in zip(tile_rows, totals, strict=True):
            value = broadcast(code.load(at(x, _WORD, loop.index, row, step)))
            for total, weight in zip(each, weights, strict=True):
                code.store(multiply_add(code.load(total), weight, value), total)

    def store(masked: bool) -> None:
        for v, lane in enumerate(lanes):
            column = code.add(left, lane)
            room = broadcast(code.trunc(code.sub(width, column), _WORD))
            inside = _WORD(4), code.icmp_signed("<", _WORDS(list(range(_LANES))), room)
            results = []  # all are read before any is written, since a row may come twice
            for row, each in zip(tile_rows, totals, strict=True):
                result, place = code.load(each[v]), at(out, _FLOATS, column, row)
                if scales is not None:
                    of_row = code.bitcast(broadcast(code.load(at(x_scales, _WORD, row))), _FLOATS)
                    scale = code.fmul(of_row, code.load(at(scales, _FLOATS, column), align=4))
                    result = code.fmul(code.sitofp(result, _FLOATS), scale)
                if bias is None and masked:
                    name = f"llvm.masked.load.v{_LANES}f32.p0"
                    start = call(name, _FLOATS, place, *inside, _FLOATS(None))
                else:
                    start = code.load(place if bias is None else at(bias, _FLOATS, column), align=4)
                results.append((code.fadd(result, start), place))
            for result, place in results:
                if masked:
                    name = f"llvm.masked.store.v{_LANES}f32.p0"
                    call(name, ir.VoidType(), result, place, *inside)
                else:
                    code.store(result, place, align=4)

    width = code.extract_value(out.shape, 1)
    # Masked stores are slow on AMD processors, so only the last panel has them.
    with code.if_else(code.icmp_signed(">", code.add(left, _INDEX(COLUMNS)), width)) as cases:
        for case, masked in zip(cases, (True, False), strict=True):
            with case:
                store(masked)


tile: Any = intrinsic(_typed)
