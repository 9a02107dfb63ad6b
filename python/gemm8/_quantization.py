"""How floats become 8 bits."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _core
from ._arguments import choose
from ._arrays import (
    F32,
    INTEGERS,
    S8,
    S32,
    U8,
    ArrayT,
    View,
    element_type,
    fold,
    readable,
    view,
    wrap,
)
from ._zero_points import marked_for_uint8, type_meant_by

_RANGES = {"given": 0, "symmetric": 1, "symmetric_full": 2, "asymmetric": 3}
_FORMS = {"tensor": 1, "row": 2, "column": 3}
BYTE_TYPES = {1: U8, 2: S8}
# Those of gemm8_quantization: range, form, type, narrow.
Fields: TypeAlias = tuple[int, int, int, int]


@dataclass(frozen=True)
class Quantization:
    """q = saturate(round(x / scale) + zero_point), with ties to even and NaN read as 0.

    range: where the scale and the zero point come from.
        "given": from the call, and `dtype` (int8 or uint8) is the type of q. By default it
            is the type that the zero point is meant for; see find_quantization.
        "symmetric": int8, with scale = max |x| / 127.
        "symmetric_full": int8, with scale = max(max x / 127, min x / -128).
        "asymmetric": uint8, with scale = (max x - min x) / 255 and a zero point.
    per: how many scales are found. Each matrix of a batch counts as a tensor.
    narrow: whether round(x / scale) is first clipped to [-127, 127].
    """

    range: Literal["given", "symmetric", "symmetric_full", "asymmetric"] = "given"
    per: Literal["tensor", "row", "column"] = "tensor"
    dtype: Any = None
    narrow: bool = False


def quantization_fields(quantization: Quantization | None, name: str) -> Fields:
    if quantization is None:
        return 0, 0, 0, 0
    if not isinstance(quantization, Quantization):
        raise TypeError(f"{name} is {quantization!r}; it must be a gemm8.Quantization")
    source = choose(_RANGES, quantization.range, f"{name}.range")
    form = choose(_FORMS, quantization.per, f"{name}.per")
    code = 0
    if quantization.dtype is not None:
        dtype = element_type(quantization.dtype, f"{name}.dtype")
        if dtype not in (U8, S8):
            raise TypeError(f"{name}.dtype is {quantization.dtype}; it must be int8 or uint8")
        code = 1 if dtype == U8 else 2
    return source, 0 if quantization.per == "tensor" else form, code, int(quantization.narrow)


def with_type_meant_by(zero_point: object, name: str, fields: Fields) -> Fields:
    """Fills in the type, where the scale and the zero point are given and the type is not."""
    source, form, code, narrow = fields
    if zero_point is None or source != _RANGES["given"] or code != 0:
        return fields
    return source, form, 1 if type_meant_by(zero_point, name) == U8 else 2, narrow


def fields_for(
    values: View,
    quantization: Quantization | None,
    scale: object,
    zero_point: object,
    prefix: str,
    default: Quantization,
) -> Fields:
    """`default` is for floats that come with neither a quantization nor a scale."""
    if values.dtype in INTEGERS:
        return quantization_fields(quantization, prefix + "quantization")
    if quantization is None and scale is None:
        quantization = default
    fields = quantization_fields(quantization, prefix + "quantization")
    return with_type_meant_by(zero_point, prefix + "zero_point", fields)


def find_quantization(x: ArrayT, quantization: Quantization) -> tuple[ArrayT, ArrayT]:
    """The scales (float32) and zero points (int32) of x, in a shape that broadcasts against it.

    Columns lie along the last dimension, and all the others count as rows.

    Asymmetric zero points remember that they are meant for uint8, so a call that quantizes with
    them takes that type. int() and arithmetic give plain numbers, for which the default is int8.
    """
    values = view(x, "x")
    source, form, _, _ = quantization_fields(quantization, "quantization")
    if source == _RANGES["given"]:
        raise ValueError('quantization names no range to find; use Quantization("symmetric"), say')
    shapes = {"tensor": (), "row": (*values.shape[:-1], 1), "column": values.shape[-1:]}
    scales = np.empty(shapes[quantization.per], F32)
    zero_points = np.empty(scales.shape, S32)
    _core.find_quantization(readable(fold(values)), source, form or 1, scales, zero_points)
    is_for_uint8 = quantization.range == "asymmetric"
    return wrap(scales, x), (marked_for_uint8 if is_for_uint8 else wrap)(zero_points, x)
