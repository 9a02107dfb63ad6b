"""Runs gemm8 in one process with each of the libraries that it is likely to meet there."""

import os
from pathlib import Path

from .commands import execute
from .outcomes import Outcome
from .plan import CACHE, ROOT

NEIGHBOURS = ("mkl", "onednn", "pytorch", "onnxruntime", "openblas")
ORDERS = ("preloaded", "gemm8_first", "gemm8_last")


def run_beside(drop_in: Path, neighbour: str, order: str) -> tuple[int, str]:
    variables = {"OMP_NUM_THREADS": "2", "GEMM8_DYNAMIC": "0"}
    if order == "preloaded":
        variables["LD_PRELOAD"] = str(drop_in)
    if neighbour == "onednn":  # conda-forge's needs its own libstdc++
        paths = [str(CACHE / "peers/lib"), os.environ.get("LD_LIBRARY_PATH", "")]
        variables["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))
    program = [CACHE / "neighbours/bin/python", ROOT / "tests/neighbours/beside.py", drop_in]
    return execute([*map(str, program), neighbour, order], variables)


def run_neighbours(drop_in: Path) -> list[Outcome]:
    outcomes = []
    for neighbour in NEIGHBOURS:
        _, alone = run_beside(drop_in, neighbour, "alone")
        for order in ORDERS:
            status, output = run_beside(drop_in, neighbour, order)
            name = f"{neighbour}, {order}"
            if status == 0 and output == alone:
                outcomes.append(Outcome(name, "passed"))
            else:
                outcomes.append(Outcome(name, "failed", f"{output}\nWithout gemm8:\n{alone}"))
    return outcomes
