"""What is timed: a piece of work, a case that may set it against another, and a suite of cases."""

import re
from dataclasses import dataclass, replace
from typing import Any

PEERS = {
    "onednn": "oneDNN",
    "onednn_1x1": "oneDNN 1x1",
    "onnxruntime": "ONNX Runtime",
    "mkl": "MKL",
    "aocl": "AOCL",
    "fbgemm": "FBGEMM",
    "ggml": "ggml",
}
GGUF_TYPES = (
    *("Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "IQ4_NL", "MXFP4"),
    *(f"Q{bits}_K" for bits in range(2, 7)),
)
PLAIN_SOURCES = ("nbits", "gptq", "awq")  # of 4 bits; only their import is timed


@dataclass(frozen=True)
class Work:
    """As Work in bench/micro/workload.hpp."""

    m: int
    n: int
    k: int = 0
    fusion: str = "bias"
    kind: str = "matmul"
    a_type: str = "u8"
    b_type: str = "s8"
    c_type: str = "f32"
    packed: bool = True
    b_by_columns: bool = False
    padding: int = 0
    window: int = 1
    stride: int = 1
    groups: int = 1
    weights: str = ""

    @property
    def label(self) -> str:
        """Text that parse_work reads back."""
        default = DEFAULTS.get(self.kind, Work(0, 0))
        sizes = "x".join(str(size) for size in (self.m, self.n, self.k) if size)
        if self.weights:
            return ":".join([sizes, *["import"] * (self.kind == "import"), self.weights])
        words = [sizes]
        for word, fields in WORDS.items():
            wanted = fields.items()
            if all(getattr(self, name) == value for name, value in wanted) and (
                "kind" in fields or any(getattr(default, name) != value for name, value in wanted)
            ):
                words.append(word)
        words += [
            f"{name}={getattr(self, name)}"
            for name in NUMBERS
            if getattr(self, name) != getattr(default, name)
        ]
        return ":".join(words)


DEFAULTS = {
    "elementwise": Work(0, 0, kind="elementwise", a_type="f32"),
    "convolution": Work(0, 0, kind="convolution", fusion="relu", c_type="u8"),
}
WORDS: dict[str, dict[str, Any]] = {
    "conv": {"kind": "convolution"},
    "bare": {"fusion": "none"},
    **{name: {"fusion": name} for name in ("bias", "relu", "residual", "gelu")},
    "plain": {"packed": False},
    "by_columns": {"b_by_columns": True},
    **{f"a={name}": {"a_type": name} for name in ("u8", "s8", "s32", "f32")},
    **{f"b={name}": {"b_type": name} for name in ("u8", "s8")},
    **{f"c={name}": {"c_type": name} for name in ("u8", "s8", "s32", "f32")},
}
NUMBERS = ("padding", "window", "stride", "groups")


def grouped_work(text: str, sizes: list[int], words: list[str]) -> Work:
    """MxNxK:TYPE multiplies floats by a GGUF tensor, and 1xNxK:import:SOURCE packs one."""
    is_import = words[:-1] == ["import"]
    known = (*GGUF_TYPES, *PLAIN_SOURCES) if is_import else GGUF_TYPES
    if len(sizes) != 3 or len(words) != 1 + is_import or words[-1] not in known:
        raise ValueError(f"'{text}' must be like 8x512x256:Q4_0 or 1x512x256:import:gptq")
    m, n, k = sizes
    unit = 256 if words[-1].endswith("_K") else 32 if words[-1] in GGUF_TYPES else 128
    if k % unit or (words[-1] == "awq" and n % 8):
        raise ValueError(f"'{text}': K must be a multiple of {unit}, and with awq N one of 8")
    return Work(m, n, k, "none", "import" if is_import else "matmul", "f32", weights=words[-1])


def parse_work(text: str) -> Work:
    """MxNxK for a product or MxN for an elementwise pass, then words, all joined by colons."""
    shape, *words = text.split(":")
    if not re.fullmatch(r"[1-9]\d{0,8}(x[1-9]\d{0,8}){1,2}", shape):
        raise ValueError(f"'{text}' is neither a suite (see --list) nor a shape like 64x512x256")
    m, n, *k = map(int, shape.split("x"))
    if {"import", *GGUF_TYPES, *PLAIN_SOURCES}.intersection(words):
        return grouped_work(text, [m, n, *k], words)
    work = replace(Work(0, 0) if k else DEFAULTS["elementwise"], m=m, n=n, k=k[0] if k else 0)
    if "conv" in words:
        work = replace(DEFAULTS["convolution"], m=m, n=n, k=work.k)
    for word in words:
        name, _, value = word.partition("=")
        if word in WORDS:
            work = replace(work, **WORDS[word])
        elif name in NUMBERS and re.fullmatch(r"[1-9]\d{0,8}", value):
            number: dict[str, Any] = {name: int(value)}
            work = replace(work, **number)
        else:
            known = [*WORDS, *GGUF_TYPES, *(f"{number}=N" for number in NUMBERS)]
            raise ValueError(f"'{word}' in '{text}' is none of: {', '.join(known)}")
    if (work.padding or work.b_by_columns) and work.kind != "matmul":
        raise ValueError(f"'{text}': only a product takes padding or by_columns")
    return work


@dataclass(frozen=True)
class Case:
    work: Work
    baseline: Work | None = None  # other work for gemm8, whose rate this work's is divided by
    calls: int = 1  # its weight in a total


@dataclass(frozen=True)
class Target:
    """The least ratio of gemm8's speed to that of `against`, which is a key of Row.ratios."""

    against: str
    avx2: float | None
    vnni: float | None
    data: str = "full"  # the kind that it is judged on
    each_case: bool = False  # else the suite's mean
    only: str = ""  # a word of the cases that it is for


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    cases: list[Case]
    targets: list[Target]
    peers: tuple[str, ...] = tuple(name for name in PEERS if name != "ggml")
    data: tuple[str, ...] = ("full",)  # the kinds that it is timed on
    baseline: str = ""  # what the baselines of its cases are
    is_total: bool = False  # times are added up, in place of a geometric mean of ratios
