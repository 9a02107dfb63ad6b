"""Convolution in one, two and three dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np

from . import _core
from ._arguments import choose, integer
from ._arrays import (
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
from ._options import Call, Options, keep_float_type
from ._packed import Packed, packed_operand
from ._quantization import Quantization, fields_for

Sizes: TypeAlias = int | Sequence[int]
Padding: TypeAlias = Sizes | Literal["valid", "same", "same_upper", "same_lower"]

_PADDINGS = {"same": 1, "valid": 0, "same_upper": 1, "same_lower": 2}  # as gemm8_padding
_AXES = {1: "width", 2: "height, width", 3: "depth, height, width"}
_PER_IMAGE = Quantization("asymmetric", "row")
_PER_CHANNEL = Quantization("symmetric", "column")


@dataclass(frozen=True)
class PackedFilter:
    """A filter from pack_filter(). It can be pickled, or built again around saved `weights`."""

    weights: Packed
    shape: tuple[int, ...]
    groups: int


PackedFilter.__module__ = "gemm8"


class ConvolutionOptions(Options, total=False):
    """Keyword arguments of conv1d, conv2d and conv3d, beside those of gemm8.Options.

    stride, dilation: one value, or one for each axis.
    padding: the same, or those before each axis and then those after, as (top, left, bottom,
        right). It acts as the zero point. "valid" is none. "same" (or "same_upper") gives
        ceil(size / stride) outputs, with the larger half at the end; "same_lower", at the start.
    groups: by default that of a PackedFilter, or 1.
    input_scale: one value.
    input_zero_point: one value, or for an 8-bit x one per input channel. Any int32 will do, but
        beside a float x and padding it must fit the type that x is quantized to.
    filter_scale, filter_zero_point: one value, or one per output channel.
    input_quantization: for a float x, where a "row" is an image. Without input_scale, each image by
        default has its own scale and zero point, so its result does not depend on the others.
    propagate_nan: whether an image that holds NaN or an infinity gives NaN, and such a filter is a
        ValueError. By default NaN counts as 0 and an infinity saturates.
    """

    stride: Sizes
    padding: Padding
    dilation: Sizes
    groups: int | None
    input_scale: "Operand | None"
    input_zero_point: "Operand | None"
    filter_scale: "Operand | None"
    filter_zero_point: "Operand | None"
    input_quantization: Quantization | None
    propagate_nan: bool


def conv1d(
    x: ArrayT, filter: "Array | PackedFilter", **options: Unpack[ConvolutionOptions]
) -> ArrayT:
    """As conv2d, without the height: x is (batch, width, channels)."""
    return _convolve(1, x, filter, **options)


def conv2d(
    x: ArrayT, filter: "Array | PackedFilter", **options: Unpack[ConvolutionOptions]
) -> ArrayT:
    """Convolves images, with exact integer sums, and applies the epilogue.

    x: (batch, height, width, channels), as is the result. From NCHW, `x.permute(0, 2, 3, 1)`.
        Floats are quantized in the call, and the result has their type unless another is named.
    filter: (out_channels, height, width, channels / groups), or a PackedFilter. Floats are
        quantized at each call; pack_filter() does it once.
    options: see gemm8.ConvolutionOptions and gemm8.Options.
    """
    return _convolve(2, x, filter, **options)


def conv3d(
    x: ArrayT, filter: "Array | PackedFilter", **options: Unpack[ConvolutionOptions]
) -> ArrayT:
    """As conv2d, with a depth: x is (batch, depth, height, width, channels)."""
    return _convolve(3, x, filter, **options)


def pack_filter(
    filter: Array,
    *,
    groups: int = 1,
    scale: "Operand | None" = None,
    zero_point: "Operand | None" = None,
    quantization: Quantization | None = None,
    refuse_nan: bool = False,
) -> PackedFilter:
    """Packs a filter, with one scale and zero point or one per output channel.

    Floats are quantized: as `quantization` says, where a "column" is an output channel, or with
    `scale`, or else symmetrically per output channel. With refuse_nan, a weight that is NaN or an
    infinity is a ValueError.
    """
    weights = np.ascontiguousarray(view(filter, "filter"))
    if weights.ndim - 2 not in _AXES:
        raise ValueError(
            f"filter has shape {weights.shape}; it must be (out_channels, 1 to 3 kernel sizes, "
            "in_channels / groups)"
        )
    groups = integer(groups, "groups", 1)
    out_channels, *kernel, depth = weights.shape
    axes = [(taps, taps, 1, 1, 0, 0) for taps in kernel]
    handle = _core.pack_filter(
        (1, depth * groups, out_channels, groups, 0, axes),
        weights,
        fields_for(weights, quantization, scale, zero_point, "", _PER_CHANNEL),
        bool(refuse_nan),
        (packed_operand(scale, "scale"), packed_operand(zero_point, "zero_point", True)),
    )
    return PackedFilter(Packed(handle), weights.shape, groups)


def _integers(value: Any, name: str, least: int, rank: int, sides: int = 1) -> list[int]:
    """One for each axis and side. Fewer are repeated."""
    is_several = np.iterable(value) and not isinstance(value, str | bytes)
    values = list(value) if is_several else [value]
    if len(values) not in (counts := sorted({1, rank, rank * sides})):
        choices = " or ".join(map(str, counts))
        raise ValueError(f"{name} has {len(values)} values; it must have {choices}")
    return [integer(item, name, least) for item in values] * (rank * sides // len(values))


def _check_shapes(rank: int, x: tuple[int, ...], filter: tuple[int, ...], groups: int) -> None:
    if len(filter) != rank + 2:
        raise ValueError(
            f"filter has shape {filter}; it must be (out_channels, {_AXES[rank]}, "
            "in_channels / groups)"
        )
    if len(x) != rank + 2 or x[-1] != filter[-1] * groups:
        raise ValueError(
            f"x has shape {x}; for a filter of shape {filter} and groups={groups} it must be "
            f"(batch, {_AXES[rank]}, {filter[-1] * groups})"
        )


def _pixels(images: View) -> View:
    """A row for each pixel, with its channels together."""
    pixels = readable(fold(images))
    is_spaced = pixels.shape[1] > 1 and pixels.strides[1] != pixels.itemsize
    return pixels.copy() if is_spaced else pixels


def _convolve(
    rank: int,
    x: ArrayT,
    filter: "Array | PackedFilter",
    *,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int | None = None,
    input_scale: "Operand | None" = None,
    input_zero_point: "Operand | None" = None,
    filter_scale: "Operand | None" = None,
    filter_zero_point: "Operand | None" = None,
    input_quantization: Quantization | None = None,
    propagate_nan: bool = False,
    **options: Unpack[Options],
) -> ArrayT:
    images = view(x, "x")
    weights = filter if isinstance(filter, PackedFilter) else view(filter, "filter")
    if groups is None:
        groups = weights.groups if isinstance(weights, PackedFilter) else 1
    groups = integer(groups, "groups", 1)
    _check_shapes(rank, images.shape, weights.shape, groups)
    batch, *sizes, channels = images.shape
    out_channels, *kernel, _ = weights.shape
    named = choose(_PADDINGS, padding.lower(), "padding") if isinstance(padding, str) else 0
    pads = _integers(0 if isinstance(padding, str) else padding, "padding", 0, rank, sides=2)
    strides = _integers(stride, "stride", 1, rank)
    dilations = _integers(dilation, "dilation", 1, rank)
    axes = list(zip(sizes, kernel, strides, dilations, pads[:rank], pads[rank:], strict=True))
    geometry = batch, channels, out_channels, groups, named, axes
    shape = (batch, *_core.convolution_output_size(geometry)[-rank:], out_channels)

    if not isinstance(filter, PackedFilter) and view(filter, "filter").dtype not in INTEGERS:
        weights = pack_filter(
            filter,
            groups=groups,
            scale=filter_scale,
            zero_point=filter_zero_point,
            refuse_nan=propagate_nan,
        )
        filter_scale = filter_zero_point = None
    has_floats = images.dtype not in INTEGERS or input_scale is not None or filter_scale is not None
    has_floats = has_floats or (isinstance(weights, PackedFilter) and weights.weights._has_floats)
    keep_float_type(options, images, x)
    call = Call(options, shape, has_floats, like=x)
    if not folds(call.out):
        raise ValueError(f"out has strides {call.out.strides}; its pixels must be evenly spaced")

    arrange = partial(fold_operand, shape=shape)
    _core.convolution(
        geometry,
        _pixels(call.apart(images)),
        None if isinstance(weights, PackedFilter) else call.apart(np.ascontiguousarray(weights)),
        weights.weights._handle if isinstance(weights, PackedFilter) else None,
        fold(call.out),
        fields_for(images, input_quantization, input_scale, input_zero_point, "input_", _PER_IMAGE),
        bool(propagate_nan),
        call.scaling(input_scale, input_zero_point, "input_", lambda z: fold_operand(z, z.shape)),
        call.scaling(filter_scale, filter_zero_point, "filter_", arrange),
        call.epilogue(arrange),
        call.execution,
    )
    result: ArrayT = call.finish()
    return result
