"""Times one program in a process of its own. The rules for repeating and stopping are the same for all."""

import os
import select
import signal
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

DRIVERS = Path(__file__).resolve().parent / "drivers"
MAX_REPEATS = 5
ENOUGH_SECONDS = 4.0


class Run(NamedTuple):
    seconds: float
    loglik: float
    converged: bool


@dataclass(frozen=True)
class Timing:
    """A program's typical fit. Without a `loglik` it was stopped, and the figures are lower bounds."""

    seconds: float
    megabytes: float
    loglik: float | None = None
    converged: bool = False

    @property
    def stopped(self) -> bool:
        return self.loglik is None


def measure(command: Sequence[str | Path], limit: float) -> Timing:
    """The median fit of a driver, leaving out its first, which may compile, unless that is the only one.

    Fits are repeated until they add up to `ENOUGH_SECONDS`, and one that passes `limit` seconds is stopped.
    """
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=DRIVERS, stdin=pipe, stdout=pipe, text=True) as driver:
        try:
            runs = _repeat(driver, limit)
        finally:
            os.kill(driver.pid, signal.SIGKILL)
            # Unlike `Popen.wait`, this tells the peak memory of this one child.
            _, _, usage = os.wait4(driver.pid, 0)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    if not runs:
        return Timing(limit, megabytes)
    seconds = statistics.median(run.seconds for run in runs[1:] or runs)
    return Timing(seconds, megabytes, runs[-1].loglik, runs[-1].converged)


def _repeat(driver: subprocess.Popen[str], limit: float) -> list[Run]:
    requests, answers = driver.stdin, driver.stdout
    assert requests is not None
    assert answers is not None

    def answer() -> list[str]:
        if line := answers.readline():
            return line.split()
        raise SystemExit(f"This driver ended without an answer: {driver.args!r}")

    answer()  # Starting up and reading the data do not count against the limit.
    runs: list[Run] = []
    while len(runs) <= MAX_REPEATS and sum(run.seconds for run in runs) < ENOUGH_SECONDS:
        print(file=requests, flush=True)
        if not select.select([answers], [], [], limit)[0]:
            break
        seconds, loglik, converged = answer()
        runs.append(Run(float(seconds), float(loglik), converged == "1"))
    return runs
