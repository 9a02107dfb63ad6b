"""examples/operators/onnx_operators.py against ONNX's node test cases and its reference code."""

import importlib
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.backend.test.case import node as node_cases
from onnx.reference import ReferenceEvaluator

from arrays import Array, assert_same, random
from onnx_operators import OPERATORS


def node_test_cases() -> list[Any]:
    # collect_testcases() would make the cases of every operator, which takes far longer.
    for name in OPERATORS:
        importlib.import_module(f"{node_cases.__name__}.{name.lower()}")
    # The "expanded" twins spell an operator out in others.
    return [case for case in node_cases._NodeTestCases if "_expanded" not in case.name]


def as_array(value: Any) -> Array:
    is_proto = isinstance(value, onnx.TensorProto)
    return np.asarray(onnx.numpy_helper.to_array(value) if is_proto else value)


def attributes_of(node: Any) -> dict[str, Any]:
    return {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}


def why_left_out(case: Any) -> str | None:
    node, (inputs, outputs) = case.model.graph.node[0], case.data_sets[0]
    quantized = as_array(outputs[0] if node.op_type == "QuantizeLinear" else inputs[0]).dtype
    if node.op_type != "DynamicQuantizeLinear" and quantized not in (np.uint8, np.int8):
        return str(quantized)
    return "blocks" if attributes_of(node).get("block_size") else None


CASES = node_test_cases()


def test_every_operator_has_cases() -> None:
    run = {case.model.graph.node[0].op_type for case in CASES if not why_left_out(case)}
    assert run == OPERATORS.keys()


@pytest.mark.parametrize("case", CASES, ids=[case.name for case in CASES])
def test_node_case(case: Any) -> None:
    if reason := why_left_out(case):
        pytest.skip(f"{case.name} is left out: {reason}")
    node = case.model.graph.node[0]
    for inputs, outputs in case.data_sets:
        results = OPERATORS[node.op_type](*map(as_array, inputs), **attributes_of(node))
        results = results if isinstance(results, tuple) else (results,)
        for result, expected in zip(results, outputs, strict=True):
            assert_same(result, as_array(expected))


def compare(op_type: str, inputs: list[Array], **attributes: Any) -> tuple[Any, Any]:
    feeds = {f"input{i}": value for i, value in enumerate(inputs)}
    node = onnx.helper.make_node(op_type, list(feeds), ["y"], **attributes)
    expected = ReferenceEvaluator(node).run(None, feeds)[0]
    return OPERATORS[op_type](*inputs, **attributes_of(node)), expected


def assert_requantized(actual: Array, expected: Array, real: Array) -> None:
    """ONNX rounds its scales in another order, so a real value at a tie may go either way."""
    at_tie = np.abs(real % 1 - 0.5) < 255 * 4 * np.finfo(np.float32).eps
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert len(np.unique(expected)) > 100
    assert np.all(np.abs(actual.astype(int) - expected) <= at_tie)


def scale(value: float) -> Array:
    return np.array(value, np.float32)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_products_of_full_range_data(dtype: Any) -> None:
    a, b = random(dtype, 2, 30, 300), random(np.int8, 300, 70)
    za, zb, zy = random(dtype, 1), random(np.int8, 70), random(dtype, 1) // 2
    sums, expected = compare("MatMulInteger", [a, b, za, zb])
    assert_same(sums, expected)
    scales = random(np.float32, 70) ** 2 + 1
    inputs = [a, scale(0.02), za, b, scales, zb, scale(700), zy]
    assert_requantized(*compare("QLinearMatMul", inputs), sums * 0.02 * scales / 700)


@pytest.mark.parametrize(
    "attributes",
    [
        {"pads": [1, 0, 2, 1], "strides": [2, 1], "dilations": [1, 2]},
        {"pads": [1, 1, 1, 1], "group": 2},
        {"pads": [1, 1, 1, 1], "group": 8},
        {"auto_pad": "SAME_UPPER", "strides": [2, 2]},
        {"auto_pad": "SAME_LOWER"},
    ],
    ids=str,
)
def test_convolutions_of_full_range_data(attributes: dict[str, Any]) -> None:
    x, w = random(np.uint8, 1, 8, 12, 11), random(np.int8, 8, 8 // attributes.get("group", 1), 3, 2)
    zx, zw, zy = np.array(120, np.uint8), random(np.int8, 8) // 8, np.array(131, np.uint8)
    sums, expected = compare("ConvInteger", [x, w, zx, zw], **attributes)
    assert_same(sums, expected)
    scales, bias = np.linspace(0.01, 0.02, 8, dtype=np.float32), random(np.int32, 8) >> 18
    inputs = [x, scale(0.03), zx, w, scales, zw, scale(0.21), zy, bias]
    real = (sums + bias[:, None, None]) * 0.03 * scales[:, None, None] / 0.21
    assert_requantized(*compare("QLinearConv", inputs, **attributes), real)


@pytest.mark.parametrize("sizes", [(21,), (5, 6, 7)])
@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER", "VALID", None])
def test_one_and_three_dimensions_match_onnx_runtime(sizes: Any, auto_pad: str | None) -> None:
    rank = len(sizes)
    # With u8 weights its kernels never saturate.
    feeds = {"x": random(np.uint8, 2, 4, *sizes), "w": random(np.uint8, 6, 2, *(4, 3, 2)[:rank])}
    feeds |= {"zx": np.array(120, np.uint8), "zw": np.array(131, np.uint8)}
    padding = {"auto_pad": auto_pad} if auto_pad else {"pads": [1, 0, 2, 2, 1, 0][: 2 * rank]}
    helper = onnx.helper
    node = helper.make_node("ConvInteger", feeds, ["y"], group=2, strides=[2] * rank, **padding)
    inputs = [helper.make_tensor_value_info(name, onnx.TensorProto.UINT8, None) for name in feeds]
    output = helper.make_tensor_value_info("y", onnx.TensorProto.INT32, None)
    graph = helper.make_graph([node], "convolution", inputs, [output])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]
    assert_same(OPERATORS["ConvInteger"](*feeds.values(), **attributes_of(node)), expected)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_conversions_along_an_axis(axis: int) -> None:
    x = random(np.float32, 5, 6, 37)
    scales = np.linspace(0.01, 0.03, x.shape[axis], dtype=np.float32)
    zero_points = random(np.int8, x.shape[axis])
    q, expected = compare("QuantizeLinear", [x, scales, zero_points], axis=axis)
    assert_same(q, expected)
    assert_same(*compare("DequantizeLinear", [q, scales, zero_points], axis=axis))


def test_a_float16_scale_divides_in_float16() -> None:
    x, y_scale = np.array([1.05], np.float16), np.array(0.1, np.float16)
    assert_same(OPERATORS["QuantizeLinear"](x, y_scale), np.array([10], np.uint8))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_every_short_float_is_quantized_as_onnx_does(dtype: Any) -> None:
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    x = np.repeat(x[np.abs(x.astype(np.float32)) < 100, np.newaxis], 20, axis=1)
    scales, zero_points = np.linspace(0.01, 0.7, 20).astype(dtype), random(np.int8, 20)
    q, expected = compare("QuantizeLinear", [x, scales, zero_points])
    assert_same(q, expected)
    assert_same(*compare("DequantizeLinear", [q, scales, zero_points]))


@pytest.mark.parametrize("precision", ["FLOAT", "FLOAT16", "BFLOAT16"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_attributes_that_name_a_float_type(dtype: Any, precision: str) -> None:
    inputs = [random(dtype, 100, 100), np.array(0.03, dtype), np.array(3, np.int8)]
    code = getattr(onnx.TensorProto, precision)
    q, expected = compare("QuantizeLinear", inputs, precision=code)
    assert_same(q, expected)
    assert_same(*compare("DequantizeLinear", [q, *inputs[1:]], output_dtype=code))
