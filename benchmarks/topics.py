"""What topics cost: four against the peers, and ten against the one ability."""

import argparse
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from speed import row
from timing import measure

import nedelsky as nd

PEERS = {
    "TAM": ("R/bin/Rscript", "topics_peers.R", "tam"),
    "R mirt": ("R/bin/Rscript", "topics_peers.R", "mirt"),
    "Python mirt": ("py/bin/python", "topics_mirt.py"),
}
FOUR, TEN = (5_000, 80), ((300, 100), (5_000, 100), (20_000, 60))


def against_peers(peers: Path, limit: float) -> None:
    right = nd.simulate(*FOUR, seed=1, model="2pl", topics=4).responses.correct
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(path := Path(folder, "scores.csv"), right, "%d", ",")
        ours = measure([sys.executable, "topics_nedelsky.py", path, "4"], limit).seconds
        print(row(["Program", "Seconds", "Our speed-up"]), row(["---", "--:", "--:"]), sep="\n")
        print(row(["nedelsky", f"{ours:.2f}", ""]), flush=True)
        for name, (interpreter, driver, *choice) in PEERS.items():
            peer = measure([peers.absolute() / interpreter, driver, path, "4", *choice], limit)
            bound = "≥ " * peer.stopped
            print(row([name, f"{bound}{peer.seconds:.0f}", f"{bound}{peer.seconds / ours:.0f}"]), flush=True)


def against_one_ability() -> None:
    print("", row(["Exam", "One ability", "With ten topics", "Ratio"]), row(["---", *["--:"] * 3]), sep="\n")
    for size in TEN:
        data = nd.simulate(*size, seed=1, topics=10).responses
        one, ten = (
            min(timeit.repeat(partial(nd.fit, data, topics=t), number=1, repeat=2)) for t in (False, True)
        )
        print(row(["{:,} x {}".format(*size), f"{one:.2f}", f"{ten:.2f}", f"{ten / one:.1f}"]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=".peers", help="where `make peers` installed them")
    parser.add_argument("--limit", type=float, default=300, help="seconds after which a peer is stopped")
    options = parser.parse_args()
    if options.limit:
        against_peers(options.peers, options.limit)
    against_one_ability()


if __name__ == "__main__":
    main()
