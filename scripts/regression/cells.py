"""Runs one row of the matrix on one ISA, on the host or through an emulator."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path

from .commands import execute
from .neighbours import run_neighbours
from .outcomes import Outcome, json_lines, of_driver, of_google_test, of_steps, with_exit_status
from .plan import (
    DISPATCH,
    GCC,
    ISAS,
    LLAMA,
    NEIGHBOURS,
    QEMU_CPUS,
    ROOT,
    SMOKE_CHECKSUMS,
    SPEED,
    Row,
)


@dataclass
class Cell:
    row: Row
    isa: str
    launcher: list[str] | None  # empty: native. None: not run
    outcomes: list[Outcome] = field(default_factory=list)
    seconds: float = 0

    @property
    def name(self) -> str:
        threads = f" threads={self.row.threads}" if self.row.threads else ""
        return f"{self.row.build.name} {self.row.label}{threads} {self.isa}"

    @property
    def mode(self) -> str:
        if self.launcher is None:
            return "not run"
        return "emulated" if self.launcher else "native"

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.failed]


def tier_files(tier: str) -> list[str]:
    return sorted(str(path.relative_to(ROOT)) for path in (ROOT / "inputs" / tier).iterdir())


def native_isas(driver: Path) -> set[str]:
    case = "--case=r n n n p 1 1 1 1 1 1 u8s8s32os32:none"
    _, output = execute([str(driver), "check", "--json", "--isa=all", case])
    records = [json.loads(line) for line in json_lines(output)]
    isas = {record["isa"] for record in records if record["status"] != "skipped"}
    if "portable" not in isas:
        raise RuntimeError(f"{driver} runs on no ISA:\n{output}")
    return isas


def launcher_for(row: Row, isa: str, native: set[str], emulator: str) -> list[str] | None:
    if row.build.launcher:
        return list(row.build.launcher) if isa == "portable" else None
    if row.suite in (NEIGHBOURS, LLAMA):
        return [] if isa == max(native, key=ISAS.index) else None
    if row.suite == SPEED:
        return [] if row.versus and isa in native - {"portable"} else None
    if row.suite == DISPATCH:
        if isa in QEMU_CPUS:
            return ["qemu-x86_64", "-cpu", QEMU_CPUS[isa]]
        if isa == max(native, key=ISAS.index):
            return []
    elif isa in native:
        return []
    return [emulator, isa] if row.emulate and emulator else None


def run_driver(cell: Cell, launcher: list[str], shard: tuple[int, int]) -> list[Outcome]:
    row = cell.row
    tier = "smoke" if row.suite == DISPATCH else row.suite
    command = [*launcher, str(row.build.directory / "gemm8"), "check", "--json", "--require-run"]
    command += [f"--threads={row.threads}", f"--shard={shard[0]}/{shard[1]}"]
    if row.suite != DISPATCH:
        command.append(f"--isa={cell.isa}")
    # The checksums are an argument of their own, so that an emulator sees the file that it needs.
    expect = ["--expect", str(SMOKE_CHECKSUMS)]
    if tier != "smoke":
        references: list[list[str]] = [[]]
    else:
        references = [expect] if launcher else [[], expect]
    # With one thread OpenMP then never starts; clang's needs /dev/shm, which an emulator may lack.
    variables = {"GEMM8_NUM_THREADS": str(row.threads)}
    for reference in references:
        status, output = execute(command + reference + tier_files(tier), variables)
        outcomes = with_exit_status(of_driver(output, cell.isa), status, output)
        if any(outcome.failed for outcome in outcomes):
            break
    return outcomes


def run_tests(cell: Cell, launcher: list[str], shard: tuple[int, int]) -> list[Outcome]:
    row = cell.row
    # The tests that name no ISA run once, in the first column.
    other_isas = ":".join(f"*/{isa}" for isa in ISAS[1:])
    by_name = f"*/{cell.isa}" if cell.isa != ISAS[0] else f"-{other_isas}:AllFloats.*"
    command = [*launcher, str(row.build.directory / row.suite)]
    command += [f"--gtest_filter={row.tests or by_name}", "--gtest_color=no"]
    command += ["--full"] * row.exhaustive + ["--emulated"] * bool(launcher)
    variables = {"GTEST_SHARD_INDEX": str(shard[0]), "GTEST_TOTAL_SHARDS": str(shard[1])}
    status, output = execute(command, variables)
    return with_exit_status(of_google_test(output), status, output)


def run_gate(cell: Cell, shard: tuple[int, int]) -> list[Outcome]:
    command = [str(ROOT / "scripts/speed-gate"), cell.row.versus, "--json", f"--isa={cell.isa}"]
    command += [f"--threads={cell.row.threads}", f"--shard={shard[0]}/{shard[1]}", "inputs/models"]
    status, output = execute(command)
    return with_exit_status(of_driver(output, cell.isa), status, output)


def run_llama() -> list[Outcome]:
    status, output = execute([str(ROOT / "scripts/test-llama"), "--full"])
    return with_exit_status(of_steps(output), status, output)


def run(cells: list[Cell], shard: tuple[int, int]) -> list[Cell]:
    """Runs the first cell, whose outcomes stand for all."""
    first = cells[0]
    assert first.launcher is not None
    start = time.monotonic()
    if first.row.suite == NEIGHBOURS:
        drop_in = first.row.build.directory / "libgemm8_blas.so"
        outcomes = run_neighbours(drop_in) if shard[0] == 0 else []
    elif first.row.suite == SPEED:
        outcomes = run_gate(first, shard)
    elif first.row.suite == LLAMA:
        outcomes = run_llama() if shard[0] == 0 else []
    else:
        runner = run_tests if first.row.is_test_program else run_driver
        outcomes = runner(first, first.launcher, shard)
    for cell in cells:
        cell.outcomes = outcomes
    first.seconds = time.monotonic() - start
    return cells


def update_smoke_checksums() -> None:
    """Records the portable kernel's results, provided that the oracle accepts them all."""
    command = [str(GCC.directory / "gemm8"), "check", "--json", "--isa=portable"]
    status, output = execute(command + tier_files("smoke"))
    outcomes = with_exit_status(of_driver(output, "portable"), status, output)
    for outcome in outcomes:
        if outcome.status != "passed":
            raise RuntimeError(f"{outcome.name}: {outcome.status}\n{outcome.detail}")
    # The checksums hold for every CPU and build, so the file names neither.
    lines = (line.partition(',"cpu":')[0] + "}\n" for line in json_lines(output))
    SMOKE_CHECKSUMS.write_text("".join(lines))
