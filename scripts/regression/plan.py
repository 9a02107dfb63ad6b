"""What the matrix holds: its builds, its rows, and the ISAs that are its columns."""

import os
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gemm8"
SMOKE_CHECKSUMS = ROOT / "tests/conformance/smoke_checksums.jsonl"
ISAS = ("portable", "avx2", "avx_vnni", "avx512_vnni", "amx")
TIERS = ("smoke", "ci", "full")

# The smoke tier with no --isa, on a CPU whose best ISA is the column's.
DISPATCH = "dispatch"
QEMU_CPUS = {"portable": "Nehalem", "avx2": "Haswell"}
# The drop-in in one process with MKL, PyTorch and others, on the host's best ISA.
NEIGHBOURS = "neighbours"
# scripts/speed-gate, on each of the host's ISAs that has generated kernels.
SPEED = "speed"
# scripts/test-llama --full: the ggml backend and real models, on the host's best ISA.
LLAMA = "llama.cpp"


@dataclass(frozen=True)
class Build:
    name: str
    directory: Path
    options: tuple[str, ...] = ()
    launcher: tuple[str, ...] = ()  # for a build for another processor


def clang_build(name: str, sanitizers: str = "") -> Build:
    options = ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++", "-DGEMM8_WERROR=ON"]
    if sanitizers:
        options += [f"-DGEMM8_SANITIZE={sanitizers}", "-DCMAKE_CXX_FLAGS_RELEASE=-O1"]
    return Build(name, ROOT / f"build-{name}", tuple(options))


GCC = Build("gcc", ROOT / "build")
CLANG = clang_build("clang")
ASAN = clang_build("asan", "address,undefined")
TSAN = clang_build("tsan", "thread")
SERIAL = Build("serial", ROOT / "build-serial", ("-DGEMM8_OPENMP=OFF",))
# Where scripts/setup unpacks the driver's libraries.
AARCH64_PREFIX = CACHE / "aarch64/usr"
AARCH64_LIBRARIES = AARCH64_PREFIX / "lib/aarch64-linux-gnu"
AARCH64 = Build(
    "aarch64",
    ROOT / "build-aarch64",
    (
        f"--toolchain={ROOT}/cmake/aarch64.cmake",
        f"-DCMAKE_PREFIX_PATH={AARCH64_PREFIX}",
        f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,{AARCH64_LIBRARIES}",
    ),
    ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", f"LD_LIBRARY_PATH={AARCH64_LIBRARIES}"),
)
BUILDS = (GCC, CLANG, ASAN, TSAN, SERIAL, AARCH64)


@dataclass(frozen=True)
class Row:
    build: Build
    suite: str  # a tier of inputs/, DISPATCH, NEIGHBOURS, SPEED, LLAMA, or a test program
    threads: int = 0  # 0: a test program, which picks its own
    emulate: bool = False  # the ISAs that the host lacks
    exhaustive: bool = False  # gives a test program --full
    # A pattern for tests that each cover all the native ISAs. The default is those named by ISA.
    tests: str = ""
    versus: str = ""  # for SPEED, the commit to compare with

    @property
    def is_test_program(self) -> bool:
        return self.suite.endswith("_test")

    @property
    def target(self) -> str:
        if self.is_test_program:
            return self.suite
        return "gemm8_blas" if self.suite in (NEIGHBOURS, LLAMA) else "gemm8_program"

    @property
    def label(self) -> str:
        return self.suite + (f" {self.tests}" if self.tests else "")


def quick_rows() -> list[Row]:
    return [
        Row(GCC, "smoke", 1, emulate=True),
        Row(GCC, "smoke", 3, emulate=True),
        Row(GCC, DISPATCH, 2, emulate=True),
        Row(GCC, "ci", 2),
        Row(GCC, "api_test", emulate=True),
        Row(GCC, "conformance_test", emulate=True),
        Row(GCC, "grouped_test"),
        Row(ASAN, "smoke", 3),
        Row(TSAN, "smoke", 3),
        Row(AARCH64, "smoke", 3),
    ]


def full_rows() -> list[Row]:
    rows = [Row(GCC, "smoke", threads, emulate=True) for threads in (1, 2, 3, 7)]
    rows += [
        Row(GCC, DISPATCH, 2, emulate=True),
        Row(GCC, "ci", 1),
        Row(GCC, "ci", 7),
        Row(GCC, "full", 2),
        Row(GCC, "api_test", emulate=True, exhaustive=True),
        Row(GCC, "conformance_test", emulate=True, exhaustive=True),
        Row(GCC, "conformance_test", exhaustive=True, tests="AllFloats.*"),
        Row(GCC, "grouped_test", emulate=True),
        Row(GCC, NEIGHBOURS, 2),
        Row(GCC, LLAMA),
        Row(CLANG, "smoke", 1, emulate=True),
        Row(CLANG, "conformance_test"),
        Row(SERIAL, "smoke", 3),
        Row(AARCH64, "smoke", 3),
    ]
    for build in (CLANG, ASAN, TSAN):
        rows += [Row(build, "smoke", 3), Row(build, "ci", 2), Row(build, "api_test")]
    return sorted(rows, key=lambda row: BUILDS.index(row.build))
