"""Times gemm8 and its peers in alternation, and prints the tables. See docs/performance.md."""

import argparse
import json
import os
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from . import tables
from .figures import rows_of
from .measure import Json, Settings, Timer, TimerError, run_micro
from .suites import all_suites
from .work import PEERS, Case, Suite, parse_work

ROOT = Path(__file__).resolve().parents[3]
BUSY_MACHINE = 0.05
AD_HOC = Suite("shapes", "Shapes from the command line", [], [])


def list_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        words = [] if text == "none" else text.split(",")
        for word in words:
            if word not in known:
                raise argparse.ArgumentTypeError(f"'{word}' is none of: {', '.join(known)}")
        return words

    return parse


def count(text: str) -> int:
    if not 1 <= int(text) <= 1024:
        raise argparse.ArgumentTypeError(f"{text} is not from 1 to 1024")
    return int(text)


def counts(text: str) -> list[int]:
    return sorted({count(word) for word in text.split(",")})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add(
        "what",
        nargs="*",
        metavar="SUITE|SHAPE",
        help="`grouped` is the suites that start so; default: all the others, and micro",
    )
    add("--list", action="store_true", help="print the suites and their cases")
    add(
        "--match",
        default="",
        metavar="TEXT",
        help="only the cases whose names hold TEXT",
    )
    add(
        "--every",
        type=count,
        default=1,
        metavar="N",
        help="only every Nth case of a suite",
    )
    add("--threads", type=counts, default=[1, 2], metavar="N,...", help="default: 1,2")
    add("--data", choices=("full", "bell", "both"), help="default: each suite's own")
    add(
        "--peers",
        type=list_of(PEERS),
        metavar="NAME,...",
        help=f"{', '.join(PEERS)} or none",
    )
    add(
        "--isa",
        default=os.environ.get("GEMM8_MAX_ISA"),
        help="cap gemm8 and the peers; those that cannot be capped are left out",
    )
    add("--seconds", type=float, default=0.02, help="least time for gemm8 on each case")
    add(
        "--no-check",
        dest="check",
        action="store_false",
        help="do not look at the results",
    )
    add(
        "--build",
        type=Path,
        default=ROOT / "build-bench",
        help="where the two programs are",
    )
    add(
        "--json",
        type=Path,
        metavar="FILE",
        help="default: results.json beside the programs",
    )
    add(
        "--replay",
        type=Path,
        metavar="FILE",
        help="report an earlier run, and time nothing",
    )
    add(
        "--docs",
        action="store_true",
        help="write the tables and the chart of docs/performance.md",
    )
    arguments = parser.parse_intermixed_args()
    if not 0 <= arguments.seconds <= 3600:
        parser.error("--seconds is not from 0 to 3600")
    return arguments


def chosen_suites(arguments: argparse.Namespace, l3_bytes: int) -> list[Suite]:
    known = all_suites(l3_bytes)
    grouped = [name for name in known if name.startswith("grouped-")]
    asked = [name for word in arguments.what for name in (grouped if word == "grouped" else [word])]
    names = list(dict.fromkeys(asked or (name for name in known if name not in grouped)))
    suites = [known[name] for name in names if name in known]
    shapes = [Case(parse_work(name)) for name in names if name not in (*known, "micro")]
    chosen = []
    for suite in (*suites, replace(AD_HOC, cases=shapes)):
        cases = [case for case in suite.cases if arguments.match in case.work.label]
        if cases:
            chosen.append(replace(suite, cases=cases[:: arguments.every]))
    if not chosen and "micro" not in names:
        raise ValueError(f"no case has '{arguments.match}' in its name; see --list")
    return chosen


def is_complete(arguments: argparse.Namespace) -> bool:
    has_filter = arguments.what or arguments.match or arguments.every > 1
    return arguments.check and not (
        has_filter or arguments.peers is not None or arguments.data not in (None, "both")
    )


def results_of(run: Json) -> tables.Results:
    known = all_suites(run["host"]["l3_bytes"]) | {AD_HOC.name: AD_HOC}
    return [
        (known[name], [row for race in races for row in rows_of(race)])
        for name, races in run["suites"].items()
    ]


def measure(arguments: argparse.Namespace) -> Json:
    """Prints the table of each suite as soon as it is done."""
    timer = Timer(arguments.build, arguments.isa)
    host = timer.host
    settings = Settings(arguments.threads, arguments.seconds, arguments.check)
    kinds = {"both": ["full", "bell"], None: []}.get(arguments.data, [arguments.data])
    run: Json = {
        "host": host,
        "is_complete": is_complete(arguments),
        "suites": {},
        "micro": [],
    }
    for suite in chosen_suites(arguments, host["l3_bytes"]):
        peers = suite.peers if arguments.peers is None else arguments.peers
        races = run["suites"][suite.name] = []
        for index, case in enumerate(suite.cases):
            progress(f"{suite.name} {index + 1}/{len(suite.cases)} {case.work.label}")
            races += [timer.race(case, data, peers, settings) for data in kinds or suite.data]
        progress("")
        print(
            tables.per_case(suite, [row for race in races for row in rows_of(race)]),
            flush=True,
        )
    run["kept_waiting"] = timer.share_kept_waiting()
    timer.close()
    if "micro" in arguments.what or not (arguments.what or arguments.match):
        run["micro"] = run_micro(arguments.build, host["isa"])
    return run


def progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def write_docs(run: Json, results: tables.Results) -> None:
    from .chart import draw  # matplotlib is slow to load

    page = ROOT / "docs/performance.md"
    isa = run["host"]["isa"]
    start = f"<!-- scripts/bench --docs writes {isa} from here -->\n"
    text, found = re.subn(
        f"(?s){start}.*?(?=<!-- to here -->)",
        lambda _: f"{start}\n{tables.digest(run, results)}\n",
        page.read_text(),
    )
    if found != 1:
        raise ValueError(f"{page} lacks the comments that mark its generated part for {isa}")
    draw(run, results, ROOT / f"docs/performance-{isa}.svg")
    page.write_text(text)


def main() -> int:
    arguments = parse_arguments()
    suites = chosen_suites(arguments, 0)  # refuses a bad name before anything runs
    if arguments.list:
        for suite in suites:
            print(
                f"{suite.name}: {suite.title}",
                *(c.work.label for c in suite.cases),
                sep="\n  ",
            )
        return 0
    run = json.loads(arguments.replay.read_text()) if arguments.replay else None
    if arguments.replay and not (isinstance(run, dict) and "is_complete" in run):
        raise ValueError(f"{arguments.replay} does not hold the results of scripts/bench")
    if arguments.docs and not (run["is_complete"] if run else is_complete(arguments)):
        raise ValueError("--docs needs a run of every case, peer and kind of data, checked")
    if run:
        results = results_of(run)
        print(*(tables.per_case(*result) for result in results), sep="\n")
    else:
        path = arguments.json or arguments.build / "results.json"
        if not os.access(path.parent, os.W_OK):
            raise ValueError(f"cannot write in {path.parent}")
        run = measure(arguments)
        path.write_text(json.dumps(run) + "\n")
        results = results_of(run)
    print(tables.overview(run, results), end="")
    if run["kept_waiting"] > BUSY_MACHINE:
        waited = f"{run['kept_waiting']:.0%} of the time went in waiting for a CPU"
        print(f"scripts/bench: {waited}; do not trust these figures", file=sys.stderr)
    if any(row.wrong.get("gemm8") for _, rows in results for row in rows):
        print("scripts/bench: gemm8 gave wrong results", file=sys.stderr)
        return 1
    if arguments.docs:
        write_docs(run, results)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ValueError, TimerError) as error:
        print(f"scripts/bench: {error}", file=sys.stderr)
        sys.exit(2)
