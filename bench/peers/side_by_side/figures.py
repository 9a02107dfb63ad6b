"""Turns the times of a run into ratios, means and verdicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from .measure import Json
from .work import PEERS, Suite, Target


@dataclass(frozen=True)
class Row:
    """gemm8 on one case, with one kind of data and one thread count."""

    case: str
    data: str
    threads: int
    calls: int
    seconds: float
    gops: float
    method: str
    workspace_bytes: int
    # gemm8's speed over that of each peer, "fastest" peer, limit, "baseline" and "one_thread",
    # and over a "gigabyte" a second.
    ratios: dict[str, float]
    wrong: dict[str, float]  # the share of the outputs, by library


def speed_ratio(subject: Json, other: Json) -> float:
    """The median over the rounds in which both ran, so that a change of clock rate cancels."""
    work = subject["operations"] / other["operations"] if other["operations"] else 1.0
    pairs = zip(subject["seconds"], other["seconds"], strict=False)
    return float(work * median(theirs / ours for ours, theirs in pairs))


def rows_of(race: Json) -> list[Row]:
    subjects = [e for e in race["entries"] if e["name"] == "gemm8" and e["work"] == 0]
    rows = []
    for subject in subjects:
        ratios: dict[str, float] = {}
        wrong: dict[str, float] = {}
        for other in race["entries"]:
            if other["threads"] != subject["threads"]:
                continue
            name = "baseline" if other["work"] else other["name"]
            ratio = speed_ratio(subject, other)
            if ratio < ratios.get(name, float("inf")):
                ratios[name] = ratio
                if "wrong" in other:
                    wrong[name] = other["wrong"]
        if "baseline" in wrong:
            wrong["gemm8"] = max(wrong["gemm8"], wrong.pop("baseline"))
        if peers := [ratios[name] for name in PEERS if name in ratios]:
            ratios["fastest"] = min(peers)
        if subject["threads"] > 1 and subjects[0]["threads"] == 1:
            ratios["one_thread"] = speed_ratio(subject, subjects[0])
        seconds = median(subject["seconds"])
        if "source_bytes" in subject:
            ratios["gigabyte"] = subject["source_bytes"] / seconds / 1e9
        rows.append(
            Row(
                case=race["case"],
                data=race["data"],
                threads=subject["threads"],
                calls=race["calls"],
                seconds=seconds,
                gops=subject["operations"] / seconds / 1e9,
                method=subject["method"],
                workspace_bytes=subject.get("workspace_bytes", 0),
                ratios=ratios,
                wrong=wrong,
            )
        )
    return rows


def select(rows: Iterable[Row], data: str, threads: int) -> list[Row]:
    return [row for row in rows if (row.data, row.threads) == (data, threads)]


def mean_ratio(suite: Suite, rows: Sequence[Row], against: str) -> float | None:
    rows = [row for row in rows if against in row.ratios]
    if not rows:
        return None
    if suite.is_total:
        theirs = sum(row.calls * row.seconds * row.ratios[against] for row in rows)
        return theirs / sum(row.calls * row.seconds for row in rows)
    return geometric_mean(row.ratios[against] for row in rows)


def lowest(rows: Iterable[Row], against: str) -> Row | None:
    having = [row for row in rows if against in row.ratios]
    return min(having, key=lambda row: row.ratios[against], default=None)


def goal(target: Target, isa: str) -> float | None:
    return {"avx2": target.avx2, "avx512_vnni": target.vnni}.get(isa)


def is_met(suite: Suite, rows: Sequence[Row], target: Target, least: float) -> bool | None:
    """At every thread count; None if the run holds nothing to judge it on."""
    rows = [row for row in rows if row.data == target.data and target.against in row.ratios]
    if target.each_case:
        figures = [row.ratios[target.against] for row in rows]
    else:
        figures = [
            mean_ratio(suite, select(rows, target.data, threads), target.against) or 0
            for threads in {row.threads for row in rows}
        ]
    return round(min(figures), 2) >= round(least, 2) if figures else None
