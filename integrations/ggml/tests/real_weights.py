"""real_weights.py FILE.gguf...: every quantized tensor must import, dequantize exactly as the gguf
package does, and export bit for bit."""

import sys
from collections import Counter

import gguf
import numpy as np

import gemm8

FLOATS = ("F32", "F16", "BF16")


def check(path: str) -> None:
    weights: Counter[str] = Counter()
    for tensor in gguf.GGUFReader(path).tensors:
        if tensor.tensor_type.name in FLOATS:
            continue
        packed = gemm8.pack_gguf(tensor.data, tensor.tensor_type)
        expected = gguf.dequantize(tensor.data, tensor.tensor_type)
        np.testing.assert_array_equal(packed.dequantize().T, expected, tensor.name, strict=True)
        np.testing.assert_array_equal(packed.to_gguf(), tensor.data, tensor.name, strict=True)
        weights[tensor.tensor_type.name] += expected.size
    assert weights, f"{path} has no quantized tensor"
    print(f"{path}: {dict(weights)}")


if __name__ == "__main__":
    assert sys.argv[1:], __doc__
    for file in sys.argv[1:]:
        check(file)
