"""Runs a model on gemm8 and on the CPU provider, and says who took which node."""

import copy
from collections import Counter

import numpy as np
import onnx
import onnxruntime

import gemm8.onnxruntime

rng = np.random.default_rng(0)

# Which inputs of an operator are its weights and their zero point.
WEIGHT_INPUTS = {
    **dict.fromkeys(["MatMulInteger", "ConvInteger", "DynamicQuantizeMatMul"], (1, 3)),
    **dict.fromkeys(["QLinearMatMul", "QLinearConv", "QGemm"], (3, 5)),
    "MatMulIntegerToFloat": (1, 5),
}


def floats(*shape, dtype=np.float32):
    return rng.normal(size=shape).astype(dtype)


def integers(*shape, dtype=np.int8):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def scales(*shape, around):
    return (around * rng.uniform(0.5, 1.5, shape)).astype(np.float32)


def session_options(threads=1, **entries):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    for key, value in entries.items():
        options.add_session_config_entry(key, value)
    return options


def on_gemm8(model, threads=1, **keywords):
    return gemm8.onnxruntime.session(
        model.SerializeToString(), session_options(threads), **keywords
    )


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def with_unsigned_weights(model):
    """The same function: constant s8 weights and their zero points become u8, 128 higher."""
    model = copy.deepcopy(model)
    constants = {t.name: onnx.numpy_helper.to_array(t) for t in model.graph.initializer}
    for node in all_nodes(model.graph):
        if node.op_type not in WEIGHT_INPUTS:
            continue
        weights, zero_point = WEIGHT_INPUTS[node.op_type]
        node.input.extend([""] * (zero_point + 1 - len(node.input)))
        values = constants.get(node.input[weights])
        zeros = constants.get(node.input[zero_point]) if node.input[zero_point] else np.int8(0)
        if values is None or zeros is None or values.dtype != np.int8:
            continue
        for place, signed in ((weights, values), (zero_point, zeros)):
            node.input[place] = name = f"unsigned_{len(model.graph.initializer)}"
            unsigned = np.asarray(signed.astype(np.int16) + 128, np.uint8)
            model.graph.initializer.append(onnx.numpy_helper.from_array(unsigned, name))
    return model


def on_host(model):
    """Without VNNI the CPU provider saturates on u8 x s8, so it is kept from that pair of types.

    Its own setting for this, session.x64quantprecision, misses QLinearMatMul and an If's branches.
    """
    if model.graph.input[0].type.tensor_type.elem_type != onnx.TensorProto.INT8:
        model = with_unsigned_weights(model)
    entries = {}
    if any(node.op_type in ("MatMul", "Gemm", "Conv") for node in model.graph.node):
        entries = {"session.disable_quant_qdq": "1"}  # the QDQ form then runs in floats
    return onnxruntime.InferenceSession(model.SerializeToString(), session_options(**entries))


def nodes_of(session, provider):
    parts = session.get_provider_graph_assignment_info()
    return Counter(n.op_type for p in parts if p.ep_name == provider for n in p.get_nodes())


def check(model, *feeds, left=(), step=None, tolerance=1e-5, **keywords):
    """gemm8 must take all but the operators in `left`, and agree with the CPU provider.

    step: the output's scale, if it is quantized. A value near a tie may be one step away.
    """
    ours, host = on_gemm8(model, **keywords), on_host(model)
    assert nodes_of(ours, "CPUExecutionProvider") == Counter(left)
    for feed in feeds:
        for found, expected in zip(ours.run(None, feed), host.run(None, feed), strict=True):
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            if found.size == 0:
                continue
            assert found.size < 64 or len(np.unique(expected)) > 16, "the data shows nothing"
            error = np.abs(found.astype(np.float64) - expected)
            if step:
                assert error.max() <= step * 1.001
                assert (error > step / 2).mean() <= 0.01
            else:
                is_exact = found.dtype == np.int32
                assert error.max() <= (0 if is_exact else tolerance * np.abs(expected).max())
    return ours


def dynamic_product(g, x, k, n, dtype=np.int8, per_column=True):
    """What the host's quantize_dynamic writes. x is floats, or a quantizer's outputs."""
    q, scale, zero = g.DynamicQuantizeLinear(x, outputs=3) if isinstance(x, str) else x
    columns = (n,) if per_column else ()
    sums = g.MatMulInteger(q, integers(k, n, dtype=dtype), zero, middle(dtype, *columns))
    return g.Mul(g.Cast(sums, to=1), g.Mul(scale, scales(*columns, around=0.02 / k**0.5)))


def middle(dtype, *shape):
    """Zero points near the middle of the type."""
    return np.asarray(rng.integers(-9, 9, shape) + (128 if dtype == np.uint8 else 0), dtype)


def requantized(g, x, scale, zero):
    return g.DequantizeLinear(g.QuantizeLinear(x, scale, zero), scale, zero)
