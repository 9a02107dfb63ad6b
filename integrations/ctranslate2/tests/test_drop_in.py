"""CTranslate2's wheel with libgemm8_blas.so preloaded, on a small generated encoder."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ctranslate2 = pytest.importorskip("ctranslate2", reason="CTranslate2 is not installed")
DROP_IN = Path(__file__).parents[3] / "build" / "libgemm8_blas.so"
pytestmark = pytest.mark.skipif(not DROP_IN.exists(), reason="scripts/test builds the drop-in")

WIDTH, HIDDEN, WORDS, LAYERS = 64, 200, 30, 2
ENCODE = """
import sys, ctranslate2, numpy
encoder = ctranslate2.Encoder(sys.argv[1], compute_type=sys.argv[2], intra_threads=2)
states = encoder.forward_batch([list(range(3, 20)), list(range(29, 12, -1))]).last_hidden_state
numpy.save(sys.stdout.buffer, numpy.array(states))
"""


def save_model(folder, largest_weight):
    rng = np.random.default_rng(0)
    encoder = ctranslate2.specs.TransformerEncoderSpec(LAYERS, num_heads=2)
    encoder.embeddings[0].weight = rng.standard_normal((WORDS, WIDTH), np.float32) / 8
    norms = [encoder.layer_norm]
    for layer in encoder.layer:
        norms += [layer.self_attention.layer_norm, layer.ffn.layer_norm]
        linears = [*layer.self_attention.linear, layer.ffn.linear_0, layer.ffn.linear_1]
        shapes = [(3 * WIDTH, WIDTH), (WIDTH, WIDTH), (HIDDEN, WIDTH), (WIDTH, HIDDEN)]
        for linear, shape in zip(linears, shapes, strict=True):
            linear.weight = rng.integers(-largest_weight, largest_weight + 1, shape, np.int8)
            linear.weight_scale = np.full(shape[0], 8 * largest_weight, np.float32)
    for norm in norms:
        norm.gamma, norm.beta = np.ones(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
    spec = ctranslate2.specs.TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary([str(word) for word in range(WORDS)])
    spec.validate()
    spec.save(str(folder))


def encode(folder, compute_type="int8", **variables):
    """The encoder's output, and the number of products that gemm8 logged."""
    done = subprocess.run(
        [sys.executable, "-c", ENCODE, folder, compute_type],
        env={**os.environ, "CT2_USE_MKL": "1", "GEMM8_VERBOSE": "1", **variables},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    return np.load(io.BytesIO(done.stdout)), done.stderr.count(b"# gemm8")


@pytest.mark.parametrize("packed", ["0", "1"])
def test_gemm8_takes_each_product_and_gives_the_bytes_of_mkl(tmp_path, packed):
    # Larger weights would make MKL saturate on a CPU without VNNI. The wheel passes 64-bit sizes.
    save_model(tmp_path, 63)
    expected, taken = encode(tmp_path, CT2_PACKED_GEMM=packed)
    assert taken == 0
    states, taken = encode(tmp_path, CT2_PACKED_GEMM=packed, LD_PRELOAD=str(DROP_IN))
    assert taken == 4 * LAYERS
    assert np.array_equal(states, expected)


def test_weights_of_the_full_range_stay_close_to_floats_on_avx2(tmp_path):
    save_model(tmp_path, 127)
    expected, _ = encode(tmp_path, "float32")
    states, taken = encode(tmp_path, LD_PRELOAD=str(DROP_IN), GEMM8_MAX_ISA="avx2")
    assert taken == 4 * LAYERS
    assert np.linalg.norm(states - expected) < 0.02 * np.linalg.norm(expected)
