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
}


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

    @property
    def label(self) -> str:
        """Text that parse_work reads back."""
        default = Work(0, 0) if self.kind == "matmul" else DEFAULTS[self.kind]
        sizes = "x".join(str(size) for size in (self.m, self.n, self.k) if size)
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


def parse_work(text: str) -> Work:
    """MxNxK for a product or MxN for an elementwise pass, then words, all joined by colons."""
    shape, *words = text.split(":")
    if not re.fullmatch(r"[1-9]\d{0,8}(x[1-9]\d{0,8}){1,2}", shape):
        raise ValueError(f"'{text}' is neither a suite (see --list) nor a shape like 64x512x256")
    m, n, *k = map(int, shape.split("x"))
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
            known = [*WORDS, *(f"{number}=N" for number in NUMBERS)]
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


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    cases: list[Case]
    targets: list[Target]
    peers: tuple[str, ...] = tuple(PEERS)
    data: tuple[str, ...] = ("full",)  # the kinds that it is timed on
    baseline: str = ""  # what the baselines of its cases are
    is_total: bool = False  # times are added up, in place of a geometric mean of ratios
