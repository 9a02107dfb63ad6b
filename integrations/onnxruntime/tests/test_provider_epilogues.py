"""What is fused after a product."""

import numpy as np
import pytest

from graph_builder import GraphBuilder
from provider_checks import (
    check,
    dynamic_product,
    floats,
    integers,
    middle,
    on_gemm8,
    requantized,
)

K, N = 64, 40
ROOT = (2 / np.pi) ** 0.5


def erf_term(g, x, divisor=2**0.5):
    return g.Add(g.Erf(g.Div(x, divisor)), 1.0)


def gelu_tanh(g, x, argument):
    return g.Mul(g.Mul(0.5, x), g.Add(1.0, g.Tanh(argument)))


PLAIN = ("Relu", "Tanh", "Sigmoid", "Softplus", "Mish", "Elu", "HardSwish", "Gelu")
FUSED = {
    **{op: lambda g, x, op=op: getattr(g, op)(x) for op in (*PLAIN, "FastGelu", "QuickGelu")},
    "LeakyRelu": lambda g, x: g.LeakyRelu(x, alpha=0.3),
    "HardSigmoid": lambda g, x: g.HardSigmoid(x, alpha=0.3, beta=0.4),
    "Clip": lambda g, x: g.Clip(x, -0.5, 1.5),
    "Clip from above": lambda g, x: g.Clip(x, None, 1.5),
    "Gelu with tanh": lambda g, x: g.Gelu(x, approximate="tanh"),
    "BiasGelu": lambda g, x: g.BiasGelu(x, floats(N)),
    "FastGelu with a bias": lambda g, x: g.FastGelu(x, floats(N)),
    "gelu, halved last": lambda g, x: g.Mul(g.Mul(x, erf_term(g, x)), 0.5),
    "gelu, halved first": lambda g, x: g.Mul(erf_term(g, x), g.Mul(x, 0.5)),
    "gelu, with a power": lambda g, x: gelu_tanh(
        g, x, g.Mul(ROOT, g.Add(x, g.Mul(0.044715, g.Pow(x, 3.0))))
    ),
    "gelu, factored": lambda g, x: gelu_tanh(
        g, x, g.Mul(g.Mul(x, ROOT), g.Add(1.0, g.Mul(g.Mul(0.044715, x), x)))
    ),
    "silu": lambda g, x: g.Mul(x, g.Sigmoid(x)),
    "swish": lambda g, x: g.Mul(g.Sigmoid(g.Mul(x, 1.702)), x),
    "mish": lambda g, x: g.Mul(x, g.Tanh(g.Softplus(x))),
    "hardswish": lambda g, x: g.Mul(x, g.HardSigmoid(x, alpha=1 / 6)),
    "arithmetic": lambda g, x: g.Sub(floats(N), g.Div(g.Sub(g.Mul(floats(N), x), 2.0), 3.0)),
}
LEFT = {
    "almost gelu": (
        lambda g, x: g.Mul(g.Mul(x, erf_term(g, x, 1.41)), 0.5),
        ["Div", "Erf", "Add", "Mul", "Mul"],
    ),
    "a divisor": (lambda g, x: g.Div(1.0, g.Add(g.Sigmoid(x), 1.0)), ["Div"]),
    "a square": (lambda g, x: g.Mul(x, x), ["Mul"]),
}


def after_a_product(tail):
    g = GraphBuilder()
    product = dynamic_product(g, g.input("x", None), K, N)
    outputs = tail(g, g.Add(floats(N), product))
    return g.model(*[outputs] if isinstance(outputs, str) else outputs)


@pytest.mark.parametrize("name", FUSED)
def test_fused(name):
    check(after_a_product(FUSED[name]), {"x": floats(23, K)})


@pytest.mark.parametrize("name", LEFT)
def test_left_to_the_host(name):
    tail, left = LEFT[name]
    check(after_a_product(tail), {"x": floats(23, K)}, left=left)


def test_a_value_that_others_read_ends_the_epilogue():
    def tail(g, x):
        gate = g.Sigmoid(x)
        return g.Mul(x, gate), gate

    check(after_a_product(tail), {"x": floats(23, K)}, left=["Sigmoid", "Mul"])


def test_a_chain_longer_than_an_epilogue():
    def tail(g, x):
        for _ in range(17):
            x = g.Add(x, floats(N))
        return x

    check(after_a_product(tail), {"x": floats(23, K)}, left=["Add"] * 2)


@pytest.mark.parametrize("rows", [(2, 5), (1, 5), (2, 1), (1, 1), (N, N)])
def test_a_residual_of_any_shape_that_broadcasts(rows):
    model = after_a_product(lambda g, x: g.Tanh(g.Add(g.input("r", None), x)))
    shapes = [(), (N,), (1, 1, 1, N), (*rows, N), (*rows, 1), (rows[1], N), (rows[0], 1, N)]
    shapes += [(3, *rows, N), (3, 1, 1, 1), *[(4, 1, 1)] * (rows[0] == 1)]
    check(model, *({"x": floats(*rows, K), "r": floats(*shape)} for shape in shapes))


def test_nan_in_a_residual_stays_where_it_is():
    model = after_a_product(lambda g, x: g.Relu(g.Add(x, g.input("r", None))))
    residual = floats(3, N)
    residual[1, 7] = np.nan
    (found,) = on_gemm8(model).run(None, {"x": floats(3, K), "r": residual})
    assert np.array_equal(np.isnan(found), np.isnan(residual))


def test_a_gated_block_with_its_residual():
    g = GraphBuilder()
    x = g.input("x", ["m", K])
    quantized = g.DynamicQuantizeLinear(x, outputs=3)
    gate, up = (dynamic_product(g, quantized, K, K) for _ in range(2))
    check(g.model(g.Add(x, g.Mul(g.Mul(gate, g.Sigmoid(gate)), up))), {"x": floats(23, K)})


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("op", ["Add", "Sub", "Mul"])
def test_qdq_arithmetic(dtype, op):
    g = GraphBuilder()
    a = g.DequantizeLinear(g.input("a", [50, K], dtype), 0.02, middle(dtype))
    y = requantized(
        g, g.MatMul(a, g.DequantizeLinear(integers(K, N), 0.001)), 0.0123, middle(dtype)
    )
    # A factor's zero point has no place in an epilogue.
    zero = None if op == "Mul" else middle(dtype)
    other = g.DequantizeLinear(g.input("r", [50, N], dtype), 0.00871, zero)
    model = g.model(g.QuantizeLinear(getattr(g, op)(y, other), 0.0313, middle(dtype)))
    check(model, {"a": integers(50, K, dtype=dtype), "r": integers(50, N, dtype=dtype)}, step=1)


@pytest.mark.parametrize("op", ["Add", "Mul", "Sigmoid", "LeakyRelu"])
def test_qoperator_arithmetic(op):
    g = GraphBuilder()
    a, y = (g.input("a", [50, K], np.uint8), 0.02, middle(np.uint8)), (0.0123, middle(np.uint8))
    product = g.QLinearMatMul(*a, integers(K, N), 0.001, np.int8(0), *y)
    other = [integers(N, dtype=np.uint8), 0.00871, middle(np.uint8)] * (op in ("Add", "Mul"))
    model = g.model(getattr(g, f"QLinear{op}")(*other, product, *y, 0.0171, middle(np.uint8)))
    check(model, {"a": integers(50, K, dtype=np.uint8)}, step=1)
