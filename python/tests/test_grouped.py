"""Weights with scales along K, beside the libraries whose formats they are."""

import gc
import mmap
import pickle

import gguf
import numpy as np
import onnx
import onnxruntime
import pytest

import gemm8
from gemm8 import ops

TYPES = [
    "Q4_0",
    "Q4_1",
    "Q5_0",
    "Q5_1",
    "Q8_0",
    "Q2_K",
    "Q3_K",
    "Q4_K",
    "Q5_K",
    "Q6_K",
    "IQ4_NL",
    "MXFP4",
]


def random_tensor(name, rows, k, limit=np.inf):
    """Random blocks, of those whose weights are finite and below the limit."""
    kind = gguf.GGMLQuantizationType[name]
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    count = rows * k // weights
    blocks = np.random.default_rng(1).integers(0, 256, (20 * count, size), np.uint8)
    with np.errstate(all="ignore"):
        kept = blocks[(np.abs(gguf.quants.dequantize(blocks, kind)) < limit).all(axis=1)]
    data = kept[:count].reshape(rows, k // weights * size)
    return data, gguf.quants.dequantize(data, kind)


def rounded(x, span):
    """x as a call quantizes it, in float64."""
    parts = x.reshape(len(x), -1, span)
    scales = np.abs(parts).max(axis=2, keepdims=True) / np.float32(127)
    return (np.rint(parts / scales).astype(np.float64) * scales).reshape(x.shape)


def join(fields, bits):
    """Packs the last dimension into bytes, the lowest bits first."""
    parts = fields.reshape(*fields.shape[:-1], -1, 8 // bits)
    return (parts << np.arange(0, 8, bits)).sum(axis=-1).astype(np.uint8, order="C")


@pytest.mark.parametrize("name", TYPES)
def test_a_gguf_tensor_has_the_weights_that_gguf_finds_and_comes_back_whole(name):
    data, weights = random_tensor(name, 37, 512)
    packed = pickle.loads(pickle.dumps(gemm8.pack_gguf(data, name)))
    assert (packed.shape, packed.gguf_type) == ((512, 37), name)
    np.testing.assert_array_equal(packed.dequantize(), weights.T)
    np.testing.assert_array_equal(packed.to_gguf(), data)
    np.testing.assert_array_equal(packed.select([36, 2]).to_gguf(), data[[36, 2]])


@pytest.mark.parametrize("name", TYPES)
def test_a_layer_gives_one_result_on_each_isa_and_for_a_row_alone(name):
    data, weights = random_tensor(name, 37, 512, limit=100)
    rng = np.random.default_rng(2)
    x, bias = rng.standard_normal((9, 512), np.float32), rng.standard_normal(37, np.float32)
    layer = gemm8.Linear(gemm8.pack_gguf(data, gguf.GGMLQuantizationType[name], bias=bias))
    y = layer(x)
    exact = rounded(x, layer.packed.group_size) @ weights.T + bias
    assert (np.abs(y - exact) <= 1e-6 * (np.abs(x) @ np.abs(weights.T) + np.abs(bias))).all()
    np.testing.assert_array_equal(layer(x[4]), y[4])
    np.testing.assert_array_equal(layer(x, post_ops=[ops.relu()]), np.maximum(y, 0))
    for isa in gemm8.available_isas():
        np.testing.assert_array_equal(gemm8.matmul(x, layer.packed, isa=isa), y)


def test_experts_are_a_batch():
    data, weights = random_tensor("Q4_K", 12, 256)
    packed = gemm8.pack_gguf(data.reshape(3, 4, -1), "q4_k")
    np.testing.assert_array_equal(packed.dequantize(), weights.reshape(3, 4, 256).swapaxes(1, 2))
    np.testing.assert_array_equal(packed.to_gguf(), data.reshape(3, 4, -1))


def test_a_bad_tensor_is_refused_with_its_cause():
    data = np.zeros((2, 144), np.uint8)
    with pytest.raises(ValueError, match="truncated, or its K is no multiple of 256"):
        gemm8.pack_gguf(data[:, :-1], "Q4_K")
    with pytest.raises(ValueError, match='"IQ1_S" is unknown'):
        gemm8.pack_gguf(data, "IQ1_S")
    with pytest.raises(ValueError, match="shape"):
        gemm8.pack_gguf(data.ravel(), "Q4_K")
    with pytest.raises(TypeError, match="uint8"):
        gemm8.pack_gguf(data.view(np.float32), "Q4_K")
    with pytest.raises(ValueError, match="GGUF"):
        gemm8.pack(data).to_gguf()
    with pytest.raises(ValueError, match="dequantize"):
        gemm8.pack_gguf(data, "Q4_K").unpack()


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize("block_size", [16, 32, 128])
def test_matmul_nbits_has_the_weights_that_onnx_runtime_finds(bits, has_zero_points, block_size):
    k, n = 144, 19
    blocks = -(-k // block_size)
    rng = np.random.default_rng(3)
    inputs = {
        "b": rng.integers(0, 256, (n, blocks, block_size * bits // 8), np.uint8),
        "scales": rng.integers(-999, 999, (n, blocks)).astype(np.float32) / 64,
    }
    if has_zero_points:
        inputs["zero_points"] = rng.integers(0, 256, (n, -(-blocks * bits // 8)), np.uint8)
    make, real = onnx.helper, onnx.TensorProto.FLOAT
    attributes = {"K": k, "N": n, "bits": bits, "block_size": block_size}
    graph = make.make_graph(
        [
            make.make_node(
                "MatMulNBits", ["a", *inputs], ["y"], domain="com.microsoft", **attributes
            )
        ],
        "layer",
        [make.make_tensor_value_info("a", real, [k, k])],
        [make.make_tensor_value_info("y", real, [k, n])],
        [onnx.numpy_helper.from_array(array, name) for name, array in inputs.items()],
    )
    sets = [make.make_opsetid("", 21), make.make_opsetid("com.microsoft", 1)]
    model = make.make_model(graph, opset_imports=sets, ir_version=10).SerializeToString()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    (weights,) = session.run(None, {"a": np.eye(k, dtype=np.float32)})

    packed = gemm8.pack_matmul_nbits(**inputs, k=k, bits=bits, block_size=block_size)
    np.testing.assert_array_equal(packed.dequantize(), weights)
    np.testing.assert_array_equal(gemm8.matmul(np.eye(k, dtype=np.int8), packed), weights)

    b, scales, zero_points = gemm8.to_matmul_nbits(packed)
    used = k * bits // 8
    np.testing.assert_array_equal(b.reshape(n, -1)[:, :used], inputs["b"].reshape(n, -1)[:, :used])
    np.testing.assert_array_equal(scales, inputs["scales"], strict=True)
    assert (zero_points is not None) == has_zero_points
    again = gemm8.pack_matmul_nbits(b, scales, zero_points, k=k, bits=bits, block_size=block_size)
    assert again.to_bytes() == packed.to_bytes()


def test_matmul_nbits_takes_only_whole_float_zero_points_and_fitting_shapes():
    b, scales = np.full((1, 3, 16), 0x44, np.uint8), np.ones(3, np.float32)
    packed = gemm8.pack_matmul_nbits(b, scales, 3 * scales, k=80, block_size=32)
    assert gemm8.matmul(np.ones(80, np.int8), packed) == 80
    with pytest.raises(NotImplementedError, match="whole numbers"):
        gemm8.pack_matmul_nbits(b, scales, scales / 2, k=80, block_size=32)
    with pytest.raises(ValueError, match="these weights need"):
        gemm8.pack_matmul_nbits(b, scales, k=100, block_size=32)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("is_scattered", [False, True])
def test_gptq(bits, is_scattered):
    rng = np.random.default_rng(4)
    codes, zeros = rng.integers(0, 2**bits, (160, 32)), rng.integers(1, 2**bits, (3, 32))
    scales = (rng.integers(1, 64, (3, 32)) / 64).astype(np.float16)
    g_idx = (rng.permutation(160) if is_scattered else np.arange(160)) // 64
    qweight, qzeros = join(codes.T, bits).view(np.int32).T, join(zeros - 1, bits).view(np.int32)
    packed = gemm8.pack_gptq(qweight, qzeros, scales, g_idx, group_size=64, bits=bits)
    weights = (codes - zeros[g_idx]) * scales[g_idx].astype(np.float64)
    np.testing.assert_array_equal(packed.dequantize(), weights)
    np.testing.assert_array_equal(packed.unpack(), codes)
    np.testing.assert_array_equal(gemm8.matmul(np.eye(160, dtype=np.int8), packed), weights)
    for got, given in zip(gemm8.to_gptq(packed), (qweight, qzeros, scales, g_idx), strict=True):
        np.testing.assert_array_equal(got, given)


def test_awq_comes_back_bit_for_bit_and_converts():
    rng = np.random.default_rng(6)
    qweight, qzeros = (rng.integers(-(2**31), 2**31, (rows, 5), np.int32) for rows in (96, 3))
    scales = rng.standard_normal((3, 40)).astype(np.float16)
    packed = gemm8.pack_awq(qweight, qzeros, scales, group_size=32)
    for got, given in zip(gemm8.to_awq(packed), (qweight, qzeros, scales), strict=True):
        np.testing.assert_array_equal(got, given, strict=True)
    assert gemm8.pack_gptq(*gemm8.to_gptq(packed), group_size=32).to_bytes() == packed.to_bytes()


def test_plain_groups_come_back_and_a_format_refuses_what_it_cannot_hold():
    rng = np.random.default_rng(7)
    codes, zeros = rng.integers(-8, 8, (64, 8), np.int8), rng.integers(8, 99, (2, 8))
    scales, order = rng.random((2, 8), np.float32), np.arange(64) % 2
    packed = gemm8.pack(
        codes, scale=scales, zero_point=zeros, group_size=32, bits=4, row_groups=order
    )
    got = packed.unpack(), packed.scales, packed.zero_points, packed.row_groups
    for values, given in zip(got, (codes, scales, zeros, order), strict=True):
        np.testing.assert_array_equal(values, given)
    with pytest.raises(ValueError, match="row_groups"):
        gemm8.to_awq(packed)
    with pytest.raises(ValueError, match="do not fit"):
        gemm8.to_gptq(packed)
    with pytest.raises(ValueError, match="integers in groups"):
        gemm8.to_matmul_nbits(gemm8.pack(codes))


def test_weights_go_into_the_callers_memory_and_keep_it_alive():
    data, weights = random_tensor("Q4_K", 5, 256)
    packed = gemm8.pack_gguf(data, "Q4_K", into=lambda n: np.frombuffer(mmap.mmap(-1, n), np.uint8))
    gc.collect()
    np.testing.assert_array_equal(packed.dequantize(), weights.T)
    memory = np.frombuffer(mmap.mmap(-1, 1 << 16), np.uint8)
    plain = gemm8.pack(data, into=memory)
    assert memory[: plain.nbytes].tobytes() == gemm8.pack(data).to_bytes()
    with pytest.raises(ValueError, match="multiple of 64"):
        gemm8.pack(data, into=memory[1:])
    with pytest.raises(ValueError, match=str(plain.nbytes)):
        gemm8.pack(data, into=memory[:64])
    with pytest.raises(ValueError, match="overlaps"):
        gemm8.pack(memory[:64].reshape(8, 8), into=memory)


@pytest.mark.parametrize("b_group_size", [None, 16, 64])
def test_bytes_with_scales_and_zero_points_along_k(b_group_size):
    rng = np.random.default_rng(8)
    a, b = rng.integers(0, 256, (2, 5, 80), np.uint8), rng.integers(-8, 8, (80, 7), np.int8)
    scales, zeros = 2.0 ** rng.integers(-2, 2, (2, 5, 3)), rng.integers(0, 256, (5, 3))
    weights = gemm8.pack(b, scale=1.0, group_size=b_group_size) if b_group_size else b
    y = gemm8.matmul(a, weights, a_scale=scales, a_zero_point=zeros, a_group_size=32)
    group = np.arange(80) // 32
    np.testing.assert_array_equal(y, ((a - zeros[:, group]) * scales[..., group]) @ b)


def test_the_order_of_columns_in_an_awq_word():
    qweight, qzeros = np.full((32, 1), 0x76543210, np.int32), np.full((1, 1), 0x10, np.int32)
    packed = gemm8.pack_awq(qweight, qzeros, np.ones((1, 8), np.float16), group_size=-1)
    np.testing.assert_array_equal(packed.dequantize()[5], [0, 4, 0, 5, 2, 6, 3, 7])


@pytest.mark.parametrize(("kind", "steps"), [("symmetric", 7), ("asymmetric", 15)])
def test_floats_are_quantized_to_within_half_a_step_of_their_group(kind, steps):
    rng = np.random.default_rng(5)
    groups = rng.standard_normal((4, 32, 9), np.float32) * np.float32(
        [[[1]], [[99]], [[1e-3]], [[5]]]
    )
    packed = gemm8.pack(
        groups.reshape(128, 9), quantization=gemm8.Quantization(kind), group_size=32, bits=4
    )
    width = np.abs(groups).max(axis=1) if kind == "symmetric" else np.ptp(groups, axis=1)
    error = np.abs(packed.dequantize().reshape(groups.shape) - groups).max(axis=1)
    assert (error <= 0.5001 * width / steps).all()
    assert (packed.bits, packed.group_size) == (4, 32)
