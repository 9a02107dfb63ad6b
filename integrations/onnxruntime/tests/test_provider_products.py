"""Each form in which ONNX writes a quantized product."""

import ml_dtypes
import numpy as np
import pytest

from graph_builder import GraphBuilder
from provider_checks import (
    check,
    dynamic_product,
    floats,
    integers,
    middle,
    nodes_of,
    on_gemm8,
    on_host,
    requantized,
    rng,
    scales,
)

K, N = 96, 75
BYTES = [(np.uint8, np.int8), (np.uint8, np.uint8), (np.int8, np.int8)]
DYNAMIC = {"DynamicQuantizeLinear": 1, "MatMulInteger": 1, "Cast": 1, "Mul": 2}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("per_column", [False, True])
def test_dynamic(dtype, per_column):
    g = GraphBuilder(opset=11)
    model = g.model(dynamic_product(g, g.input("x", None), K, N, dtype, per_column))
    feeds = [{"x": floats(*rows, K)} for rows in [(), (1,), (2, 3, 7), (130,)]]
    assert nodes_of(check(model, *feeds), "gemm8") == DYNAMIC


def test_products_share_a_quantizer():
    g = GraphBuilder()
    quantized = g.DynamicQuantizeLinear(g.input("x", [9, K]), outputs=3)
    check(g.model(*(dynamic_product(g, quantized, K, n) for n in (N, 16, 1))), {"x": floats(9, K)})


@pytest.mark.parametrize("output", range(3))
def test_a_quantizer_that_others_read_stays_with_the_host(output):
    g = GraphBuilder()
    quantized = g.DynamicQuantizeLinear(g.input("x", [9, K]), outputs=3)
    model = g.model(dynamic_product(g, quantized, K, N), quantized[output])
    check(model, {"x": floats(9, K)}, left=["DynamicQuantizeLinear"])


def test_a_host_node_between_products_that_share_a_quantizer():
    g = GraphBuilder()
    quantized = g.DynamicQuantizeLinear(g.input("x", [9, K]), outputs=3)
    first, second = (dynamic_product(g, quantized, K, N) for _ in range(2))
    model = g.model(g.Mul(g.Softmax(first), second))
    check(model, {"x": floats(9, K)}, left=["DynamicQuantizeLinear", "Softmax"])


@pytest.mark.parametrize(("a_type", "b_type"), BYTES)
def test_matmul_integer(a_type, b_type):
    g = GraphBuilder()
    a, zero = g.input("a", [2, 5, K], a_type), g.input("zero", [], a_type)
    model = g.model(g.MatMulInteger(a, integers(K, N, dtype=b_type), zero, middle(b_type, N)))
    check(model, {"a": integers(2, 5, K, dtype=a_type), "zero": middle(a_type)})


@pytest.mark.parametrize("fused_quantizer", [False, True])
def test_the_hosts_fused_forms(fused_quantizer):
    g = GraphBuilder()
    x, b, scale = g.input("x", ["m", K]), integers(K, N), scales(N, around=0.01)
    if fused_quantizer:
        y = g.DynamicQuantizeMatMul(x, b, scale, middle(np.int8, N), floats(N))
    else:
        q, a_scale, zero = g.DynamicQuantizeLinear(x, outputs=3)
        y = g.MatMulIntegerToFloat(q, b, a_scale, scale, zero, middle(np.int8, N), floats(N))
    check(g.model(g.Relu(y)), {"x": floats(11, K)})


@pytest.mark.parametrize(("a_type", "b_type"), BYTES)
def test_qlinear_matmul(a_type, b_type):
    g = GraphBuilder()
    a = g.input("a", [3, 11, K], a_type), 0.02, middle(a_type)
    b = integers(K, N, dtype=b_type), scales(N, around=0.01), middle(b_type, N)
    model = g.model(g.QLinearMatMul(*a, *b, 0.21, middle(a_type)))
    check(model, {"a": integers(3, 11, K, dtype=a_type)}, step=1)


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("to_bytes", [False, True])
def test_qgemm(transposed, to_bytes):
    g = GraphBuilder()
    a = g.input("a", [33, K], np.uint8), 0.02, middle(np.uint8)
    b = integers(*(N, K) if transposed else (K, N)), scales(N, around=0.01), np.zeros(N, np.int8)
    rest = [integers(N, dtype=np.int16).astype(np.int32), *[0.21, middle(np.uint8)] * to_bytes]
    model = g.model(g.QGemm(*a, *b, *rest, alpha=0.75, transB=transposed))
    check(model, {"a": integers(33, K, dtype=np.uint8)}, step=to_bytes)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("bias", ["none", "in units of the sum", "of another scale", "floats"])
def test_qdq(dtype, bias):
    g = GraphBuilder()
    a = g.DequantizeLinear(g.input("a", [33, K], dtype), 0.02, middle(dtype))
    scale, offset = scales(N, around=0.01), integers(N, dtype=np.int16).astype(np.int32)
    if bias == "none":
        y = g.MatMul(a, g.DequantizeLinear(integers(K, N), scale, axis=1))
    else:
        unit = scale * np.float32(0.02 if bias == "in units of the sum" else 0.03)
        term = floats(N) if bias == "floats" else g.DequantizeLinear(offset, unit, axis=0)
        y = g.Gemm(a, g.DequantizeLinear(integers(N, K), scale, axis=0), term, transB=1)
    model = g.model(g.QuantizeLinear(g.Relu(y), 0.21, middle(dtype)))
    check(model, {"a": integers(33, K, dtype=dtype)}, step=1)


def test_qdq_gemm_with_factors_and_a_float_result():
    g = GraphBuilder()
    a = g.DequantizeLinear(g.input("a", [33, K], np.uint8), 0.02, middle(np.uint8))
    b = g.DequantizeLinear(integers(K, N), 0.01, middle(np.int8))
    model = g.model(g.Gemm(a, b, g.input("c", [33, N]), alpha=0.5, beta=-3.0))
    check(model, {"a": integers(33, K, dtype=np.uint8), "c": floats(33, N)})


def test_qdq_layers_in_a_row():
    g = GraphBuilder()
    x = requantized(g, g.input("x", [33, K]), 0.02, middle(np.uint8))
    for _ in range(2):
        y = g.MatMul(x, g.DequantizeLinear(integers(K, K), 0.001))
        x = requantized(g, y, 0.02, middle(np.uint8))
    check(g.model(x), {"x": floats(33, K)}, step=0.02, left=["QuantizeLinear", "DequantizeLinear"])


def exact_in_8_bits(m, k, dtype=np.float32):
    """Floats that lose nothing to a symmetric scale for any 16 of them, whoever finds it."""
    x = rng.integers(-127, 127, (m, k), endpoint=True)
    x[:, ::16] = 127
    return (x / 64).astype(dtype)


def matmul_nbits(g, x, k, block_size=32, bits=4, zero_points=False, dtype=np.float32, level=4, n=N):
    blocks = -(-k // block_size)
    codes = integers(n, blocks, block_size * bits // 8, dtype=np.uint8)
    zeros = integers(n, -(-blocks * bits // 8), dtype=np.uint8) if zero_points else None
    scale, bias = scales(n, blocks, around=0.01).astype(dtype), floats(n, dtype=dtype)
    shape = {"K": k, "N": n, "block_size": block_size, "bits": bits}
    return g.MatMulNBits(x, codes, scale, zeros, None, bias, accuracy_level=level, **shape)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(("k", "block_size"), [(96, 32), (80, 16), (300, 128), (40, 64)])
@pytest.mark.parametrize("zero_points", [False, True])
def test_matmul_nbits(bits, k, block_size, zero_points):
    g = GraphBuilder()
    model = g.model(matmul_nbits(g, g.input("x", ["m", k]), k, block_size, bits, zero_points))
    check(model, {"x": exact_in_8_bits(1, k)}, {"x": exact_in_8_bits(19, k)})


def test_matmul_nbits_in_half_precision():
    g = GraphBuilder()
    y = matmul_nbits(g, g.input("x", [7, K], np.float16), K, dtype=np.float16)
    model = g.model(g.Add(y, floats(N, dtype=np.float16)))
    check(model, {"x": exact_in_8_bits(7, K, np.float16)}, tolerance=2**-9)


def test_matmul_nbits_keeps_float_activations_unless_told():
    g = GraphBuilder()
    model = g.model(matmul_nbits(g, g.input("x", [7, K]), K, level=0))
    check(model, {"x": floats(7, K)}, left=["MatMulNBits"])
    check(model, {"x": exact_in_8_bits(7, K)}, quantize_activations=True)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8])
@pytest.mark.parametrize("zero_points", [False, True])
def test_blocked_qdq(dtype, zero_points):
    def codes(rows):
        limits = ml_dtypes.iinfo(dtype)
        return rng.integers(int(limits.min), int(limits.max) + 1, (rows, 74)).astype(dtype)

    g = GraphBuilder()
    zeros = codes(3) if zero_points else None
    b = g.DequantizeLinear(codes(K), scales(3, 74, around=0.01), zeros, axis=0, block_size=32)
    check(g.model(g.MatMul(g.input("x", [7, K]), b)), {"x": exact_in_8_bits(7, K)})


@pytest.mark.parametrize("form", ["dynamic", "blocks"])
@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("rows", "threads"), [(4, 1), (2001, 3)])
def test_an_input_that_is_not_finite(form, bad, rows, threads):
    g = GraphBuilder()
    x = g.input("x", [rows, K])
    y = dynamic_product(g, x, K, N) if form == "dynamic" else matmul_nbits(g, x, K)
    model, feed = g.model(g.Relu(y)), {"x": floats(rows, K)}
    feed["x"][-1, -1] = bad
    (found,) = on_gemm8(model, threads).run(None, feed)
    expected = np.full(found.shape, form == "dynamic" and np.isinf(bad))
    expected[-1] = True
    # What the host makes of a NaN depends on its place in a vector.
    if np.isinf(bad):
        assert expected[np.isnan(on_host(model).run(None, feed)[0])].all()
    assert np.array_equal(np.isnan(found), expected) and not np.isinf(found).any()


@pytest.mark.parametrize("make", [np.zeros_like, np.abs, lambda x: -np.abs(x), lambda x: x * 1e-30])
def test_dynamic_ranges(make):
    g = GraphBuilder()
    model, feed = g.model(dynamic_product(g, g.input("x", None), K, N)), {"x": make(floats(5, K))}
    found, expected = (session(model).run(None, feed) for session in (on_gemm8, on_host))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_blocked_weights_with_few_columns_are_left():
    g = GraphBuilder()
    model = g.model(matmul_nbits(g, g.input("x", [7, K]), K, n=5))
    check(model, {"x": floats(7, K)}, left=["MatMulNBits"])
    check(model, {"x": exact_in_8_bits(7, K)}, take_all=True)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_scales_that_fit_16_bits(dtype):
    g = GraphBuilder()
    scale = scales(N, 3, around=0.01 if dtype == np.float16 else 1e-12).astype(dtype)
    operands = g.input("x", [7, K]), integers(N, 3, 16, dtype=np.uint8), scale.astype(np.float32)
    y = g.MatMulNBits(*operands, K=K, N=N, block_size=32, accuracy_level=4)
    check(g.model(y), {"x": exact_in_8_bits(7, K)})


def test_a_dead_column_whose_offset_fills_32_bits():
    g = GraphBuilder()
    scale, offset = scales(N, around=0.01), integers(N, dtype=np.int16).astype(np.int32)
    scale[[3, 70]], offset[[3, 70]] = 2e-7, [2_140_000_000, -2_140_000_000]
    a = g.input("a", [33, K], np.uint8), 0.02, middle(np.uint8)
    y = g.QGemm(*a, integers(K, N), scale, np.zeros(N, np.int8), offset, 0.21, middle(np.uint8))
    check(g.model(y), {"a": integers(33, K, dtype=np.uint8)}, step=1)


DECLINED = {
    "weights that are an input": lambda g, a: g.MatMulInteger(a, g.Transpose(a)),
    "a batch of weights": lambda g, a: g.MatMulInteger(a, integers(2, K, N)),
    "float weights": lambda g, a: g.MatMul(g.DequantizeLinear(a, 0.1), floats(K, N)),
    "scales along K": lambda g, a: g.MatMul(
        g.DequantizeLinear(a, 0.1), g.DequantizeLinear(integers(K, K), scales(K, around=1), axis=0)
    ),
    "scales along the input": lambda g, a: g.MatMul(
        g.DequantizeLinear(a, scales(K, around=1)), g.DequantizeLinear(integers(K, K), 0.1)
    ),
    "float activations": lambda g, a: g.MatMul(
        g.Cast(a, to=1), g.DequantizeLinear(integers(K, N), 0.1)
    ),
    "a transposed input": lambda g, a: g.Gemm(
        g.DequantizeLinear(a, 0.1), g.DequantizeLinear(integers(K, N), 0.1), transA=1
    ),
    "16-bit weights": lambda g, a: g.MatMul(
        g.DequantizeLinear(a, 0.1), g.DequantizeLinear(integers(K, N, dtype=np.int16), 0.1)
    ),
}


@pytest.mark.parametrize("case", DECLINED)
def test_declined(case):
    g = GraphBuilder()
    session = on_gemm8(g.model(DECLINED[case](g, g.input("a", [K, K], np.uint8))), take_all=True)
    assert not nodes_of(session, "gemm8")
    session.run(None, {"a": integers(K, K, dtype=np.uint8)})
