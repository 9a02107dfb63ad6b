"""The interpreter may end while a daemon thread is in a call."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import threading, time
import numpy as np
import gemm8

small, large, floats = np.ones((8, 8), "int8"), np.ones((900, 900), "int8"), np.ones((64, 64), "f")
layer, started = gemm8.Linear(floats), threading.Event()
layer.packed.save("weights")

def loop():
    while True:
        {call}
        started.set()

for _ in range(2):
    threading.Thread(target=loop, daemon=True).start()
assert started.wait(60)
time.sleep(0.01)
"""


@pytest.mark.parametrize(
    "call",
    [
        "gemm8.matmul(small, small)",
        "gemm8.matmul(large, large, threads=2)",
        "layer(floats)",
        "gemm8.elementwise(floats)",
        "gemm8.conv2d(small.reshape(1, 2, 4, 8), small.reshape(8, 1, 1, 8))",
        "gemm8.pack(floats).select([0]).unpack()",
        "gemm8.find_quantization(floats, gemm8.Quantization('symmetric'))",
        "gemm8.Packed.load('weights')",
    ],
)
def test_the_status_is_zero(call: str, tmp_path: Path) -> None:
    command = [sys.executable, "-c", SCRIPT.format(call=call)]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, "")
