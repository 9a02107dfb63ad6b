"""PyTorch convolves doubles, in which the integer sums are exact."""

import math
import pickle
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import gemm8
from arrays import Array, assert_same, quantize, random

CONVOLVE = {1: gemm8.conv1d, 2: gemm8.conv2d, 3: gemm8.conv3d}
SIZES, KERNEL = (5, 7, 8), (2, 3, 2)
each_rank = pytest.mark.parametrize("rank", CONVOLVE)
each_grouping = pytest.mark.parametrize("groups", [1, 2, 6])


def operands(rank: int, x_type: Any, w_type: Any, groups: int = 1) -> tuple[Array, Array]:
    return random(x_type, 3, *SIZES[-rank:], 6), random(w_type, 18, *KERNEL[-rank:], 6 // groups)


def in_torch(torch: Any, x: Array, w: Array, **geometry: Any) -> Array:
    convolve = getattr(torch.nn.functional, f"conv{x.ndim - 2}d")
    tensors = (torch.from_numpy(value.astype(np.float64)).movedim(-1, 1) for value in (x, w))
    return np.asarray(convolve(*tensors, **geometry).movedim(1, -1).numpy())


@each_rank
@each_grouping
@pytest.mark.parametrize("padding", ["same", "valid", 2])
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_geometry_matches_torch(torch: Any, rank: int, groups: int, padding: Any) -> None:
    x, w = operands(rank, np.uint8, np.int8, groups)
    stride = 1 if padding == "same" else (3, 1, 2)[-rank:]  # as PyTorch demands
    geometry = {"padding": padding, "stride": stride, "dilation": (1, 2, 3)[-rank:]}
    expected = in_torch(torch, x, w, groups=groups, **geometry).astype(np.int32)
    assert_same(CONVOLVE[rank](x, w, groups=groups, **geometry), expected)
    assert_same(CONVOLVE[rank](x, gemm8.pack_filter(w, groups=groups), **geometry), expected)


def test_same_padding_with_a_stride_says_where_the_larger_half_is() -> None:
    x, w = random(np.uint8, 1, 7, 8, 3), random(np.int8, 4, 3, 3, 3)
    y = gemm8.conv2d(x, w, padding="SAME", stride=2)
    assert y.shape == (1, math.ceil(7 / 2), 8 // 2, 4)
    assert_same(y, gemm8.conv2d(x, w, padding=(1, 0, 1, 1), stride=np.array([2, 2])))
    y = gemm8.conv2d(x, w, padding="same_lower", stride=2)
    assert_same(y, gemm8.conv2d(x, w, padding=(1, 1, 1, 0), stride=2))


@each_rank
@each_grouping
@pytest.mark.parametrize("zero_point", [-1, 70000, [0, 255, -300, 7, 1000, 128]], ids=str)
def test_any_input_zero_points(torch: Any, rank: int, groups: int, zero_point: Any) -> None:
    x, w = operands(rank, np.uint8, np.int8, groups)
    y = CONVOLVE[rank](x, w, padding=1, groups=groups, input_zero_point=zero_point)
    expected = in_torch(torch, x.astype(int) - zero_point, w, padding=1, groups=groups)
    assert_same(y, expected.astype(np.int32))


@each_rank
@each_grouping
def test_floats_are_close_to_torch(torch: Any, rank: int, groups: int) -> None:
    x, w = operands(rank, np.float32, np.float32, groups)
    x[1] *= 1000  # each image and each output channel has a scale of its own
    w[2] *= 1000
    y = CONVOLVE[rank](torch.from_numpy(x), torch.from_numpy(w), padding=1, groups=groups).numpy()
    expected = in_torch(torch, x, w, padding=1, groups=groups)
    pixels = tuple(range(1, rank + 1))
    assert y.dtype == np.float32
    assert (((y - expected) ** 2).sum(pixels) < 0.03**2 * (expected**2).sum(pixels)).all()


@each_rank
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_a_filter_over_the_whole_image_is_a_linear_layer(rank: int, dtype: Any) -> None:
    x, w = (random(np.float32, count, *SIZES[-rank:], 6).astype(dtype) for count in (3, 18))
    bias = random(np.float32, 18)
    expected = gemm8.Linear(w.reshape(18, -1), bias)(x.reshape(3, -1))
    for weights in w, pickle.loads(pickle.dumps(gemm8.pack_filter(w))):
        assert_same(CONVOLVE[rank](x, weights, bias=bias).reshape(3, 18), expected)


def test_floats_with_given_scales_equal_their_bytes() -> None:
    x, w = operands(2, np.float32, np.float32)
    scales = np.linspace(0.01, 0.03, 18, dtype=np.float32)
    given = {"input_scale": 0.02, "input_zero_point": np.uint8(131), "filter_scale": scales}
    in_bytes = quantize(x, 0.02, 131, np.uint8), quantize(w.T, scales, 0, np.int8).T
    assert_same(gemm8.conv2d(x, w, padding=1, **given), gemm8.conv2d(*in_bytes, padding=1, **given))


def test_one_scale_for_all_images_and_for_all_groups() -> None:
    x, w = operands(1, np.float32, np.float32, groups=2)
    whole = gemm8.Quantization("symmetric")
    sx, sw = (gemm8.find_quantization(value, whole)[0] for value in (x, w))
    in_bytes = quantize(x, sx, 0, np.int8), quantize(w, sw, 0, np.int8)
    packed = gemm8.pack_filter(w, groups=2, quantization=whole)
    expected = gemm8.conv1d(*in_bytes, groups=2, input_scale=sx, filter_scale=sw)
    assert_same(gemm8.conv1d(x, packed, input_quantization=whole), expected)


def test_nan_spoils_only_its_own_image() -> None:
    x, w = operands(2, np.float32, np.float32)
    clean = gemm8.conv2d(x, w)
    x[1, 2, 3, 4] = np.nan
    assert np.isfinite(gemm8.conv2d(x, w)).all()
    y = gemm8.conv2d(x, w, propagate_nan=True)
    assert np.isnan(y[1]).all()
    assert_same(y[::2], clean[::2])
    w[0] = np.inf
    with pytest.raises(ValueError, match=r"^filter holds NaN or an infinity"):
        gemm8.pack_filter(w, refuse_nan=True)
