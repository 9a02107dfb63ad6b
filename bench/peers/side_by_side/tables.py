"""The Markdown tables of a run. Their columns are padded, so they read well on a terminal too."""

from collections.abc import Sequence
from statistics import fmean

from .figures import Row, goal, is_met, lowest, mean_ratio, select
from .measure import Json
from .work import PEERS, Suite, Target

Results = list[tuple[Suite, list[Row]]]

LIBRARIES = {"gemm8": "gemm8", **PEERS}
LIMITS = {"dot": "dot step", "read": "read rate", "memcpy": "memcpy"}
OTHERS = {"fastest": "fastest peer", "one_thread": "one thread", "gigabyte": "1 GB/s"}
NO_SHAPE_BEHIND = Target("fastest", 0.85, 0.9, each_case=True)


def table(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """Leaves out the columns that hold nothing."""
    columns = [column for column in zip(header, *body, strict=True) if any(column[1:])]
    padded = []
    for title, *cells in columns:
        width = max(3, *map(len, (title, *cells)))
        padded.append([cell.ljust(width) for cell in (title, "-" * width, *cells)])
    return "".join(f"| {' | '.join(line)} |\n" for line in zip(*padded, strict=True))


def name_of(against: str, suite: Suite) -> str:
    return {**PEERS, **LIMITS, **OTHERS, "baseline": suite.baseline}[against]


def ratio_text(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}"


def share_text(share: float) -> str:
    return "0" if share == 0 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def time_text(seconds: float) -> str:
    unit, name = next(u for u in ((1e-3, "ms"), (1e-6, "us"), (0.0, "ns")) if seconds >= u[0])
    value = seconds / (unit or 1e-9)
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {name}"


def limit_text(row: Row) -> str:
    """The limit that binds is the one that gemm8 comes closest to."""
    shares = [(row.ratios[limit], name) for limit, name in LIMITS.items() if limit in row.ratios]
    return "{:.0%} of {}".format(*max(shares)) if shares else ""


def wrong_text(row: Row) -> str:
    wrong = [f"{LIBRARIES[name]} {share_text(s)}" for name, s in row.wrong.items() if s > 0]
    return ", ".join(wrong) or ("none" if row.wrong else "not checked")


def per_case(suite: Suite, rows: Sequence[Row]) -> str:
    against = [*PEERS, "baseline", "one_thread", "gigabyte"]
    header = ["case", "data", "threads", "time", "GOPS"]
    header += [f"x {name_of(name, suite)}" for name in against]
    header += ["limit", "method", "scratch", "wrong outputs"]
    body = [
        [
            row.case,
            row.data,
            str(row.threads),
            time_text(row.seconds),
            f"{row.gops:.1f}" if row.gops else "",
            *(ratio_text(row.ratios.get(name)) for name in against),
            limit_text(row),
            row.method,
            f"{-(-row.workspace_bytes // 1024)} KiB",
            wrong_text(row),
        ]
        for row in sorted(rows, key=lambda row: (row.data == "bell", row.threads))
    ]
    return f"### {suite.title} (`{suite.name}`)\n\n{table(header, body)}"


def summary_line(
    suite: Suite,
    rows: list[Row],
    target: Target,
    columns: list[tuple[str, int]],
    isa: str,
) -> list[str]:
    rows = [row for row in rows if target.only in row.case]
    worst = lowest(rows, target.against)
    if worst is None:
        return []
    least = goal(target, isa)
    met = None if least is None else is_met(suite, rows, target, least)
    return [
        suite.title,
        ", ".join(filter(None, [name_of(target.against, suite), target.only])),
        *(ratio_text(mean_ratio(suite, select(rows, *c), target.against)) for c in columns),
        f"{worst.ratios[target.against]:.2f} at {worst.case}",
        "" if least is None else f"{least:.2f}{' each' * target.each_case}, {target.data}",
        {True: "yes", False: "**no**", None: ""}[met],
    ]


def summary(results: Results, isa: str, has_each_peer: bool = True) -> str:
    every_row = [row for _, rows in results for row in rows]
    columns = sorted({(r.data, r.threads) for r in every_row}, key=lambda c: (c[0] == "bell", c[1]))
    body = []
    for suite, rows in results:
        shown = [target for target in suite.targets if goal(target, isa) is not None] + [
            Target(peer, None, None)
            for peer in suite.peers
            if has_each_peer and all(target.against != peer for target in suite.targets)
        ]
        lines = [summary_line(suite, rows, target, columns, isa) for target in shown]
        for index, line in enumerate(filter(None, lines)):
            body.append(["" if index else line[0], *line[1:]])
    everything = Suite("", "All of these", [], [])
    body += filter(None, [summary_line(everything, every_row, NO_SHAPE_BEHIND, columns, isa)])
    figures = [f"{data}, {threads} thread{'s' * (threads > 1)}" for data, threads in columns]
    return table(["work", "gemm8's speed over", *figures, "lowest", "target", "met"], body)


def wrong_outputs(results: Results) -> str:
    columns = [(name, data) for name in LIBRARIES for data in ("full", "bell")]
    body = []
    for suite, rows in results:
        shares = [[r.wrong[n] for r in rows if r.data == d and n in r.wrong] for n, d in columns]
        body.append([suite.title, *(share_text(fmean(s)) if s else "" for s in shares)])
    header = [
        "wrong outputs",
        *(f"{LIBRARIES[name]}, {data}" for name, data in columns),
    ]
    return table(header, body) if any(any(line[1:]) for line in body) else ""


def left_out(run: Json) -> str:
    suites: dict[tuple[str, str], list[str]] = {}
    for suite, races in run["suites"].items():
        for race in races:
            for name, reason in race.get("left_out", {}).items():
                if name in PEERS:
                    suites.setdefault((PEERS[name], reason), []).append(suite)
    body = [[*key, ", ".join(dict.fromkeys(names))] for key, names in sorted(suites.items())]
    return table(["left out", "why", "in cases of"], body)


def micro(benchmarks: Sequence[Json]) -> str:
    body = []
    for result in benchmarks:
        name = result["name"].partition("/iterations:")[0]
        if result.get("error_occurred"):
            body.append([name, "", "", f"not run: {result['error_message']}"])
            continue
        beside = ""
        if "time_ratio" in result:
            beside = f"{result['time_ratio']:.2f} x the time of {result['label']}"
        elif "share" in result:
            beside = f"{result['share']:.0%} of {result['label']}"
        time = "" if name.startswith("dot_step") else time_text(result["real_time"] * 1e-9)
        body.append([name, time, f"{result['GOPS']:.0f}" if "GOPS" in result else "", beside])
    return table(["microbenchmark, 1 thread", "time", "GOPS", "beside"], body)


def host_line(host: Json) -> str:
    versions = ", ".join(f"{LIBRARIES[name]} {text}" for name, text in host["versions"].items())
    return f"{host['cpu']}, {host['isa']}. {versions}.\n"


def overview(run: Json, results: Results) -> str:
    host = run["host"]
    parts = [host_line(host), summary(results, host["isa"]), wrong_outputs(results)]
    return "\n".join(filter(None, [*parts, left_out(run), micro(run["micro"])]))


def digest(run: Json, results: Results) -> str:
    """The overview for the docs, where the chart shows each peer and its wrong outputs."""
    host = run["host"]
    parts = [host_line(host), summary(results, host["isa"], has_each_peer=False)]
    return "\n".join([*parts, micro(run["micro"])])
