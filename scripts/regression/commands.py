"""Runs a command with none of the user's settings for gemm8."""

import os
import subprocess

from .plan import ROOT

# OpenMP's runtime is not instrumented, so its own accesses would look like races.
SANITIZER_OPTIONS = {
    "TSAN_OPTIONS": "ignore_noninstrumented_modules=1:halt_on_error=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "LSAN_OPTIONS": "suppressions=scripts/regression/leaks.txt:print_suppressions=0",
}


def execute(command: list[str], variables: dict[str, str] | None = None) -> tuple[int, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GEMM8_")}
    done = subprocess.run(
        command,
        cwd=ROOT,
        env=SANITIZER_OPTIONS | inherited | (variables or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    return done.returncode, done.stdout
