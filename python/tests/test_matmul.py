import math
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import gemm8
from arrays import Array, assert_same, product, quantize, random
from gemm8 import ops

A, B = random(np.uint8, 7, 70), random(np.int8, 70, 19)


@pytest.mark.parametrize("isa", gemm8.available_isas())
@pytest.mark.parametrize("a_type", [np.uint8, np.int8])
@pytest.mark.parametrize("b_type", [np.uint8, np.int8])
def test_sums_are_exact(isa: Any, a_type: Any, b_type: Any) -> None:
    a, b = random(a_type, 33, 500), random(b_type, 500, 70)
    assert_same(gemm8.matmul(a, b, isa=isa), product(a, b))
    assert_same(gemm8.matmul(a, gemm8.pack(b), isa=isa, threads=2), product(a, b))


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((5,), (5,)),
        ((5,), (5, 3)),
        ((4, 5), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 4, 5), (5,)),
        ((2, 4, 5), (5, 3)),
        ((2, 1, 4, 5), (3, 5, 6)),
        ((1, 1), (1, 1)),
        ((0, 5), (5, 3)),
        ((4, 0), (0, 3)),
        ((4, 5), (5, 0)),
        ((0, 4, 5), (5, 3)),
        ((2, 4, 0), (2, 0, 3)),
        ((2, 0, 5), (2, 5, 3)),
    ],
)
def test_shapes_follow_numpy(a_shape: tuple[int, ...], b_shape: tuple[int, ...]) -> None:
    a, b = random(np.uint8, *a_shape), random(np.int8, *b_shape)
    expected = product(a, b)
    assert_same(gemm8.matmul(a, b), expected)
    term = random(np.float32, *expected.shape)
    assert_same(gemm8.matmul(a, b, post_ops=[ops.add(term)]), expected.astype(np.float32) + term)


@pytest.mark.parametrize("batch", [(), (3,)])
def test_scales_and_zero_points_per_row_and_column(batch: tuple[int, ...]) -> None:
    a = random(np.uint8, *batch, 7, 70)
    za, zb = random(np.uint8, *batch, 7, 1), random(np.int8, 19)
    sa, sb = random(np.float32, *batch, 7, 1), random(np.float32, *batch, 1, 19)
    y = gemm8.matmul(a, B, a_scale=sa, a_zero_point=za, b_scale=sb, b_zero_point=zb)
    assert_same(y, product(a, B, za, zb).astype(np.float32) * (sa * sb))


@pytest.mark.parametrize("per", ["tensor", "row"])
@pytest.mark.parametrize("shape", [(19,), (7, 1), (3, 1, 1), (3, 1, 19), (7, 19), (3, 7, 19)])
def test_a_batch_equals_its_members(per: Any, shape: tuple[int, ...]) -> None:
    x, how = random(np.float32, 3, 7, 70), gemm8.Quantization("asymmetric", per)
    bias = random(np.float32, *shape)
    y = gemm8.matmul(x, B, a_quantization=how, bias=bias)
    for i, member in enumerate(np.broadcast_to(bias, y.shape)):
        assert_same(y[i], gemm8.matmul(x[i], B, a_quantization=how, bias=member))


def test_a_vector_of_zero_points_of_a_goes_down_the_rows() -> None:
    za = list(range(7))
    for a in (A, random(np.uint8, 7, 7, 70)):
        assert_same(gemm8.matmul(a, B[:, :7], a_zero_point=za), product(a, B[:, :7], np.c_[za]))


def test_offset_and_accumulate_are_exact() -> None:
    offset, old = random(np.int32, 19) // 4, random(np.int32, 7, 19) // 4
    out = old.copy()
    assert gemm8.matmul(A, B, offset=offset, accumulate=True, out=out) is out
    assert_same(out, product(A, B) + offset + old)


@pytest.mark.parametrize(("zero_point", "dtype"), [(np.uint8(99), np.uint8), (-3, np.int8)])
def test_quantized_result(zero_point: Any, dtype: Any) -> None:
    y = gemm8.matmul(A, B, c_scale=700.0, c_zero_point=zero_point)
    assert_same(y, quantize(product(A, B).astype(np.float32), 700, zero_point, dtype))


@pytest.mark.parametrize("per", ["tensor", "row"])
@pytest.mark.parametrize(("kind", "dtype"), [("symmetric", np.int8), ("asymmetric", np.uint8)])
def test_floats_are_quantized_in_the_call(per: Any, kind: Any, dtype: Any) -> None:
    x, how = random(np.float32, 7, 70), gemm8.Quantization(kind, per)
    scale, zero_point = gemm8.find_quantization(x, how)
    sums = product(quantize(x, scale, zero_point, dtype), B, zero_point)
    expected = sums.astype(np.float32) * scale
    assert_same(gemm8.matmul(x, B, a_quantization=how), expected)
    given = gemm8.Quantization(dtype=dtype)
    y = gemm8.matmul(x, B, a_quantization=given, a_scale=scale, a_zero_point=zero_point)
    assert_same(y, expected)


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


T = np.linspace(0.5, 2, 19, dtype=np.float32)
FORMULAS: list[tuple[ops.PostOp, Callable[[Array], Any]]] = [
    (ops.relu(), lambda x: np.maximum(x, 0)),
    (ops.leaky_relu(0.1), lambda x: np.where(x > 0, x, 0.1 * x)),
    (ops.prelu(T), lambda x: np.where(x > 0, x, T * x)),
    (ops.clip(-1, 2), lambda x: np.clip(x, -1, 2)),
    (ops.gelu_tanh(), lambda x: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))),
    (ops.gelu_erf(), lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2),
    (ops.tanh(), np.tanh),
    (ops.sigmoid(), sigmoid),
    (ops.swish(2), lambda x: x * sigmoid(2 * x)),
    (ops.hardsigmoid(), lambda x: np.clip(x / 6 + 0.5, 0, 1)),
    (ops.hardswish(), lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    (ops.elu(2), lambda x: np.where(x > 0, x, 2 * np.expm1(x))),
    (ops.exp(), np.exp),
    (ops.absolute(), np.abs),
    (ops.square(), np.square),
    (ops.sqrt(), lambda x: np.sqrt(np.where(x < 0, np.nan, x))),
    (ops.rint(), np.rint),
    (ops.linear(2, 3), lambda x: 2 * x + 3),
    (ops.scale_shift(T, 3), lambda x: x * T + 3),
    (ops.add(T, 2), lambda x: x + 2 * T),
    (ops.subtract(T), lambda x: x - T),
    (ops.multiply(T), lambda x: x * T),
    (ops.divide(T), lambda x: x / T),
    (ops.minimum(T), lambda x: np.minimum(x, T)),
    (ops.maximum(T), lambda x: np.maximum(x, T)),
    (ops.add_out(2, 1), lambda x: x + (5 - 1) * 2),
    (ops.softplus(2), lambda x: np.logaddexp(0, 2 * x) / 2),
    (ops.mish(), lambda x: x * np.tanh(np.logaddexp(0, x))),
]


def test_every_post_op_has_a_formula() -> None:
    assert [step.op for step, _ in FORMULAS] == list(ops.Op)


@pytest.mark.parametrize(("step", "formula"), FORMULAS, ids=[op.name for op in ops.Op])
def test_post_op(step: ops.PostOp, formula: Callable[[Array], Any]) -> None:
    out = np.full((7, 19), 5, np.float32)
    gemm8.matmul(A, B, a_scale=2**-15, post_ops=[step], out=out)
    np.testing.assert_allclose(out, formula(product(A, B) / 2**15), rtol=1e-6, atol=1e-6)


def test_other_threads_run_during_a_call() -> None:
    a, b = random(np.uint8, 256, 512), gemm8.pack(random(np.int8, 512, 512))
    go, ran = threading.Event(), threading.Event()

    def other() -> None:
        go.wait()
        ran.set()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the GIL moves only when it is given up
    thread = threading.Thread(target=other)
    try:
        thread.start()
        go.set()
        # With `out`, the overlap check would give up the GIL too.
        for _ in range(2000):
            out = gemm8.matmul(a, b, threads=1)
            if ran.is_set():
                break
        assert ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        thread.join()
    assert_same(out, product(a, b.unpack()))


def test_settings() -> None:
    best, threads = gemm8.get_isa(), gemm8.get_num_threads()
    try:
        gemm8.set_max_isa("portable")
        gemm8.set_num_threads(3)
        assert (gemm8.available_isas(), gemm8.get_num_threads()) == (["portable"], 3)
        with pytest.raises(NotImplementedError, match="avx2"):
            gemm8.matmul(A, B, isa="avx2")
    finally:
        gemm8.set_max_isa(best)
        gemm8.set_num_threads(None)
    assert (gemm8.get_isa(), gemm8.get_num_threads()) == (best, threads)


@pytest.mark.parametrize(
    "bias", [np.arange(7, dtype=np.float16), np.arange(14.0)[::2], np.ones((3, 1)), 2.5]
)
def test_linear_takes_a_bias_and_threads_in_the_call(bias) -> None:
    rng = np.random.default_rng(0)
    weight, x = rng.standard_normal((7, 9), np.float32), rng.standard_normal((3, 9), np.float32)
    layer = gemm8.Linear(weight)
    expected = gemm8.matmul(x, layer.packed, a_quantization=layer.input_quantization, bias=bias)
    assert np.array_equal(layer(x, bias=bias, threads=2), expected)
    with pytest.raises(ValueError, match="threads is 0"):
        layer(x, bias=bias, threads=0)
