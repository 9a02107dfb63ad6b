"""Reads what ran from a program's output, which is all that comes back from an emulator."""

import json
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    name: str
    status: str  # passed, skipped, or anything else for a failure
    detail: str = ""

    @property
    def failed(self) -> bool:
        return self.status not in ("passed", "skipped")


def json_lines(output: str) -> list[str]:
    return [line for line in output.splitlines() if line.startswith("{") and line.endswith("}")]


def of_driver(output: str, isa: str) -> list[Outcome]:
    """A case that ran on another ISA than the column's has not passed."""
    outcomes = []
    for line in json_lines(output):
        try:
            record = json.loads(line)
        except ValueError:
            outcomes.append(Outcome("the output", "garbled", line))
            continue
        status = record["status"]
        if status == "passed" and record["isa"] != isa:
            status = f"ran on {record['isa']}"
        outcomes.append(Outcome(record["case"], status, "" if status == "passed" else line))
    return outcomes


def of_google_test(output: str) -> list[Outcome]:
    """A test that started and never ended has crashed."""
    statuses = {"OK": "passed", "SKIPPED": "skipped", "FAILED": "failed"}
    outcomes = []
    for section in output.split("[ RUN      ] ")[1:]:
        name, _, text = section.partition("\n")
        end = re.search(r"\[ +(OK|SKIPPED|FAILED) +\] " + re.escape(name), text)
        if end:
            outcomes.append(Outcome(name, statuses[end[1]], text[: end.start()].strip()))
        else:
            outcomes.append(Outcome(name, "crashed", text))
    return outcomes


def of_steps(output: str) -> list[Outcome]:
    """The steps that a script passed. One that fails ends the script, with an exit status."""
    names = re.findall(r"^(.+?) \.\.\. (?s:.*?)ok \(\d+ s\)$", output, re.MULTILINE)
    return [Outcome(name, "passed") for name in names]


def with_exit_status(outcomes: list[Outcome], status: int, output: str) -> list[Outcome]:
    """Adds the failures that no case shows: a sanitizer's report, say, or running nothing."""
    if any(outcome.failed for outcome in outcomes):
        return outcomes
    tail = "\n".join([line for line in output.splitlines() if not line.startswith("{")][-60:])
    if status != 0:
        return [*outcomes, Outcome("the program", f"exit status {status}", tail)]
    if not any(outcome.status == "passed" for outcome in outcomes):
        return [*outcomes, Outcome("the program", "ran nothing", tail)]
    return outcomes
