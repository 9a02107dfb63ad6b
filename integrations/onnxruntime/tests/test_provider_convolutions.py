import numpy as np
import pytest

from graph_builder import GraphBuilder
from provider_checks import (
    check,
    floats,
    integers,
    middle,
    nodes_of,
    on_gemm8,
    scales,
    with_unsigned_weights,
)

# The filter's shape, and the attributes. The input has 12 channels.
WINDOWS = [
    ((20, 12, 1, 1), {}),
    ((20, 12, 3, 3), {"pads": [1, 0, 2, 1], "strides": [2, 1]}),
    ((20, 12, 3, 2), {"dilations": [2, 3], "auto_pad": "VALID"}),
    ((20, 12, 4, 3), {"strides": [2, 3], "auto_pad": "SAME_UPPER"}),
    ((20, 12, 4, 2), {"auto_pad": "SAME_LOWER"}),
    ((18, 4, 3, 3), {"group": 3}),
    ((12, 1, 3, 3), {"group": 12, "pads": [1] * 4}),
    ((20, 12, 2, 3, 2), {"pads": [1, 0, 2, 0, 1, 1], "strides": [2, 1, 3], "dilations": [2, 1, 1]}),
    ((20, 12, 5), {"pads": [3, 1], "strides": [2], "dilations": [2]}),
]


def image(shape, dtype=np.uint8):
    return integers(2, 12, *(5, 9, 14)[5 - len(shape) :], dtype=dtype)


@pytest.mark.parametrize(("shape", "attributes"), WINDOWS)
def test_conv_integer(shape, attributes):
    g = GraphBuilder()
    x, weights = g.input("x", None, np.uint8), integers(*shape, dtype=np.uint8)
    y = g.ConvInteger(x, weights, middle(np.uint8), middle(np.uint8), **attributes)
    check(g.model(y), {"x": image(shape)})


def dynamic_convolution(shape):
    g = GraphBuilder()
    q, scale, zero = g.DynamicQuantizeLinear(g.input("x", None), outputs=3)
    sums = g.ConvInteger(q, integers(*shape, dtype=np.uint8), zero, middle(np.uint8))
    y = g.Mul(g.Cast(sums, to=1), g.Mul(scale, 0.01))
    return g.model(g.Relu(g.Add(y, floats(1, 20, *[1] * (len(shape) - 2)))))


@pytest.mark.parametrize("shape", [(20, 12, 3, 3), (20, 12, 3)])
def test_dynamic_convolution(shape):
    check(dynamic_convolution(shape), {"x": floats(*image(shape).shape)})


def test_nan_stays_in_its_image():
    x = floats(2, 12, 9, 14)
    x[1, 3, 4, 5] = np.nan
    (found,) = on_gemm8(dynamic_convolution((20, 12, 3, 3))).run(None, {"x": x})
    assert np.isfinite(found[0]).all() and np.isnan(found[1]).all()


def convolve(g, form, x, shape, **attributes):
    """x and the result are bytes, with their scale and zero point."""
    scale = scales(shape[0], around=0.01 / np.prod(shape[1:]) ** 0.5)
    bias, weights = integers(shape[0], dtype=np.int8).astype(np.int32) * 20, integers(*shape)
    result = np.float32(0.0237), middle(x[2].dtype)
    if form == "QOperator":
        zeros = np.zeros(shape[0], np.int8)
        return g.QLinearConv(*x, weights, scale, zeros, *result, bias, **attributes), *result
    operands = g.DequantizeLinear(*x), g.DequantizeLinear(weights, scale, axis=0)
    y = g.Conv(*operands, g.DequantizeLinear(bias, scale * x[1], axis=0), **attributes)
    return g.QuantizeLinear(y, *result), *result


def bytes_input(g, shape=None, dtype=np.uint8):
    return g.input("x", shape, dtype), np.float32(0.02), middle(dtype)


@pytest.mark.parametrize("form", ["QOperator", "QDQ"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(("shape", "attributes"), WINDOWS)
def test_static_convolution(form, dtype, shape, attributes):
    g = GraphBuilder()
    y = convolve(g, form, bytes_input(g, dtype=dtype), shape, **attributes)
    check(g.model(y[0]), {"x": image(shape, dtype)}, step=1, take_all=True)


@pytest.mark.parametrize("form", ["QOperator", "QDQ"])
def test_a_residual_block_is_one_node(form):
    g = GraphBuilder()
    x = bytes_input(g, ["batch", 12, 9, 14])
    inner = convolve(g, form, x, (24, 12, 3, 3), pads=[1] * 4)
    y, result = convolve(g, form, inner, (12, 24, 1, 1)), (0.0371, middle(np.uint8))
    if form == "QOperator":
        total = g.QLinearAdd(*y, *x, *result)
    else:
        total = g.QuantizeLinear(g.Add(g.DequantizeLinear(*y), g.DequantizeLinear(*x)), *result)
    feed = {"x": integers(2, 12, 9, 14, dtype=np.uint8)}
    session = check(g.model(total, inner[0]), feed, step=1, take_all=True)
    assert len(session.get_provider_graph_assignment_info()) == 1


def test_operands_broadcast_in_onnx_order():
    g = GraphBuilder()
    x = g.DequantizeLinear(*bytes_input(g))
    y = g.Conv(x, g.DequantizeLinear(integers(14, 12, 1, 1), 0.01), floats(14))
    shapes = [
        (14,),
        (14, 1, 1),
        (9, 1),
        (2, 14, 1, 1),
        (2, 1, 9, 14),
        (2, 14, 9, 14),
        (3, 1, 1, 1, 1),
    ]
    feeds = [{"x": integers(2, 12, 9, 14, dtype=np.uint8), "r": floats(*shape)} for shape in shapes]
    check(g.model(g.Mul(y, g.input("r", None))), *feeds, take_all=True)


def pooled(form, dtype=np.uint8, factor=1, **attributes):
    g = GraphBuilder()
    y, scale, zero = convolve(g, form, bytes_input(g, ["n", 12, 9, 14], dtype), (20, 12, 1, 1))
    if form == "QOperator":
        return g.model(g.MaxPool(y, **attributes))
    maxima = g.MaxPool(g.DequantizeLinear(y, scale, zero), **attributes)
    return g.model(g.QuantizeLinear(maxima, scale * factor, zero))


@pytest.mark.parametrize("form", ["QOperator", "QDQ"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    "attributes",
    [
        {"kernel_shape": [2, 2]},
        {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4},
        {"kernel_shape": [2, 4], "strides": [3, 1], "pads": [0, 3, 1, 2]},
    ],
)
def test_max_pooling(form, dtype, attributes):
    model = pooled(form, dtype, **attributes)
    session = check(model, {"x": integers(2, 12, 9, 14, dtype=dtype)}, step=1, take_all=True)
    assert session.run(None, {"x": integers(0, 12, 9, 14, dtype=dtype)})[0].shape[:2] == (0, 20)


@pytest.mark.parametrize(
    "keywords",
    [{"ceil_mode": 1}, {"dilations": [2, 1]}, {"auto_pad": "SAME_UPPER"}, {"factor": 2}],
)
def test_other_pooling_is_left(keywords):
    model = pooled("QDQ", kernel_shape=[2, 2], strides=[2, 2], **keywords)
    left = ["DequantizeLinear", "MaxPool", "QuantizeLinear"]
    check(model, {"x": integers(2, 12, 9, 14, dtype=np.uint8)}, left=left, step=1, take_all=True)


@pytest.mark.parametrize(
    ("shape", "groups", "layers", "taken"),
    [
        ((16, 16, 1, 1), 1, 1, 0),
        ((512, 512, 3, 3), 1, 1, 1),
        ((64, 3, 7, 7), 1, 1, 1),
        ((96, 1, 3, 3), 96, 1, 0),
        ((96, 1, 3, 3), 96, 4, 4),
    ],
)
def test_convolutions_are_taken_only_if_they_repay_their_transposes(shape, groups, layers, taken):
    g = GraphBuilder()
    y = bytes_input(g, [1, shape[1] * groups, 14, 14])
    for _ in range(layers):
        y = convolve(g, "QOperator", y, shape, group=groups, pads=[shape[2] // 2] * 4)
    assert nodes_of(on_gemm8(g.model(y[0])), "gemm8")["QLinearConv"] == taken


def test_four_spatial_axes_are_declined():
    g = GraphBuilder()
    y = convolve(g, "QOperator", bytes_input(g), (4, 12, 1, 1, 2, 2))
    feed = {"x": integers(1, 12, 2, 3, 4, 5, dtype=np.uint8)}
    # The CPU provider then runs it on both sides, and must not saturate on either.
    check(with_unsigned_weights(g.model(y[0])), feed, left=["QLinearConv"], take_all=True)
