"""Runs ISA x threads x build x suite, prints one table and writes JUnit XML.

ISAs that the host lacks run as `$GEMM8_EMULATOR ISA PROGRAM ARG...`, if that is set.
"""

import argparse
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from . import report
from .cells import Cell, launcher_for, native_isas, run, update_smoke_checksums
from .commands import execute
from .plan import BUILDS, GCC, ISAS, NEIGHBOURS, ROOT, SPEED, Build, Row, full_rows, quick_rows


def shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or int(match[1]) >= int(match[2]):
        raise argparse.ArgumentTypeError(f"'{text}' is not I/N with I from 0 to N - 1")
    return int(match[1]), int(match[2])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/matrix", description=__doc__)
    add = parser.add_argument
    add("--full", action="store_true", help="every build and tier, and the exhaustive tests")
    add("--shard", type=shard, default=(0, 1), metavar="I/N", help="one part of each cell")
    add("--only", type=re.compile, metavar="REGEX", help="of cells: 'asan smoke threads=3 avx2'")
    add("--versus", default="", metavar="COMMIT", help="fail where this tree is over 5%% slower")
    add("--every-isa", action="store_true", help="fail if some ISA ran in no cell")
    add("--junit", type=Path, default=GCC.directory / "matrix.xml", metavar="FILE")
    add("--update-checksums", action="store_true", help="record the smoke tier's, and stop")
    return parser.parse_args()


def make(build: Build, rows: list[Row]) -> None:
    targets = sorted({row.target for row in rows})
    print(f"matrix: building {build.directory.name}: {' '.join(targets)}", file=sys.stderr)
    configure = ["cmake", "-S", str(ROOT), "-B", str(build.directory), "-DGEMM8_BUILD_TESTS=ON"]
    if not (build.directory / "CMakeCache.txt").exists():
        configure += ["-G", "Ninja"]
    compile_targets = ["cmake", "--build", str(build.directory), "--target", *targets]
    for command in ([*configure, *build.options], compile_targets):
        status, output = execute(command)
        if status != 0:
            raise RuntimeError(f"the {build.name} build failed:\n{output}")


def find_emulator() -> str:
    name = os.environ.get("GEMM8_EMULATOR", "")
    path = shutil.which(name)
    if name and not path:
        raise RuntimeError(f"GEMM8_EMULATOR is {name}, which is not a program")
    return os.path.abspath(path) if path else ""


def plan_cells(arguments: argparse.Namespace, emulator: str) -> list[Cell]:
    native = native_isas(GCC.directory / "gemm8")
    rows = full_rows() if arguments.full else quick_rows()
    rows.append(Row(GCC, SPEED, 1, versus=arguments.versus))
    cells = [
        Cell(row, isa, launcher_for(row, isa, native, emulator)) for row in rows for isa in ISAS
    ]
    for cell in cells:
        if arguments.only and not arguments.only.search(cell.name):
            cell.launcher = None
    return cells


def run_cells(cells: list[Cell], part: tuple[int, int], workers: int) -> None:
    jobs: dict[tuple[Row, str], list[Cell]] = {}
    # The slow ones start first.
    for cell in sorted(cells, key=lambda cell: (not cell.row.tests, not cell.launcher)):
        jobs.setdefault((cell.row, "" if cell.row.tests else cell.isa), []).append(cell)
    with ThreadPoolExecutor(workers) as pool:
        for future in as_completed([pool.submit(run, job, part) for job in jobs.values()]):
            cell = future.result()[0]
            progress = f"{cell.name}: {report.summary(cell)}, {cell.seconds:.0f} s"
            print(f"matrix: {progress}", file=sys.stderr)


def main() -> int:
    arguments = parse_arguments()
    emulator = find_emulator()
    make(GCC, [Row(GCC, "smoke")])
    if arguments.update_checksums:
        update_smoke_checksums()
        return 0
    cells = plan_cells(arguments, emulator)
    wanted = [cell for cell in cells if cell.launcher is not None]
    if not wanted:
        raise RuntimeError("--only matches no cell that can run here")
    if any(cell.row.suite == NEIGHBOURS for cell in wanted) and arguments.shard[0] == 0:
        status, output = execute([str(ROOT / "scripts/setup"), "peers", "neighbours"])
        if status != 0:
            raise RuntimeError(output)
    for build in BUILDS:
        if rows := [cell.row for cell in wanted if cell.row.build == build]:
            make(build, rows)
    workers = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "1"))
    run_cells([cell for cell in wanted if cell.row.suite != SPEED], arguments.shard, workers)
    run_cells([cell for cell in wanted if cell.row.suite == SPEED], arguments.shard, workers=1)
    report.write_junit(cells, arguments.junit)
    print(report.failures(cells) + report.table(cells))
    print("A number counts the cases that passed, or those that FAILED.")
    unseen = [isa for isa in ISAS if all(cell.isa != isa for cell in wanted)]
    if unseen and (arguments.every_isa or not arguments.only):
        print(report.warning_of_unseen(unseen, bool(emulator), "GITHUB_ACTIONS" in os.environ))
    return int(any(cell.failures for cell in cells) or (arguments.every_isa and bool(unseen)))


try:
    sys.exit(main())
except (RuntimeError, OSError) as error:
    print(f"matrix: {error}", file=sys.stderr)
    sys.exit(2)
