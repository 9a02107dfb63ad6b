"""scripts/matrix must never show as passed what failed, crashed or did not run."""

import json
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from regression import report
from regression.cells import Cell, launcher_for, run
from regression.outcomes import of_steps
from regression.plan import DISPATCH, GCC, SPEED, Row


def record(status: str = "passed", isa: str = "amx") -> str:
    return json.dumps({"case": "a <case>", "status": status, "isa": isa}) + "\n"


def emulated(suite: str, output: str, status: int = 0) -> Cell:
    """An amx cell whose launcher just prints `output` and exits."""
    launcher = ["sh", "-c", f'printf %s "$0"; exit {status}', output]
    return run([Cell(Row(GCC, suite, 1), "amx", launcher)], (0, 1))[0]


class Verdicts(unittest.TestCase):
    def test_of_the_driver(self) -> None:
        for output, status, expected in [
            (record() * 2 + record("skipped"), 0, "emulated 2"),
            (record() + record("failed"), 1, "emulated FAILED 1"),
            (record() + record("mistrusted"), 0, "emulated FAILED 1"),
            (record(isa="avx512_vnni"), 0, "emulated FAILED 1"),
            (record("skipped"), 0, "emulated FAILED 1"),
            (record(), 139, "emulated FAILED 1"),
            (record() + "{garbled}\n", 0, "emulated FAILED 1"),
            ("", 0, "emulated FAILED 1"),
        ]:
            self.assertEqual(report.summary(emulated("smoke", output, status)), expected, output)

    def test_of_a_test_program(self) -> None:
        first = "[ RUN      ] A.B/amx\n[       OK ] A.B/amx (1 ms)\n[ RUN      ] A.C/amx\n"
        for output, expected in [
            (first + "[       OK ] A.C/amx (1 ms)\n", "emulated 2"),
            (first + "[  SKIPPED ] A.C/amx (1 ms)\n", "emulated 1"),
            (first + "[  FAILED  ] A.C/amx, where GetParam() = 5\n", "emulated FAILED 1"),
            (first, "emulated FAILED 1"),
        ]:
            self.assertEqual(report.summary(emulated("api_test", output)), expected, output)

    def test_of_a_script(self) -> None:
        output = "setup\na ... making\nok (1 s)\nb ... 3 ... ok (0 s)\nc ... FAILED: no\n"
        self.assertEqual([outcome.name for outcome in of_steps(output)], ["a", "b"])

    def test_an_isa_runs_where_it_can(self) -> None:
        native = {"portable", "avx2", "avx512_vnni"}
        smoke, dispatch = Row(GCC, "smoke", emulate=True), Row(GCC, DISPATCH, emulate=True)
        self.assertEqual(launcher_for(smoke, "avx512_vnni", native, "run"), [])
        self.assertEqual(launcher_for(smoke, "avx_vnni", native, "run"), ["run", "avx_vnni"])
        self.assertIsNone(launcher_for(smoke, "amx", native, ""))
        self.assertEqual(launcher_for(dispatch, "avx512_vnni", native, ""), [])
        self.assertIsNone(launcher_for(dispatch, "avx512_vnni", native | {"amx"}, ""))

    def test_the_gate_needs_a_commit_and_never_runs_emulated(self) -> None:
        native, gate = {"portable", "avx2"}, Row(GCC, SPEED, 1, versus="HEAD")
        launchers = [launcher_for(gate, isa, native, "run") for isa in ("portable", "avx2", "amx")]
        self.assertEqual(launchers, [None, [], None])
        self.assertIsNone(launcher_for(Row(GCC, SPEED, 1), "avx2", native, "run"))

    def test_junit(self) -> None:
        not_run = Cell(Row(GCC, "ci", 1), "amx", None)
        self.assertEqual(report.summary(not_run), "not run")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "matrix.xml")
            report.write_junit([emulated("smoke", record() + "\x1b[31m\n", 1), not_run], path)
            suites = ElementTree.parse(path).getroot()
        counts = [[suite.get(key) for key in ("tests", "failures", "skipped")] for suite in suites]
        self.assertEqual(counts, [["2", "1", "0"], ["1", "0", "1"]])


if __name__ == "__main__":
    unittest.main()
