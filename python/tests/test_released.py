"""Pickles of the first release still open. Run as a script with that release, this wrote them."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

import gemm8
from arrays import assert_same

PICKLE = Path(__file__).parents[2] / "tests" / "released" / "weights" / "objects.pickle"
BYTES = (np.arange(2 * 9 * 20) * 37).astype(np.int8)
FLOATS = BYTES.astype(np.float32).reshape(20, 18) / 7


def make_objects() -> dict[str, Any]:
    return {
        "packed": gemm8.pack(BYTES.reshape(2, 9, 20), scale=0.5, zero_point=3, bias=FLOATS[:, 0]),
        "dense": gemm8.pack_filter(BYTES.reshape(2, 3, 3, 20), scale=0.25),
        "depthwise": gemm8.pack_filter(BYTES[:180].reshape(20, 3, 3, 1), groups=20),
        "linear": gemm8.Linear(FLOATS, FLOATS[:, 1]),
    }


def use(objects: dict[str, Any]) -> list[Any]:
    image = BYTES.reshape(1, 3, 6, 20)
    return [
        gemm8.matmul(BYTES.reshape(40, 9), objects["packed"]),
        gemm8.conv2d(image, objects["dense"], padding=1),
        gemm8.conv2d(image, objects["depthwise"], padding=1),
        objects["linear"](FLOATS),
    ]


def test_they_give_what_they_gave_then() -> None:
    objects, results = pickle.loads(PICKLE.read_bytes())
    for then, old, new in zip(results, use(objects), use(make_objects()), strict=True):
        assert old.tolist() == then
        assert_same(new, old)


if __name__ == "__main__":
    made = make_objects()
    PICKLE.write_bytes(pickle.dumps((made, [result.tolist() for result in use(made)])))
