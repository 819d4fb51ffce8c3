"""Times the commands, or every feature, on exams of every size. Prints a Markdown table.

This process imports nothing numerical: a child's peak memory counts its parent's at the time of the fork.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from speed import row
from timing import DRIVERS

# The real exams, with the options that read them. Any other name is one of `make_exam.py`'s.
REAL = {
    "sat12": ["omitted=8"],
    "credential_form1": [],
    "swesat13_quant": ["omitted=8", "multiple=9"],
    "pisa09": ["codes=pisa-2009", "group=group", "booklet=booklet"],
}
READ = """
import sys, timeit, nedelsky as nd, polars as pl
sheet, key, *settings = sys.argv[1:]
options = dict(setting.split("=") for setting in settings)
for read in (lambda: nd.read(sheet, key, **options), lambda: pl.read_csv(sheet, infer_schema=not options)):
    print(min(timeit.repeat(read, number=1, repeat=3)))
"""


def run(*arguments: str | Path) -> tuple[float, float]:
    """A command's seconds, and its peak memory in MiB."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "nedelsky", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {process.args!r}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def commands(folder: Path, settings: Sequence[str], out: Path) -> dict[str, str]:
    sheet, key, flags = folder / "responses.csv", folder / "key.csv", [f"--{each}" for each in settings]
    reading = subprocess.check_output([sys.executable, "-c", READ, sheet, key, *settings])
    ours, bare = map(float, reading.split())
    seconds, peak = run("analyze", sheet, "--key", key, "--out", out, *flags)
    scoring, _ = run("score", out / "model.json", sheet, "--out", out / "again.csv", *flags)
    return {
        "`analyze`": f"{seconds:.1f}",
        "Its peak MiB": f"{peak:,.0f}",
        "`score`": f"{scoring:.1f}",
        "`nd.read`": f"{ours:.3f}",
        "Bare Polars": f"{bare:.3f}",
    }


def features(folder: Path, settings: Sequence[str], limit: str, only: str) -> dict[str, str]:
    lines = subprocess.check_output(
        [sys.executable, DRIVERS / "every_feature.py", folder, limit, only, *settings], text=True
    )
    return dict(line.split("\t") for line in lines.splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["commands", "features"])
    parser.add_argument("exams", nargs="+")
    parser.add_argument("--real", type=Path, default="../shared/data", help="the folder of real exams")
    parser.add_argument("--scratch", type=Path, default=".exams", help="where the simulated ones are kept")
    parser.add_argument("--limit", default="600", help="seconds after which a feature is stopped")
    parser.add_argument("--only", default="", help="a regular expression for the names of the features")
    options = parser.parse_args()
    results = {}
    for name in options.exams:
        folder, settings = (options.real if name in REAL else options.scratch) / name, REAL.get(name, [])
        if name not in REAL and not folder.exists():
            subprocess.run([sys.executable, DRIVERS / "make_exam.py", folder, name], check=True)
        if options.what == "commands":
            results[name] = commands(folder, settings, options.scratch / "results")
        else:
            results[name] = features(folder, settings, options.limit, options.only)
    print(row(["", *results]), row(["---"] + ["--:"] * len(results)), sep="\n")
    for figure in dict.fromkeys(figure for of_exam in results.values() for figure in of_exam):
        print(row([figure, *(of_exam.get(figure, "") for of_exam in results.values())]))


if __name__ == "__main__":
    main()
