"""ONNX's 8-bit operators on gemm8. Each takes the node's inputs and attributes by ONNX's rules."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import gemm8

Tensor: TypeAlias = NDArray[Any]
# By their numbers in TensorProto.
_OUTPUT_TYPES = {0: np.uint8, 2: np.uint8, 3: np.int8}
_FLOAT_TYPES = {1: "float32", 10: "float16", 16: "bfloat16"}


def matmul_integer(
    a: Tensor, b: Tensor, a_zero_point: Tensor | None = None, b_zero_point: Tensor | None = None
) -> Tensor:
    return gemm8.matmul(a, b, a_zero_point=a_zero_point, b_zero_point=b_zero_point)


def qlinear_matmul(
    a: Tensor,
    a_scale: Tensor,
    a_zero_point: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero_point: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
) -> Tensor:
    return gemm8.matmul(
        a,
        b,
        a_scale=a_scale,
        a_zero_point=a_zero_point,
        b_scale=b_scale,
        b_zero_point=b_zero_point,
        c_scale=y_scale,
        c_zero_point=y_zero_point,
    )


def _convolve(
    x: Tensor,
    w: Tensor,
    auto_pad: bytes = b"NOTSET",
    dilations: Sequence[int] = (1,),
    group: int = 1,
    kernel_shape: Sequence[int] = (),  # w has it too
    pads: Sequence[int] = (0,),
    strides: Sequence[int] = (1,),
    **options: Any,
) -> Tensor:
    """With the channels first in x, w and the result."""
    convolve = {3: gemm8.conv1d, 4: gemm8.conv2d, 5: gemm8.conv3d}[x.ndim]
    padding: Any = pads if auto_pad == b"NOTSET" else auto_pad.decode()
    x, w = np.moveaxis(x, 1, -1), np.moveaxis(w, 1, -1)
    y = convolve(x, w, stride=strides, padding=padding, dilation=dilations, groups=group, **options)
    return np.moveaxis(y, -1, 1)


def conv_integer(
    x: Tensor,
    w: Tensor,
    x_zero_point: Tensor | None = None,
    w_zero_point: Tensor | None = None,
    **attributes: Any,
) -> Tensor:
    return _convolve(
        x, w, input_zero_point=x_zero_point, filter_zero_point=w_zero_point, **attributes
    )


def qlinear_conv(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor,
    w: Tensor,
    w_scale: Tensor,
    w_zero_point: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
    bias: Tensor | None = None,
    **attributes: Any,
) -> Tensor:
    return _convolve(
        x,
        w,
        input_scale=x_scale,
        input_zero_point=x_zero_point,
        filter_scale=w_scale,
        filter_zero_point=w_zero_point,
        offset=bias,
        c_scale=y_scale,
        c_zero_point=y_zero_point,
        **attributes,
    )


def _along(axis: int, x: Tensor, values: Tensor | None) -> Any:
    """One value, or one per index of `axis`, shaped to broadcast against x."""
    if values is None or values.size == 1:
        return None if values is None else values.reshape(())
    return values.reshape((-1,) + (1,) * (x.ndim - 1 - axis % x.ndim))


def quantize_linear(
    x: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor | None = None,
    axis: int = 1,
    output_dtype: int = 0,
    precision: int = 0,
) -> Tensor:
    dtype = _FLOAT_TYPES[precision] if precision else y_scale.dtype.name
    if dtype in ("float16", "bfloat16"):
        # ONNX divides in this type. A quotient in f32, rounded once more, has the same bits.
        x, divisor = (gemm8.elementwise(value, dtype=dtype) for value in (x, y_scale))
        x = gemm8.elementwise(x, post_ops=[gemm8.ops.divide(_along(axis, x, divisor))], dtype=dtype)
        y_scale = np.ones((), np.float32)
    return gemm8.elementwise(
        x,
        c_scale=_along(axis, x, y_scale),
        c_zero_point=_along(axis, x, y_zero_point),
        dtype=_OUTPUT_TYPES[output_dtype] if y_zero_point is None else y_zero_point.dtype,
    )


def dequantize_linear(
    x: Tensor,
    x_scale: Tensor,
    x_zero_point: Tensor | None = None,
    axis: int = 1,
    output_dtype: int = 0,
) -> Tensor:
    scale, zero_point = _along(axis, x, x_scale), _along(axis, x, x_zero_point)
    dtype = _FLOAT_TYPES[output_dtype] if output_dtype else x_scale.dtype
    return gemm8.elementwise(x, scale=scale, zero_point=zero_point, dtype=dtype)


def dynamic_quantize_linear(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    scale, zero_point = gemm8.find_quantization(x, gemm8.Quantization("asymmetric"))
    zero_point = zero_point.astype(np.uint8)
    return quantize_linear(x, scale, zero_point), scale, zero_point


OPERATORS: dict[str, Callable[..., Any]] = {
    "MatMulInteger": matmul_integer,
    "QLinearMatMul": qlinear_matmul,
    "ConvInteger": conv_integer,
    "QLinearConv": qlinear_conv,
    "QuantizeLinear": quantize_linear,
    "DequantizeLinear": dequantize_linear,
    "DynamicQuantizeLinear": dynamic_quantize_linear,
}
