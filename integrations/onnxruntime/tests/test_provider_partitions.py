"""Random graphs, in which gemm8's nodes and the host's feed each other in every way."""

import random

import numpy as np
import pytest

from graph_builder import GraphBuilder
from provider_checks import dynamic_product, floats, integers, nodes_of, on_gemm8, on_host

WIDTH = 32


def random_model(seed):
    choose, g = random.Random(seed).choice, GraphBuilder()
    x = g.input("x", ["m", WIDTH])
    quantized = [g.DynamicQuantizeLinear(x, outputs=3)]
    values = [x, dynamic_product(g, quantized[0], WIDTH, WIDTH)]

    def recent():
        return choose(values[-choose([1, 1, 3, 8]) :])

    def quantizer():
        if choose([False, True]):
            quantized.append(g.DynamicQuantizeLinear(recent(), outputs=3))
            return quantized[-1]
        return choose(quantized)

    def requantized(value):
        zero = np.uint8(128)
        return g.DequantizeLinear(g.QuantizeLinear(value, 0.03, zero), 0.03, zero)

    makers = [
        lambda: dynamic_product(g, quantizer(), WIDTH, WIDTH),
        lambda: dynamic_product(g, quantizer(), WIDTH, WIDTH),
        lambda: g.MatMul(requantized(recent()), g.DequantizeLinear(integers(WIDTH, WIDTH), 0.002)),
        lambda: g.Add(recent(), recent()),
        lambda: g.Sub(recent(), recent()),
        lambda: g.Mul(g.Sigmoid(recent()), recent()),
        lambda: g.Add(recent(), floats(WIDTH)),
        lambda: g.Tanh(recent()),
        lambda: g.Sin(recent()),
        lambda: requantized(recent()),
    ]
    for _ in range(14):
        values.append(choose(makers)())
    unread = set(values) - {name for node in g.graph.node for name in node.input}
    return g.model(*sorted(unread | {choose(values[1:])}))


@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph(seed):
    model, feed = random_model(seed), {"x": floats(40, WIDTH)}
    ours = on_gemm8(model)
    assert nodes_of(ours, "gemm8") and not nodes_of(ours, "CPUExecutionProvider")["MatMulInteger"]
    for found, expected in zip(ours.run(None, feed), on_host(model).run(None, feed), strict=True):
        # The last bits of a float can tip a later quantization, but seldom do.
        assert np.abs(found - expected).mean() <= 0.01 * np.abs(expected).mean() + 1e-6
