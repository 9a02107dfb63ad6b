"""A write through `out` must not give a wrong gradient."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import gemm8
from gemm8 import ops

ONE = np.ones((1, 1, 1, 1), np.int8)
# Each overwrites a tensor of shape (2,).
WRITES: dict[str, Callable[[Any], object]] = {
    "elementwise": lambda x: gemm8.elementwise(x, post_ops=[ops.relu()], out=x),
    "part": lambda x: gemm8.elementwise(x[:1], post_ops=[ops.relu()], out=x[:1]),
    "matmul": lambda x: gemm8.matmul(ONE[0, 0, 0], np.ones((1, 2), np.int8), out=x),
    "conv2d": lambda x: gemm8.conv2d(ONE, ONE.repeat(2, 0), out=x.view(1, 1, 1, 2)),
    "linear": lambda x: gemm8.Linear(np.ones((2, 1), "f"))(np.ones(1, "f"), out=x),
}
each_write = pytest.mark.parametrize("write", WRITES.values(), ids=list(WRITES))


@each_write
@pytest.mark.parametrize("is_parameter", [False, True])
def test_a_saved_tensor(torch: Any, write: Any, is_parameter: bool) -> None:
    w = torch.ones(2, requires_grad=True)
    x = torch.tensor([-1.0, 2.0], requires_grad=is_parameter)
    loss = (w * x).sum()
    write(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@each_write
def test_a_tensor_that_the_gradient_passes_through(torch: Any, write: Any) -> None:
    w = torch.tensor([-1.0, 2.0], requires_grad=True)
    hidden = w + 0
    earlier = hidden.sum()
    write(hidden)
    with pytest.raises(RuntimeError, match="gemm8 has overwritten"):
        hidden.sum().backward()
    earlier.backward()
    assert w.grad.tolist() == [1, 1]


@each_write
@pytest.mark.parametrize("mode", ["no_grad", "inference_mode"])
def test_inference_goes_on(torch: Any, write: Any, mode: str) -> None:
    with getattr(torch, mode)():
        x = torch.tensor([-1.0, 2.0])
        write(x)
    assert x[0] >= 0
