"""Linear reads the usual tensors directly. Whatever the route, the result is that of matmul."""

import gc

import numpy as np
import pytest

import gemm8
from gemm8 import ops

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch

LAYER = gemm8.Linear(np.random.default_rng(0).standard_normal((24, 40), np.float32))


def by_matmul(x, **options):
    quantization = LAYER.input_quantization
    return gemm8.matmul(x, LAYER.packed, a_quantization=quantization, dtype=x.dtype, **options)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("shape", [(40,), (1, 40), (2, 1, 3, 40)])
def test_dense_tensors_are_never_made_arrays(dtype, shape, monkeypatch):
    x = torch.randn(2, *shape).to(getattr(torch, dtype))[1]  # not at the start of its storage
    bias = torch.nn.Parameter(torch.randn(24, dtype=x.dtype))
    expected = by_matmul(x, bias=bias, post_ops=[ops.relu()])
    monkeypatch.setattr(torch.Tensor, "numpy", None)
    y = LAYER(x, bias=bias, post_ops=[ops.relu()])
    assert y.dtype == x.dtype and y.is_contiguous() and y.data_ptr() % 64 == 0
    assert torch.equal(y, expected)


@pytest.mark.parametrize(
    ("x", "bias"),
    [
        (torch.randn(40, 3).T, None),
        (torch.randn(3, 80)[:, ::2], None),
        (torch.randn(40).expand(3, 40), None),
        (torch.randn(0, 40), torch.randn(24)),
        (torch.randn(3, 40), torch.randn(48)[::2]),
        (torch.randn(24, 40), torch.randn(24, 1)),
        (torch.randn(3, 40), torch.randn(24).double()),
        (torch.randn(3, 40), np.ones(24, np.float32)),
    ],
)
def test_other_layouts(x, bias):
    assert torch.equal(LAYER(x, bias=bias), by_matmul(x, bias=bias))


@pytest.mark.parametrize(
    ("x", "bias", "message"),
    [
        (torch.ones(3, 41), None, "must end in 40"),
        (torch.ones(()), None, "must end in 40"),
        (torch.ones(3, 40), torch.ones(23), "bias has shape"),
        (torch.ones(3, 40, dtype=torch.int32), None, "must hold floats"),
        (torch.ones(3, 40, dtype=torch.float64), None, "float64"),
        (torch.ones(3, 40).to_sparse(), None, "dense tensor on the CPU"),
        (torch.ones(4, 40, device="meta")[1:], None, "dense tensor on the CPU"),
        (torch._neg_view(torch.ones(3, 40)), None, "negative bit"),
    ],
)
def test_bad_tensors(x, bias, message):
    with pytest.raises((TypeError, ValueError), match=message):
        LAYER(x, bias=bias)


def test_a_view_keeps_the_result_alive():
    x = torch.randn(300, 40)
    last = LAYER(x)[-1]
    gc.collect()
    LAYER(-x)
    assert torch.equal(last, by_matmul(x)[-1])
