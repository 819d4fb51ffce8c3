"""Times fits of tests that mix right/wrong items with items of several marks, against the peers.

Every program gets the same scores, with blanks as 0, and maximises the plain marginal likelihood.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import describe, row, speed_up
from timing import DRIVERS, measure

MODELS = ("pcm", "gpcm", "graded")
REAL = ("timss11_aus_twn", "pisa15_tur", "pisa09_usa")
PEERS = {"R mirt": ("R/bin/Rscript", "mixed_mirt.R"), "Python mirt": ("py/bin/python", "mixed_mirt.py")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--real", type=Path, help="a folder with the real exams, each in its own folder")
    parser.add_argument("--peers", type=Path, default=".peers", help="where `make peers` installed them")
    parser.add_argument("--limit", type=float, default=600, help="seconds after which a fit is stopped")
    options = parser.parse_args()

    exams = {name: str(options.real / name) for name in REAL if options.real} | {"20,000 x 50": "simulated"}
    print(row(["Exam", "Model", "Program", "Seconds", "Peak MB", "Log-likelihood", "Our speed-up"]))
    print(row(["---"] * 3 + ["--:"] * 4))
    with tempfile.TemporaryDirectory() as folder:
        scores = Path(folder, "scores.csv")
        for name, source in exams.items():
            for model in options.models:
                subprocess.run(
                    [sys.executable, DRIVERS / "make_scores.py", scores, source, model], check=True
                )
                ours = measure([sys.executable, "mixed_nedelsky.py", scores, model], options.limit)
                print(row([name, f"`{model}`", "**nedelsky**", *describe(ours), ""]), flush=True)
                for peer, (interpreter, driver) in PEERS.items():
                    theirs = measure(
                        [options.peers.absolute() / interpreter, driver, scores, model], options.limit
                    )
                    print(
                        row([name, f"`{model}`", peer, *describe(theirs), speed_up(ours, [theirs])]),
                        flush=True,
                    )


if __name__ == "__main__":
    main()
