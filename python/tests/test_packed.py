import gc
import os
import pickle
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import gemm8
from arrays import assert_same, product, quantize, random
from gemm8 import ops

X, W, BIAS = random(np.float32, 2, 5, 70), random(np.float32, 70, 37), random(np.float32, 37)


def test_floats_get_a_scale_per_column() -> None:
    packed = gemm8.pack(W, bias=BIAS)
    scales = np.abs(W).max(axis=0) / np.float32(127)
    assert (packed.shape, packed.dtype.name, packed.zero_points) == ((70, 37), "int8", None)
    assert_same(packed.scales, scales)
    assert_same(packed.bias, BIAS)
    assert_same(packed.unpack(), quantize(W, scales, 0, np.int8))
    assert_same(packed.dequantize(), packed.unpack() * scales)


def test_several_matrices() -> None:
    a, b = random(np.int8, 2, 1, 4, 9), random(np.uint8, 3, 9, 20)
    zero_points = random(np.uint8, 3, 1, 20)
    packed = gemm8.pack(b, zero_point=zero_points)
    assert_same(packed.unpack(), b)
    assert_same(packed.zero_points, zero_points[:, 0].astype(np.int32))
    assert_same(gemm8.matmul(a, packed), product(a, b, 0, zero_points))


def test_scales_outlive_the_weights_and_are_read_only() -> None:
    scales = gemm8.pack(random(np.int8, 5000, 37), scale=BIAS).scales
    gc.collect()
    gemm8.pack(random(np.int8, 5000, 37), scale=1)
    assert scales is not None
    assert not scales.flags.writeable
    assert_same(scales, BIAS)


def test_select() -> None:
    packed, columns = gemm8.pack(W, bias=BIAS), [36, 0, 0, 17]
    assert_same(gemm8.Linear(packed.select(columns))(X), gemm8.Linear(packed)(X)[..., columns])
    with pytest.raises(ValueError, match=r"columns\[1\] is 37"):
        packed.select([0, 37])


def test_save_load_and_pickle(tmp_path: Path) -> None:
    layer, path = gemm8.Linear(W.T, BIAS), tmp_path / "weights"
    layer.packed.save(path)
    assert path.read_bytes() == layer.packed.to_bytes()
    assert path.stat().st_size == layer.packed.nbytes
    assert_same(gemm8.Linear(gemm8.Packed.load(path))(X), layer(X))
    assert_same(pickle.loads(pickle.dumps(layer))(X), layer(X))


def test_bad_files(tmp_path: Path) -> None:
    image = gemm8.pack(W).to_bytes()
    for damaged in (b"", image[:-1], image[:900] + bytes([image[900] ^ 1]) + image[901:]):
        (tmp_path / "bad").write_bytes(damaged)
        with pytest.raises(gemm8.FormatError):
            gemm8.Packed.load(tmp_path / "bad")
        with pytest.raises(gemm8.FormatError):
            gemm8.Packed.from_bytes(damaged)


@pytest.mark.parametrize("name", ["missing/weights", ".", "file/weights", "x" * 300])
@pytest.mark.parametrize("spell", [Path, str, os.fsencode])
def test_file_errors_are_those_of_open(tmp_path: Path, name: str, spell: Any) -> None:
    (tmp_path / "file").touch()
    path = spell(tmp_path / name)
    for access, mode in [(gemm8.Packed.load, "rb"), (gemm8.pack(W).save, "wb")]:
        with pytest.raises(OSError) as expected, open(path, mode):
            pass
        with pytest.raises(expected.type) as raised:
            access(path)
        assert raised.value.args == expected.value.args
        assert raised.value.filename == expected.value.filename


def test_other_bad_paths(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a regular file"):
        gemm8.Packed.load(tmp_path / "pipe")
    with pytest.raises(ValueError, match="null byte"):
        gemm8.Packed.load("a\0b")


def test_a_batch_of_one_keeps_its_dimension() -> None:
    a, b = random(np.uint8, 2, 3), random(np.int8, 1, 3, 4)
    packed = gemm8.pack(b, zero_point=1)
    for weights in (packed, packed.select(range(4)), pickle.loads(pickle.dumps(packed))):
        assert_same(gemm8.matmul(a, weights), product(a, b, 0, 1))
        assert_same(gemm8.matmul(a[0], weights), product(a[0], b, 0, 1))
        assert_same(weights.unpack(), b)
        assert_same(weights.zero_points, np.ones((1, 4), np.int32))
    assert_same(gemm8.Linear(gemm8.pack(W[np.newaxis]))(X), gemm8.Linear(W.T)(X))


def test_linear_is_close_to_floats_and_fuses() -> None:
    layer, residual = gemm8.Linear(W.T, BIAS), random(np.float32, 2, 5, 37)
    y, exact = layer(X), X @ W + BIAS
    assert np.linalg.norm(y - exact) < 0.01 * np.linalg.norm(exact)
    assert_same(layer(X[1, 3]), y[1, 3])
    assert_same(layer(X, post_ops=[ops.relu(), ops.add(residual)]), np.maximum(y, 0) + residual)
    assert layer(X.astype(np.float16)).dtype == np.float16


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 5), (2, 0, 3)])
@pytest.mark.parametrize("per", ["row", "tensor"])
def test_linear_equals_matmul(per: Any, shape: tuple[int, ...], dtype: Any) -> None:
    x, how = random(dtype, *shape, 70), gemm8.Quantization("asymmetric", per)
    layer = gemm8.Linear(W.T, BIAS, input_quantization=how)
    for post_ops in ([], [ops.clip(-3, 9), ops.softplus(2), ops.mish()], [ops.add(BIAS)]):
        expected = gemm8.matmul(x, layer.packed, a_quantization=how, post_ops=post_ops, dtype=dtype)
        assert_same(layer(x, post_ops=post_ops), expected)
        assert_same(layer(np.array(x, order="F"), post_ops=post_ops), expected)


@pytest.mark.parametrize("groups", [1, 2, 8])
def test_packed_filter(groups: int) -> None:
    x, w = random(np.uint8, 2, 6, 7, 8), random(np.int8, 8, 3, 3, 8 // groups)
    scale, residual = random(np.float32, 8), random(np.float32, 6, 7, 8)
    packed = pickle.loads(pickle.dumps(gemm8.pack_filter(w, groups=groups, scale=scale)))
    expected = gemm8.conv2d(x, w, padding=1, groups=groups).astype(np.float32) * scale + residual
    assert_same(gemm8.conv2d(x, packed, padding=1, post_ops=[ops.add(residual)]), expected)


def test_borrowed_weights_read_the_array_and_keep_it_alive() -> None:
    b = np.arange(64 * 16).reshape(64, 16).astype(np.int8)
    saved = np.frombuffer(gemm8.pack(b).to_bytes(), np.uint8)
    room = np.empty(len(saved) + 65, np.uint8)
    image = room[-room.ctypes.data % 64 :][: len(saved)]
    image[:] = saved
    with pytest.raises(ValueError, match="64"):
        gemm8.Packed.borrow(image[1:])
    with pytest.raises(TypeError, match="contiguous vector of uint8"):
        gemm8.Packed.borrow(image[::2])
    packed, owner = gemm8.Packed.borrow(image), weakref.ref(room)
    assert np.array_equal(packed.unpack(), b)
    image[512:576] = 0
    del image, room
    assert owner() is not None and not np.array_equal(packed.unpack(), b)
    del packed
    assert owner() is None
