"""2-D convolution."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from . import _core
from ._arguments import choose, integer
from ._arrays import Array, ArrayT, Operand, View, fold, fold_operand, folds, readable, view
from ._options import Call, Options
from ._packed import Packed, packed_operand


@dataclass(frozen=True)
class PackedFilter:
    """A filter from pack_filter(). It can be pickled, or built again around saved `weights`."""

    weights: Packed
    shape: tuple[int, ...]
    groups: int


PackedFilter.__module__ = "gemm8"


def _integers(value: int | Sequence[int], count: int, name: str, least: int) -> tuple[int, ...]:
    given: Any = value
    is_several = np.iterable(given) and not isinstance(given, str | bytes)
    values = list(given) if is_several else [given]
    if len(values) not in (1, 2, count):
        choices = "1 or 2" if count == 2 else f"1, 2 or {count}"
        raise ValueError(f"{name} has {len(values)} values; it must have {choices}")
    return tuple(integer(item, name, least) for item in values) * (count // len(values))


def _same_padding(size: int, kernel: int, stride: int, dilation: int) -> int:
    """How much padding gives ceil(size / stride) outputs."""
    return max(0, (size - 1) // stride * stride + (kernel - 1) * dilation + 1 - size)


def _padding(padding: Any, *axes: tuple[int, ...]) -> tuple[int, ...]:
    """(top, left, bottom, right). `axes` are the arguments of _same_padding, each as a pair."""
    if not isinstance(padding, str):
        return _integers(padding, 4, "padding", 0)
    is_same = choose({"same": True, "valid": False}, padding.lower(), "padding")
    height, width = map(_same_padding, *axes) if is_same else (0, 0)
    return height // 2, width // 2, (height + 1) // 2, (width + 1) // 2


def _filter_view(filter: Array) -> View:
    weights = view(filter, "filter")
    if weights.ndim != 4:
        raise ValueError(
            f"filter has shape {weights.shape}; it must be "
            "(out_channels, height, width, in_channels / groups)"
        )
    return np.ascontiguousarray(weights)


def pack_filter(
    filter: Array,
    *,
    groups: int = 1,
    scale: "Operand | None" = None,
    zero_point: "Operand | None" = None,
) -> PackedFilter:
    """Packs an 8-bit filter for conv2d, with one scale and zero point or one per output channel."""
    weights = _filter_view(filter)
    groups = integer(groups, "groups", 1)
    out_channels, height, width, depth = weights.shape
    geometry = (1, height, width, depth * groups, out_channels, groups, height, width) + (0,) * 8
    scaling = packed_operand(scale, "scale"), packed_operand(zero_point, "zero_point", True)
    packed = Packed(_core.pack_filter(geometry, weights, scaling))
    return PackedFilter(packed, weights.shape, groups)


def conv2d(
    x: ArrayT,
    filter: "Array | PackedFilter",
    *,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["same", "valid"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int | None = None,
    input_scale: "Operand | None" = None,
    input_zero_point: "Operand | None" = None,
    filter_scale: "Operand | None" = None,
    filter_zero_point: "Operand | None" = None,
    **options: Unpack[Options],
) -> ArrayT:
    """Convolves 8-bit images, exactly, and applies the epilogue. Padding acts as the zero point.

    x: (batch, height, width, channels), as is the result. From NCHW, `x.permute(0, 2, 3, 1)`.
    filter: (out_channels, height, width, channels / groups), or a PackedFilter.
    stride, dilation: one value, or (height, width).
    padding: one value, (height, width) or (top, left, bottom, right). "valid" is none. "same"
        gives ceil(size / stride) outputs, with the larger half of the padding at the end.
    groups: by default that of a PackedFilter, or 1.
    input_scale, input_zero_point: one value.
    filter_scale, filter_zero_point: one value, or one per output channel.
    options: see gemm8.Options.
    """
    images = view(x, "x")
    weights = filter if isinstance(filter, PackedFilter) else _filter_view(filter)
    if groups is None:
        groups = weights.groups if isinstance(weights, PackedFilter) else 1
    groups = integer(groups, "groups", 1)
    out_channels, kernel_height, kernel_width, depth = weights.shape
    if images.ndim != 4 or images.shape[3] != depth * groups:
        raise ValueError(
            f"x has shape {images.shape}; for a filter of shape {weights.shape} and "
            f"groups={groups} it must be (batch, height, width, {depth * groups})"
        )
    strides, dilations = _integers(stride, 2, "stride", 1), _integers(dilation, 2, "dilation", 1)
    geometry = (
        *images.shape,
        *(out_channels, groups, kernel_height, kernel_width),
        *strides,
        *dilations,
        *_padding(padding, images.shape[1:3], weights.shape[1:3], strides, dilations),
    )
    shape = (len(images), *_core.convolution_output_size(geometry), out_channels)
    has_floats = input_scale is not None or filter_scale is not None
    has_floats = has_floats or (isinstance(weights, PackedFilter) and weights.weights._has_floats)
    call = Call(options, shape, has_floats, like=x)
    if not folds(call.out):
        raise ValueError(f"out has strides {call.out.strides}; its pixels must be evenly spaced")

    pixels = readable(fold(call.apart(images)))
    if pixels.shape[1] > 1 and pixels.strides[1] != pixels.itemsize:
        pixels = pixels.copy()
    arrange = partial(fold_operand, shape=shape)
    _core.convolution(
        geometry,
        pixels,
        None if isinstance(weights, PackedFilter) else call.apart(weights),
        weights.weights._handle if isinstance(weights, PackedFilter) else None,
        fold(call.out),
        call.scaling(input_scale, input_zero_point, "input_", arrange),
        call.scaling(filter_scale, filter_zero_point, "filter_", arrange),
        call.epilogue(arrange),
        call.execution,
    )
    result: ArrayT = call.finish()
    return result
