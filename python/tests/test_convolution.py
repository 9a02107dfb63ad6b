import math
from typing import Any

import numpy as np
import pytest

import gemm8
from arrays import assert_same, random

X = random(np.uint8, 1, 7, 8, 3)


@pytest.mark.parametrize("dilation", [1, (2, 3)])
@pytest.mark.parametrize("kernel", [(1, 1), (2, 3), (3, 2)])
@pytest.mark.parametrize("padding", ["same", "valid"])
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_named_padding_matches_torch(torch: Any, padding: Any, kernel: Any, dilation: Any) -> None:
    w = random(np.int8, 4, *kernel, 3)
    x, weights = (torch.from_numpy(value).permute(0, 3, 1, 2).double() for value in (X, w))
    expected = torch.nn.functional.conv2d(x, weights, padding=padding, dilation=dilation)
    y = gemm8.conv2d(X, w, padding=padding, dilation=dilation)
    assert_same(y, expected.permute(0, 2, 3, 1).int().numpy())


def test_same_padding_with_a_stride_puts_the_larger_half_at_the_end() -> None:
    w = random(np.int8, 4, 3, 3, 3)
    y = gemm8.conv2d(X, w, padding="SAME", stride=2)
    assert y.shape == (1, math.ceil(7 / 2), 8 // 2, 4)
    assert_same(y, gemm8.conv2d(X, w, padding=(1, 0, 1, 1), stride=np.array([2, 2])))
