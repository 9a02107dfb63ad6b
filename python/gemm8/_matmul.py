"""The matrix product."""

import operator
from typing import Any, Unpack, cast

import numpy as np

from . import _core
from ._arrays import (
    BF16,
    F16,
    F32,
    INTEGERS,
    Array,
    ArrayT,
    Operand,
    View,
    fold,
    fold_operand,
    folds,
    readable,
    view,
)
from ._options import Call, Options
from ._packed import Packed
from ._quantization import Quantization, quantization_fields, with_type_meant_by

_FLOAT_NAMES = {F32: "f32", F16: "f16", BF16: "bf16"}  # as in the library's messages


def _result_shape(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    if a and b and a[-1] == b[-2 if len(b) > 1 else 0]:
        try:
            batch = np.broadcast_shapes(a[:-2], b[:-2]) if len(b) > 2 else a[:-2]
            return (*batch, *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))
        except ValueError:
            pass
    raise ValueError(f"a has shape {a} and b has shape {b}, which cannot be multiplied")


def _as_column(array: View) -> View:
    return array[:, np.newaxis] if array.ndim == 1 else array


def matmul(
    a: ArrayT,
    b: "Array | Packed",
    *,
    a_scale: "Operand | None" = None,
    a_zero_point: "Operand | None" = None,
    b_scale: "Operand | None" = None,
    b_zero_point: "Operand | None" = None,
    a_quantization: Quantization | None = None,
    propagate_nan: bool = False,
    a_group_size: int | None = None,
    **options: Unpack[Options],
) -> ArrayT:
    """((a - a_zero_point) @ (b - b_zero_point)) * (a_scale * b_scale), then the epilogue.

    Shapes follow numpy.matmul, and the integer sums are exact. The result is a tensor if a is.

    a: uint8 or int8; or floats, which are quantized with a_scale or as a_quantization says.
        With grouped weights floats need neither, and then get a scale for each span.
    b: int8 or uint8, or Packed, whose scales, zero points and bias apply unless others are given.
    a_scale, a_zero_point: one value, or one per row, of shape (m,) or (..., m, 1).
    b_scale, b_zero_point: one value, or one per column, of shape (n,) or (..., 1, n).
    propagate_nan: whether a row of a float a that holds NaN or an infinity gives NaN. By default
        NaN counts as 0 and an infinity saturates.
    a_group_size: for integers. a_scale and a_zero_point then broadcast against (..., m, groups),
        with a value for every so many columns of a.
    options: see gemm8.Options.
    """
    left = view(a, "a")
    if a_group_size is not None and not 0 < operator.index(a_group_size) < 2**31:
        raise ValueError(f"a_group_size is {a_group_size}; it must be from 1 to {2**31 - 1}")
    weights = b if isinstance(b, Packed) else view(b, "b")
    quantization = quantization_fields(a_quantization, "a_quantization")
    if not isinstance(weights, Packed) and weights.dtype not in INTEGERS:
        raise ValueError(
            f"b.type is {_FLOAT_NAMES[weights.dtype]}; it must be u8 or s8. Quantize b with "
            "gemm8.pack(b), or use gemm8.Linear(b.T)(a)"
        )
    if left.dtype not in INTEGERS:
        by_span = a_quantization is None and isinstance(weights, Packed) and weights.group_size
        if (
            a_scale is None
            and not by_span
            and (a_quantization is None or a_quantization.range == "given")
        ):
            raise ValueError(
                f"a holds {a.dtype}, so it needs a scale. Give a_scale, or have one found with "
                'a_quantization=gemm8.Quantization("asymmetric", "row")'
            )
        quantization = with_type_meant_by(a_zero_point, "a_zero_point", quantization)
    has_floats = left.itemsize > 1 or a_scale is not None or b_scale is not None
    has_floats = has_floats or (isinstance(weights, Packed) and weights._has_floats)
    call = Call(options, _result_shape(left.shape, weights.shape), has_floats, like=a)

    # One tall product is much faster than a batch of short ones, and gives the same bytes.
    per_column = b_scale, b_zero_point, *map(options.get, ("offset", "c_scale", "c_zero_point"))
    is_tall = (
        left.ndim > 2
        and a_group_size is None
        and len(weights.shape) == 2
        and (a_quantization is None or a_quantization.per == "row" or a_scale is not None)
        and all(np.ndim(cast(Any, operand)) <= 1 for operand in per_column)
        and folds(left)
        and folds(call.out)
    )

    def arrange(array: View) -> View:
        if is_tall:
            return fold_operand(array, call.out.shape)
        # Puts back the dimensions that the result lacks where a or b is a vector.
        if len(weights.shape) == 1:
            array = array[..., np.newaxis]
        return np.expand_dims(array, -2) if left.ndim == 1 and array.ndim > 0 else array

    def arrange_rows(array: View) -> View:
        return arrange(_as_column(array)) if is_tall else _as_column(array)

    if isinstance(weights, Packed):
        right, packed = None, weights._handle
    else:
        right, packed = readable(_as_column(call.apart(weights))), None
    _core.matmul(
        readable(call.apart(fold(left) if is_tall else left)),
        right,
        packed,
        fold(call.out) if is_tall else arrange(call.out),
        left.shape[-1],
        quantization,
        bool(propagate_nan),
        call.scaling(a_scale, a_zero_point, "a_", np.asarray if a_group_size else arrange_rows),
        int(a_group_size or 0),
        call.scaling(b_scale, b_zero_point, "b_", np.asarray),
        call.epilogue(arrange),
        call.execution,
    )
    result: ArrayT = call.finish()
    return result
