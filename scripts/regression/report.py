"""The table, the list of failures and the JUnit file."""

import re
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree

from .cells import Cell
from .plan import ISAS

SHOWN_FAILURES = 5  # of each cell


def summary(cell: Cell) -> str:
    if cell.failures:
        return f"{cell.mode} FAILED {len(cell.failures)}"
    passed = sum(outcome.status == "passed" for outcome in cell.outcomes)
    return f"{cell.mode} {passed}" if passed else "not run"


def table(cells: list[Cell]) -> str:
    lines = [["build", "suite", "threads", *ISAS]]
    for row, own in groupby(cells, key=lambda cell: cell.row):
        lines.append([row.build.name, row.label, str(row.threads or "-"), *map(summary, own)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def failures(cells: list[Cell]) -> str:
    return "".join(
        f"{cell.name}: {outcome.name}: {outcome.status}\n{outcome.detail}\n\n"
        for cell in cells
        for outcome in cell.failures[:SHOWN_FAILURES]
    )


def warning_of_unseen(isas: list[str], has_emulator: bool, is_on_github: bool) -> str:
    """A green run must not pass for one that checked every ISA."""
    text = f"NOTHING RAN ON {', '.join(isas)}: this run says nothing of those kernels."
    if not has_emulator:
        text += " Set GEMM8_EMULATOR to run the ISAs that this CPU lacks."
    if is_on_github:  # which shows it on the run's own page
        return f"::warning title=ISAs not tested::{text}"
    rule = "!" * 80
    return f"{rule}\n{text}\n{rule}"


def legal_xml(text: str) -> str:
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f]", "?", text)


def write_junit(cells: list[Cell], path: Path) -> None:
    root = ElementTree.Element("testsuites", name="gemm8 matrix")
    for cell in cells:
        name = f"{cell.name} ({cell.mode})"
        suite = ElementTree.SubElement(root, "testsuite", name=name, time=f"{cell.seconds:.1f}")
        if not cell.outcomes:
            case = ElementTree.SubElement(suite, "testcase", classname=name, name="all")
            ElementTree.SubElement(case, "skipped", message="not run")
        for outcome in cell.outcomes:
            case = ElementTree.SubElement(
                suite, "testcase", classname=name, name=legal_xml(outcome.name)
            )
            if outcome.status != "passed" or outcome.detail:
                tags = {"passed": "system-out", "skipped": "skipped"}
                note = ElementTree.SubElement(case, tags.get(outcome.status, "failure"))
                note.text = legal_xml(outcome.detail)
                if outcome.failed:
                    note.set("message", outcome.status)
        suite.set("tests", str(len(suite)))
        suite.set("failures", str(len(cell.failures)))
        suite.set("skipped", str(len(suite.findall("testcase/skipped"))))
    ElementTree.indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
