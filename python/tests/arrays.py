"""Test data, and the formulas in NumPy."""

import tracemalloc
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def random(dtype: Any, *shape: int) -> Array:
    """Integers over their whole range, or floats from a bell curve."""
    generator = np.random.default_rng([np.dtype(dtype).num, *shape])
    if np.dtype(dtype).kind == "f":
        return generator.standard_normal(shape).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(limits.min, limits.max + 1, shape).astype(dtype)


def product(a: Array, b: Array, a_zero_point: Any = 0, b_zero_point: Any = 0) -> Array:
    sums = (a.astype(np.int64) - a_zero_point) @ (b.astype(np.int64) - b_zero_point)
    return np.asarray(sums, np.int32)


def quantize(x: Array, scale: Any, zero_point: Any, dtype: Any) -> Array:
    q = np.rint(x / np.asarray(scale, np.float32)) + zero_point
    return np.asarray(np.clip(q, np.iinfo(dtype).min, np.iinfo(dtype).max), dtype)


def assert_same(actual: Any, expected: Any) -> None:
    """In shape, type and value."""
    np.testing.assert_array_equal(actual, expected, strict=True)


def peak_allocation(call: Callable[[], object]) -> int:
    """The most bytes that NumPy and Python hold at once during the call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
