"""What find_quantization gives must quantize to the type that it was found for."""

import pickle
from typing import Any

import numpy as np
import pytest

import gemm8
from arrays import assert_same, quantize, random

X, B = random(np.float32, 7, 19), random(np.int8, 19, 5)
SMALL = np.array([-1, 0, 1, 3], np.float32)
ASYMMETRIC, UNSIGNED = gemm8.Quantization("asymmetric"), gemm8.Quantization(dtype=np.uint8)


@pytest.fixture(params=["array", pytest.param("tensor", marks=pytest.mark.torch)])
def given(request: pytest.FixtureRequest) -> Any:
    return request.getfixturevalue("torch").tensor if request.param == "tensor" else np.array


def test_asymmetric_parameters_give_uint8(given: Any) -> None:
    scale, zero_point = gemm8.find_quantization(given(SMALL), ASYMMETRIC)
    for same in (zero_point, zero_point.reshape(1), pickle.loads(pickle.dumps(zero_point))):
        q = gemm8.elementwise(given(SMALL), c_scale=scale, c_zero_point=same)
        assert_same(np.asarray(q), np.array([0, 64, 128, 255], np.uint8))


def test_arithmetic_with_them_does_not_wrap_and_gives_plain_numbers(given: Any) -> None:
    scale, zero_point = gemm8.find_quantization(given(SMALL), ASYMMETRIC)
    assert np.asarray(zero_point).dtype == np.int32
    signed = np.array([-128, -64, 0, 127], np.int8)
    assert_same(gemm8.elementwise(SMALL, c_scale=scale, c_zero_point=zero_point - 128), signed)
    assert (np.array([0, 255], np.uint8) - np.asarray(zero_point)).tolist() == [-64, 191]
    zero_point -= 128
    assert_same(gemm8.elementwise(SMALL, c_scale=scale, c_zero_point=zero_point), signed)


@pytest.mark.parametrize("per", ["tensor", "row", "column"])
@pytest.mark.parametrize(("kind", "dtype"), [("symmetric", np.int8), ("asymmetric", np.uint8)])
def test_every_call_that_quantizes(given: Any, per: Any, kind: Any, dtype: Any) -> None:
    how = gemm8.Quantization(kind, per)
    scale, zero_point = gemm8.find_quantization(given(X), how)
    q = quantize(X, np.asarray(scale), np.asarray(zero_point), dtype)
    output: Any = {"c_scale": scale, "c_zero_point": zero_point, "bias": X}
    zeros, weights = np.zeros((7, 1), np.int8), np.zeros((19, 1), np.int8)
    assert_same(gemm8.elementwise(np.zeros_like(X), **output), q)
    assert_same(gemm8.matmul(zeros, weights.T, **output), q)
    y = gemm8.conv2d(zeros.reshape(1, 1, 7, 1), weights.reshape(19, 1, 1, 1), **output)
    assert_same(y[0, 0], q)
    if per != "column":
        y = gemm8.matmul(X, B, a_scale=scale, a_zero_point=zero_point)
        assert_same(y, gemm8.matmul(X, B, a_quantization=how))
    if per != "row":
        assert_same(gemm8.pack(X, scale=scale, zero_point=zero_point).unpack(), q)


def test_a_uint8_zero_point_means_uint8_and_a_named_type_wins() -> None:
    zero_point = np.uint8(100)
    y = gemm8.matmul(X, B, a_scale=0.02, a_zero_point=zero_point)
    assert_same(y, gemm8.matmul(X, B, a_scale=0.02, a_zero_point=100, a_quantization=UNSIGNED))
    assert gemm8.pack(X, scale=0.02, zero_point=zero_point).dtype == np.uint8
    signed = gemm8.Quantization(dtype=np.int8)
    assert gemm8.pack(X, scale=0.02, zero_point=zero_point, quantization=signed).dtype == np.int8


def test_a_plain_zero_point_beyond_int8_is_warned_of() -> None:
    with pytest.warns(RuntimeWarning, match="^c_zero_point holds 128") as warnings:
        assert gemm8.elementwise(SMALL, c_zero_point=128).dtype == np.int8
    assert warnings[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="^a_zero_point holds 200"):
        gemm8.matmul(X, B, a_scale=1, a_zero_point=200)
