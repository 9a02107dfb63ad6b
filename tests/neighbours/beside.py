"""beside.py DROP_IN NEIGHBOUR ORDER: gemm8 and a real library in one process, on two threads each.

It fails if either computes a wrong product, and prints what the neighbour makes of the machine.
That must be the same in every order: alone, preloaded (by the caller), gemm8_first or gemm8_last.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from ctypes import c_char, c_float, c_int, c_int64
from pathlib import Path
from typing import Any

SIDE = 512
CELLS = SIDE * SIDE
ROW_MAJOR, NO_TRANSPOSE = 101, 111

# Multiplies two square matrices of ones, and gives the distinct results.
Product = Callable[[], set[float]]


def ones(kind: Any) -> Any:
    return (kind * CELLS)(*[1] * CELLS)


def dnnl_product(entry: Any, operand: Any, result: Any, has_offsets: bool) -> Product:
    def product() -> set[float]:
        a, c, n, plain = ones(operand), ones(result), c_int64(SIDE), c_char(b"N")
        kind, offset, c_offset = [c_char(b"F")], [0], [ctypes.pointer(c_int(0))]
        if not has_offsets:
            kind = offset = c_offset = []
        factor = [a, n, *offset]
        tail = [c_float(0), c, n, *c_offset]
        assert entry(plain, plain, *kind, n, n, n, c_float(1), *factor, *factor, *tail) == 0
        return set(c)

    return product


def load_gemm8(path: str) -> Product:
    library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    assert library.gemm8_get_num_threads() == min(2, CPUS)
    return dnnl_product(library.dnnl_gemm_u8s8s32, ctypes.c_int8, ctypes.c_int32, True)


def load_mkl() -> Product:
    """As a plug-in that is linked to threaded MKL and Intel's own OpenMP runtime."""
    lib = Path(sys.prefix) / "lib"
    parts = [lib / f"libmkl_{part}.so.2" for part in ("intel_lp64", "intel_thread", "core")]
    with tempfile.NamedTemporaryFile(suffix=".so") as plug_in:
        link = ["cc", "-shared", "-o", plug_in.name, f"-Wl,--no-as-needed,-rpath,{lib}"]
        subprocess.run([*link, *parts, lib / "libiomp5.so"], check=True)
        mkl = ctypes.CDLL(plug_in.name)
    mkl.MKL_Set_Dynamic(0)
    print("threads", mkl.MKL_Get_Max_Threads())

    def product() -> set[float]:
        a, c = ones(c_float), ones(c_float)
        shape = [ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, SIDE, SIDE, SIDE]
        mkl.cblas_sgemm(*shape, c_float(1), a, SIDE, a, SIDE, c_float(0), c, SIDE)
        return set(c)

    return product


def load_onednn() -> Product:
    dnnl = ctypes.CDLL("libdnnl.so")
    print("isa", dnnl.dnnl_get_effective_cpu_isa())
    return dnnl_product(dnnl.dnnl_sgemm, c_float, c_float, False)


def load_pytorch() -> Product:
    import torch

    print(torch.backends.cpu.get_cpu_capability(), torch.get_num_threads())
    print(torch.backends.quantized.supported_engines)
    a = torch.ones(SIDE, SIDE)
    return lambda: set((a @ a).relu().unique().tolist())


def load_onnxruntime() -> Product:
    import numpy
    import onnx.parser
    import onnxruntime

    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]>'
        "square (float[N, N] a) => (float[N, N] c) { c = MatMul(a, a) }"
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = {"a": numpy.ones((SIDE, SIDE), "float32")}
    return lambda: set(numpy.unique(session.run(None, inputs)[0]).tolist())


def load_openblas() -> Product:
    import numpy

    a = numpy.ones((SIDE, SIDE), "float32")
    return lambda: set(numpy.unique(a @ a).tolist())


def openmp_runtimes() -> set[str]:
    names = {Path(line).name for line in Path("/proc/self/maps").read_text().splitlines()}
    return {name for name in names if name.startswith(("libgomp", "libiomp5", "libomp"))}


def main(drop_in: str, neighbour: str, order: str) -> None:
    loaders: list[Callable[[], Product]] = [globals()[f"load_{neighbour}"]]
    if order != "alone":
        loaders.insert(0 if order == "gemm8_first" else 1, lambda: load_gemm8(drop_in))
    products = []
    for load in loaders:
        runtimes = openmp_runtimes()
        products.append(load())
        assert products[-1]() == {SIDE}
    if order in ("preloaded", "gemm8_last") and runtimes:
        assert openmp_runtimes() == runtimes, "gemm8 opened a second OpenMP runtime"
    for product in products * 2:
        assert product() == {SIDE}
    print("CPUs", len(os.sched_getaffinity(0)))


CPUS = len(os.sched_getaffinity(0))
main(*sys.argv[1:])
