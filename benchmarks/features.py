"""Times the features that peers also have, under the 2PL, which they all fit. Prints a Markdown table."""

import argparse
import sys
import tempfile
from pathlib import Path

from speed import parse_size, row, simulate, speed_up
from timing import Timing, measure

R, PYTHON, THETA = "R mirt", "Python mirt", "theta-irt"
PEERS = {"r": R, "python": PYTHON, "theta": THETA}
FEATURES = {
    "errors": ("Fit with standard errors", (R, PYTHON, THETA)),
    "groups": ("Fit of two groups", (R, PYTHON)),
    "eap": ("EAP scores", (R, PYTHON, THETA)),
    "map": ("MAP scores", (R, PYTHON, THETA)),
    "ml": ("ML scores", (R, PYTHON)),
    "wle": ("WLE scores", (R, PYTHON)),
    "plausible": ("Five plausible values", (R, PYTHON)),
    "item_fit": ("Item fit", (R, PYTHON)),
    "person_fit": ("Person fit", (R, PYTHON)),
    "dependence": ("Dependence", (R, PYTHON)),
    "cross_validation": ("Three-fold cross-validation", (PYTHON,)),
    "report": ("Report", (PYTHON,)),
}


def seconds(timing: Timing | None) -> str:
    return "" if timing is None else f"≥ {timing.seconds:g}" if timing.stopped else f"{timing.seconds:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=parse_size, default=(20_000, 50), metavar="PERSONSxITEMS")
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--against", nargs="+", choices=PEERS, default=list(PEERS), help="the peers to time")
    parser.add_argument("--peers", type=Path, default=".peers", help="where `make peers` installed them")
    parser.add_argument("--limit", type=float, default=600, help="seconds after which a program is stopped")
    options = parser.parse_args()
    r, python = (options.peers.absolute() / path for path in ("R/bin/Rscript", "py/bin/python"))
    print(row(["Feature", "nedelsky", R, PYTHON, THETA, "Speed-up"]), row(["---"] + ["--:"] * 5), sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        choices = simulate(options.size, folder)
        for feature in options.features:
            title, peers = FEATURES[feature]
            commands = {
                R: [r, "feature_mirt.R", choices, feature],
                PYTHON: [python, "feature.py", choices, feature, "mirt"],
                THETA: [python, "feature.py", choices, feature, "theta"],
            }
            wanted = [peer for peer in map(PEERS.__getitem__, options.against) if peer in peers]
            theirs = {peer: measure(commands[peer], options.limit) for peer in wanted}
            ours = measure([sys.executable, "feature.py", choices, feature, "nedelsky"], options.limit)
            cells = map(seconds, (ours, *map(theirs.get, commands)))
            print(row([title, *cells, speed_up(ours, list(theirs.values()))]), flush=True)


if __name__ == "__main__":
    main()
