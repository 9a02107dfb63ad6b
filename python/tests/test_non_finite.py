"""NaN and infinity in float operands."""

import pickle
from typing import Any

import numpy as np
import pytest

import gemm8
from arrays import assert_same, random
from gemm8 import ops

each_value = pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])


def test_by_default_nan_counts_as_zero() -> None:
    weight, x = np.ones((1, 3), np.float32), np.array([[np.nan, 1, 2]], np.float32)
    assert gemm8.Linear(weight)(x).item() == pytest.approx(2.996, abs=5e-4)
    assert np.isnan(gemm8.Linear(weight, propagate_nan=True)(x).item())


@each_value
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_only_the_row_that_holds_one_is_nan(value: float, dtype: Any) -> None:
    x, weight = random(dtype, 2, 5, 70), random(np.float32, 37, 70)
    x[1, 3, 69] = value
    expected = gemm8.Linear(weight)(x, post_ops=[ops.relu()])
    expected[1, 3] = np.nan
    layer = pickle.loads(pickle.dumps(gemm8.Linear(weight, propagate_nan=True)))
    options: Any = {"post_ops": [ops.relu()], "dtype": dtype}
    assert_same(layer(x, post_ops=[ops.relu()]), expected)
    assert_same(layer(x, **options), expected)
    how = layer.input_quantization
    y = gemm8.matmul(x, layer.packed, a_quantization=how, propagate_nan=True, **options)
    assert_same(y, expected)


@each_value
def test_such_weights_can_be_refused(value: float) -> None:
    weight = random(np.float32, 4, 6)
    weight[2, 5] = value
    assert gemm8.pack(weight).shape == (4, 6)
    with pytest.raises(ValueError, match="in row 2, column 5"):
        gemm8.pack(weight, refuse_nan=True)
    with pytest.raises(ValueError, match="only finite weights"):
        gemm8.Linear(weight, propagate_nan=True)
