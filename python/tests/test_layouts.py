"""Every way in which an array or a tensor can lie in memory."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import gemm8
from arrays import Array, assert_same, peak_allocation, product, random
from gemm8 import ops


def spaced(x: Array) -> Array:
    result = np.zeros([2 * extent + 1 for extent in x.shape], x.dtype)
    result = result[(slice(1, None, 2),) * x.ndim]
    result[...] = x
    return result


def unaligned(x: Array) -> Array:
    return np.frombuffer(bytearray(b"0" + x.tobytes()), x.dtype, offset=1).reshape(x.shape)


def read_only(x: Array) -> Array:
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


def in_records(x: Array) -> Array:
    records = np.zeros(x.shape, [("tag", np.uint8), ("value", x.dtype)])
    records["value"] = x
    return np.asarray(records["value"])


Layout = Callable[[Array], Array]
WRITABLE: dict[str, Layout] = {
    "dense": np.array,
    "fortran": np.asfortranarray,
    "spaced": spaced,
    "unaligned": unaligned,
}
IN_PLACE = WRITABLE | {"read_only": read_only}
COPIED: dict[str, Layout] = {
    "reversed": np.flip,
    "rows_repeat": lambda x: np.broadcast_to(x[..., :1, :], x.shape),
    "columns_repeat": lambda x: np.broadcast_to(x[..., :1], x.shape),
    "batch_repeats": lambda x: np.broadcast_to(x[:1], x.shape),
    "windows": lambda x: np.lib.stride_tricks.as_strided(x, strides=(x.itemsize,) * x.ndim),
    "in_records": in_records,
}
LAYOUTS = IN_PLACE | COPIED


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("batch", [(), (3,)])
def test_inputs_in_any_layout(name: str, batch: tuple[int, ...]) -> None:
    lay = LAYOUTS[name]
    a, b = lay(random(np.uint8, *batch, 9, 21)), lay(random(np.int8, *batch, 21, 17))
    term, scale = lay(random(np.float32, *batch, 9, 17)), lay(random(np.float32, *batch, 1, 17))
    expected = product(a, b).astype(np.float32) * scale + term
    assert_same(gemm8.matmul(a, b, b_scale=scale, post_ops=[ops.add(term)]), expected)
    assert_same(gemm8.matmul(a, gemm8.pack(b, scale=scale), post_ops=[ops.add(term)]), expected)
    assert_same(gemm8.elementwise(term, post_ops=[ops.multiply(scale)]), term * scale)


@pytest.mark.parametrize("name", WRITABLE)
def test_results_in_any_layout(name: str) -> None:
    a, b = random(np.uint8, 3, 9, 21), random(np.int8, 21, 17)
    out = WRITABLE[name](np.zeros((3, 9, 17), np.int32))
    assert_same(gemm8.matmul(a, b, out=out), product(a, b))
    assert_same(gemm8.elementwise(out, offset=1, out=out), product(a, b) + 1)


@pytest.mark.parametrize("name", IN_PLACE)
def test_nothing_is_copied(name: str) -> None:
    a, b = (IN_PLACE[name](random(dtype, 2, 300, 300)) for dtype in (np.uint8, np.int8))
    term = IN_PLACE[name](random(np.float32, 2, 300, 300))
    out = spaced(term)
    calls: list[Callable[[], object]] = [
        lambda: gemm8.matmul(a, b, post_ops=[ops.add(term)], out=out),
        lambda: gemm8.elementwise(a, post_ops=[ops.add(term)], out=out),
        lambda: gemm8.pack(b),
    ]
    for call in calls:
        assert peak_allocation(call) < a.size / 8
    assert peak_allocation(lambda: gemm8.matmul(np.flip(a), b, out=out)) >= a.size


@pytest.mark.parametrize("rows", [1, 40])
def test_out_may_overlap_the_inputs(rows: int) -> None:
    a, b = random(np.int8, rows, 70), random(np.int8, 70, 70)
    options: Any = {"a_scale": 2**-9, "dtype": np.int8}
    expected = gemm8.matmul(a, b, post_ops=[ops.add(a)], bias=a[0], **options)
    assert_same(gemm8.matmul(a, b, post_ops=[ops.add(a)], bias=a[0], out=a, **options), expected)

    x = random(np.float32, rows, 100)
    expected = np.abs(x[:, :-1])
    assert_same(gemm8.elementwise(x[:, :-1], post_ops=[ops.absolute()], out=x[:, 1:]), expected)


def test_bfloat16_arrays() -> None:
    x = random(np.float32, 5, 33)
    rounded = gemm8.elementwise(x, dtype="bfloat16")
    assert_same(rounded, x.astype(ml_dtypes.bfloat16))
    assert_same(gemm8.elementwise(rounded), rounded.astype(np.float32))


def test_tensors_go_in_and_come_out_without_a_copy(torch: Any) -> None:
    a, b = random(np.uint8, 300, 600), random(np.int8, 200, 300)
    left, right = torch.from_numpy(a)[:, ::2], torch.from_numpy(b).T
    y = gemm8.matmul(left, right, a_zero_point=torch.tensor(3))
    assert isinstance(y, torch.Tensor)
    assert_same(y.numpy(), product(a[:, ::2], b.T, 3))

    out = torch.zeros(200, 300, dtype=torch.int32).T
    assert peak_allocation(lambda: gemm8.matmul(left, right, out=out)) < b.size / 4
    assert_same(out.numpy(), product(a[:, ::2], b.T))
    assert_same(gemm8.matmul(left[:1].expand(4, 300), right).numpy(), out[[0] * 4].numpy())


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float16"])
def test_linear_takes_a_torch_layer(torch: Any, name: str) -> None:
    torch.manual_seed(1)
    dtype = getattr(torch, name)
    layer, x = torch.nn.Linear(64, 40, dtype=dtype), torch.randn(2, 5, 64, dtype=dtype)
    y = gemm8.Linear(layer.weight, layer.bias)(x)
    torch.testing.assert_close(y, layer(x), atol=0.03, rtol=0)
    assert torch.equal(gemm8.elementwise(x.float(), dtype=dtype), x)


def test_convolution_matches_torch(torch: Any) -> None:
    x = torch.from_numpy(random(np.uint8, 2, 6, 9, 8))
    w = torch.from_numpy(random(np.int8, 4, 3, 3, 2))
    geometry: Any = {"stride": (2, 1), "padding": (1, 2), "dilation": (1, 2), "groups": 2}
    y = gemm8.conv2d(x.permute(0, 2, 3, 1), w.permute(0, 2, 3, 1), **geometry)
    expected = torch.nn.functional.conv2d(x.double(), w.double(), **geometry)
    assert torch.equal(y.permute(0, 3, 1, 2), expected.int())


def test_a_tensor_that_is_not_on_the_cpu_is_named(torch: Any) -> None:
    with pytest.raises(TypeError, match=r"^b must be a dense tensor on the CPU"):
        gemm8.matmul(random(np.uint8, 2, 2), torch.empty(2, 2, dtype=torch.int8, device="meta"))
