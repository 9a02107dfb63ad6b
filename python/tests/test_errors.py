"""Each exception names the argument at fault."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pytest

import gemm8
from arrays import random
from gemm8 import ops

A, B, X = random(np.uint8, 4, 5), random(np.int8, 5, 6), random(np.float32, 4, 5)
OUT = np.zeros((4, 6), np.int32)
IMAGE, FILTER = random(np.uint8, 1, 5, 5, 4), random(np.int8, 2, 3, 3, 4)

matmul = partial(gemm8.matmul, a=A, b=B)
conv2d = partial(gemm8.conv2d, x=IMAGE, filter=FILTER)
elementwise = partial(gemm8.elementwise, x=X)
pack = partial(gemm8.pack, b=B)
linear = gemm8.Linear(X)

CASES: list[tuple[Callable[..., object], dict[str, Any], type[Exception], str]] = [
    (matmul, {"a": [[1]]}, TypeError, "^a is a list"),
    (matmul, {"a": A.astype(np.int64)}, TypeError, "^a.dtype is int64"),
    (matmul, {"a": A.astype(np.uint16)}, TypeError, "^a.dtype is uint16"),
    (matmul, {"a": X.astype(">f4")}, TypeError, "^a.dtype is >f4"),
    (matmul, {"a": A.astype(np.int32)}, ValueError, "a.type is s32"),
    (matmul, {"a": X}, ValueError, "^a holds float32.* a_quantization=gemm8"),
    (matmul, {"a": X, "a_quantization": gemm8.Quantization()}, ValueError, "Give a_scale"),
    (matmul, {"a": X, "b": X.T}, ValueError, r"^b.type is f32.* gemm8.pack\(b\)"),
    (matmul, {"a": X, "a_quantization": "row"}, TypeError, "^a_quantization"),
    (matmul, {"b": B.astype(np.float32)}, ValueError, "^b.type is f32"),
    (matmul, {"b": B.T}, ValueError, r"a has shape \(4, 5\) and b has shape \(6, 5\)"),
    (matmul, {"a_scale": np.ones(5)}, ValueError, "^a_scale has shape"),
    (matmul, {"a_scale": np.ones((4, 6))}, ValueError, "a_scale.form"),
    (matmul, {"a_zero_point": 0.5}, TypeError, "^a_zero_point holds floats"),
    (matmul, {"b_zero_point": 2**31}, ValueError, "^b_zero_point .* int32"),
    (matmul, {"bias": np.ones(5)}, ValueError, r"^bias has shape \(5,\), .* \(4, 6\)"),
    (matmul, {"bias": np.ones((2, 4, 6))}, ValueError, "^bias has shape"),
    (matmul, {"bias": "none"}, TypeError, "^bias holds"),
    (matmul, {"bais": 1}, TypeError, "'bais'"),
    (matmul, {"post_ops": ops.relu()}, TypeError, "^post_ops"),
    (matmul, {"post_ops": [ops.relu(), ops.add(A)]}, ValueError, r"^post_ops\[1\].operand"),
    (matmul, {"post_ops": [ops.relu()] * 17}, ValueError, "post_op"),
    (matmul, {"post_ops": [ops.add_out()]}, ValueError, "out, which was not given"),
    (matmul, {"dtype": np.float64}, TypeError, "^dtype is float64"),
    (matmul, {"dtype": np.float32, "c_scale": 2}, ValueError, "c_scale"),
    (matmul, {"out": OUT.T}, ValueError, "^out has shape"),
    (matmul, {"out": OUT, "dtype": "float32"}, TypeError, "^out holds int32"),
    (matmul, {"out": OUT[::-1]}, ValueError, "^out has strides"),
    (matmul, {"out": np.broadcast_to(OUT, (4, 6))}, ValueError, "^out is read-only"),
    (matmul, {"out": OUT, "threads": 0}, ValueError, "^threads is 0"),
    (matmul, {"out": OUT, "isa": "neon"}, ValueError, "^isa is 'neon'"),
    (conv2d, {"x": IMAGE[0]}, ValueError, "^x has shape"),
    (conv2d, {"groups": 2}, ValueError, "^x has shape .* groups=2"),
    (conv2d, {"filter": FILTER[0]}, ValueError, "^filter has shape"),
    (conv2d, {"stride": 0}, ValueError, "^stride is 0"),
    (conv2d, {"dilation": 1.5}, TypeError, "^dilation is 1.5"),
    (conv2d, {"padding": (1, 2, 3)}, ValueError, "^padding has 3"),
    (conv2d, {"padding": "full"}, ValueError, "^padding is 'full'.* 'same', 'valid'"),
    (conv2d, {"stride": "12"}, TypeError, "^stride is '12'"),
    (conv2d, {"input_zero_point": [1, 2]}, ValueError, "^input_zero_point has shape"),
    (conv2d, {"x": IMAGE.astype(np.int32)}, ValueError, "^input.type is s32"),
    (gemm8.conv1d, {"x": IMAGE, "filter": FILTER}, ValueError, "^filter has shape"),
    (gemm8.pack_filter, {"filter": B}, ValueError, "^filter has shape"),
    (conv2d, {"filter_scale": [1, 2, 3]}, ValueError, "^filter_scale has shape"),
    (elementwise, {"zero_point": 1}, ValueError, "zero_point"),
    (elementwise, {"scale": np.ones((3, 1))}, ValueError, "^scale has shape"),
    (pack, {"b": B[0]}, ValueError, "^b has shape"),
    (pack, {"scale": np.ones(5)}, ValueError, "^scale has shape"),
    (partial(gemm8.find_quantization, X), {"quantization": None}, ValueError, "names no range"),
    (gemm8.Linear, {"weight": B}, TypeError, "^weight holds int8"),
    (linear, {"x": X.T}, ValueError, "^x has shape"),
    (linear, {"x": X, "post_ops": [ops.add_out()]}, ValueError, "^accumulate and ops.add_out"),
    (linear, {"x": X, "post_ops": ops.relu()}, TypeError, "^post_ops must be a list"),
    (linear, {"x": A}, TypeError, "^x holds uint8"),
]


@pytest.mark.parametrize(("call", "arguments", "kind", "words"), CASES, ids=[c[3] for c in CASES])
def test_refused(
    call: Callable[..., object], arguments: dict[str, Any], kind: type[Exception], words: str
) -> None:
    with pytest.raises(kind, match=words):
        call(**arguments)
    assert not OUT.any()


@pytest.mark.filterwarnings("ignore:.*quantize_per_tensor")  # PyTorch deprecates it
def test_a_tensor_of_another_type_says_what_to_do(torch: Any) -> None:
    quantized = torch.quantize_per_tensor(torch.ones(5, 6), 0.5, 0, torch.qint8)
    with pytest.raises(TypeError, match=r"^b is a torch.qint8 tensor; pass b.int_repr\(\)"):
        matmul(b=quantized)
    assert (matmul(b=quantized.int_repr()) == 2 * A.sum(axis=1, keepdims=True)).all()
    with pytest.raises(TypeError, match=r"^x.dtype is torch.float8_e5m2; it must be one of"):
        elementwise(x=torch.zeros(2, dtype=torch.float8_e5m2))
