"""What the default model of blanks costs, with standard errors, beside `ignore` and TAM's two-trait model."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from speed import row
from timing import Timing, measure

import nedelsky as nd

SIZES = ((5_000, 40), (500, 200), (20_000, 60), (2_000, 1_000))
# These are set against the first size as it stands.
VARIANTS = {"versions": "40 shuffled versions", "groups": "500 groups"}
LIMIT = 600.0
# At 1,000 items TAM stops with an error.
TAM_ITEMS = 200


def ours(size: tuple[int, int], rule: str, *variant: str) -> Timing:
    return measure([sys.executable, "blanks_nedelsky.py", *map(str, size), rule, *variant], LIMIT)


def tam(size: tuple[int, int], peers: Path, limit: float) -> Timing:
    data = nd.simulate(*size, seed=4, blanks="unsure").responses
    is_right = data.cells == [item.keys[0] for item in data.items]
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder, "scores.csv"), np.where(data.cells < 0, -1, is_right), "%d", ",")
        return measure([peers.absolute() / "R/bin/Rscript", "blanks_tam.R", path], limit)


def cells(timing: Timing, plain: Timing) -> list[str]:
    seconds = f"{timing.seconds:.2f}" + ", not converged" * (not timing.converged)
    return [
        seconds,
        f"{timing.megabytes:,.0f}",
        f"{plain.seconds:.2f}",
        f"{timing.seconds / plain.seconds:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=".peers", help="where `make peers` installed them")
    parser.add_argument(
        "--limit", type=float, default=300, help="seconds after which TAM is stopped; 0 skips it"
    )
    options = parser.parse_args()
    print(row(["Exam", "Seconds", "Peak MiB", "Plain", "Ratio", "TAM", "Speed-up"]))
    print(row(["---"] + ["--:"] * 6))
    for size in SIZES:
        joint, name, against = ours(size, "model"), "{:,} x {:,}".format(*size), ["", ""]
        if options.limit and size[1] <= TAM_ITEMS:
            peer = tam(size, options.peers, options.limit)
            bound = "≥ " * peer.stopped
            against = [f"{bound}{peer.seconds:.0f}", f"{bound}{peer.seconds / joint.seconds:.0f}"]
        print(row([name, *cells(joint, ours(size, "ignore")), *against]), flush=True)
        for variant, words in VARIANTS.items() if size == SIZES[0] else ():
            print(row([f"{name}, {words}", *cells(ours(size, "model", variant), joint), "", ""]), flush=True)


if __name__ == "__main__":
    main()
