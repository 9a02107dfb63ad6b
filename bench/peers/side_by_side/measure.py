"""Has the two timing programs run the cases, and collects what they print."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .work import Case, Work

Json = dict[str, Any]

LIMITS = {
    "matmul": ("dot", "read"),
    "convolution": ("dot",),
    "elementwise": ("memcpy",),
    "import": (),
}
GROUPED_ROUTES = {"ggml": ["packed", "plain"], "onednn": ["packed", "transposed", "floats"]}


class TimerError(Exception):
    pass


@dataclass(frozen=True)
class Settings:
    threads: Sequence[int]
    seconds: float
    check: bool


def routes(name: str, work: Work) -> list[str]:
    """The ways to give a library the weights. Each is timed, and the fastest counts."""
    if work.weights:
        return GROUPED_ROUTES.get(name, ["packed"])
    if not work.packed:
        is_bare = work.fusion == "none" and work.c_type == "s32" and work.a_type == "u8"
        return ["gemm", "plain"] if name == "onednn" and is_bare else ["plain"]
    if name == "onednn" and work.kind == "matmul" and work.m <= 256:
        return ["packed", "transposed"]
    if name == "fbgemm" and work.kind == "matmul" and work.fusion not in ("none", "bias", "relu"):
        return ["unfused"]
    return ["packed"]


def entries(case: Case, peers: Sequence[str], thread_counts: Sequence[int]) -> list[Json]:
    """In the order of their turns: those that share OpenMP's workers follow one another."""
    field = [("gemm8", 0, route) for route in routes("gemm8", case.work)]
    if case.baseline:
        field += [("gemm8", 1, route) for route in routes("gemm8", case.baseline)]
    field += [(name, 0, route) for name in peers for route in routes(name, case.work)]
    field += [(name, 0, "") for name in LIMITS[case.work.kind]]
    field.sort(key=lambda entry: entry[0] in ("onnxruntime", "aocl"))
    return [
        {"name": name, "work": work, "route": route, "threads": threads}
        for threads in ([1] if case.work.kind == "import" else thread_counts)
        for name, work, route in field
    ]


class Timer:
    """A running gemm8_peers."""

    def __init__(self, build: Path, isa: str | None) -> None:
        command = [str(build / "gemm8_peers"), *([isa] if isa else [])]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.host: Json = self._read("as it started")

    def _read(self, when: str) -> Any:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            raise TimerError(f"gemm8_peers ended with status {self._process.wait()} {when}")
        return json.loads(line)

    def race(self, case: Case, data: str, peers: Sequence[str], settings: Settings) -> Json:
        works = [case.work, *([case.baseline] if case.baseline else [])]
        request = {
            "works": [asdict(work) | {"data": data} for work in works],
            "entries": entries(case, peers, settings.threads),
            "seconds": settings.seconds,
            "check": settings.check,
        }
        print(json.dumps(request), file=self._process.stdin, flush=True)
        label = case.work.label
        return {"case": label, "calls": case.calls, "data": data, **self._read(f"on {label}")}

    def share_kept_waiting(self) -> float:
        """Of the time in which its threads wanted a CPU; 0 where Linux does not keep count."""
        tasks = Path(f"/proc/{self._process.pid}/task").glob("*/schedstat")
        times = [[int(word) for word in task.read_text().split()[:2]] for task in tasks]
        return sum(waiting for _, waiting in times) / max(1, sum(map(sum, times)))

    def close(self) -> None:
        self._process.communicate()


def run_micro(build: Path, isa: str) -> list[Json]:
    command = [
        "env",
        f"GEMM8_MAX_ISA={isa}",
        str(build / "gemm8_micro"),
        "--benchmark_format=json",
    ]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise TimerError(f"gemm8_micro ended with status {done.returncode}")
    results: list[Json] = json.loads(done.stdout)["benchmarks"]
    return results
