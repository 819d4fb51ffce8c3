"""Times this library and its peers on the same simulated exams, and prints a Markdown table.

This process imports nothing numerical: a child's peak memory counts its parent's at the time of the fork.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from timing import DRIVERS, Timing, measure

Size = tuple[int, int]

SIZES = [(1_000, 30), (20_000, 50), (100_000, 60)]
WARM_UP_SIZE = (200, 10)
COLUMNS = (
    "Case",
    "Size",
    "Program",
    "Seconds",
    "Peak MB",
    "Log-likelihood",
    "Speed-up",
    "Standard errors add",
)


@dataclass(frozen=True)
class Peer:
    """Another program. Above `quick_up_to` people it runs only with `--slow`."""

    name: str
    interpreter: str
    driver: str
    model: str
    quick_up_to: float = math.inf


@dataclass(frozen=True)
class Case:
    """The peers that one of our models is timed against, with each setting of its priors."""

    peers: tuple[Peer, ...]
    priors: tuple[bool, ...] = (False,)


def python_mirt(model: str) -> Peer:
    return Peer(f"Python mirt, {model}", "py/bin/python", "fit_mirt.py", model)


def r_mirt(model: str) -> Peer:
    return Peer(f"R mirt, {model}", "R/bin/Rscript", "fit_mirt.R", model)


def theta_irt(model: str) -> Peer:
    return Peer(f"theta-irt, {model}", "py/bin/python", "fit_theta.py", model)


SIRT = Peer("R sirt", "R/bin/Rscript", "fit_sirt.R", "nedelsky-slope", quick_up_to=20_000)

CASES = {
    "nedelsky-slope": Case((SIRT,)),
    "nedelsky-full": Case((python_mirt("NRM"), r_mirt("nominal")), priors=(True, False)),
    "nominal": Case((python_mirt("NRM"), r_mirt("nominal"))),
    "nested-2pl": Case((r_mirt("2PLNRM"),)),
    "nested-3pl": Case((r_mirt("3PLNRM"),)),
    "rasch": Case((theta_irt("1PL"), python_mirt("1PL"), r_mirt("Rasch"))),
    "2pl": Case((theta_irt("2PL"), python_mirt("2PL"), r_mirt("2PL"))),
    "3pl": Case((theta_irt("3PL"), python_mirt("3PL"), r_mirt("3PL"))),
}


def main() -> None:
    options = parse_options()
    print(row(COLUMNS), row(["---"] * 3 + ["--:"] * 5), sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        # Fills the cache of compiled kernels, so that the compiler's memory is in no row.
        subprocess.run(
            our_command(simulate(WARM_UP_SIZE, folder), options.cases[0], priors=True, se=True),
            input=b"\n",
            stdout=subprocess.DEVNULL,
            check=True,
        )
        for size in options.sizes:
            choices, timed = simulate(size, folder), dict[Peer, Timing]()
            for model in options.cases:
                peers = chosen_peers(model, size, options)
                for cells in compare(model, peers, choices, options.peers, options.limit, timed):
                    print(row([f"`{model}`", f"{size[0]:,} x {size[1]}", *cells]), flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Time this library and its peers on simulated exams.")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--sizes", nargs="+", type=parse_size, default=SIZES, metavar="PERSONSxITEMS")
    parser.add_argument("--peers", type=Path, default=".peers", help="where `make peers` installed them")
    parser.add_argument("--no-peers", action="store_true", help="time only this library")
    parser.add_argument("--slow", action="store_true", help="also run sirt above 20,000 people")
    parser.add_argument("--limit", type=float, default=1800, help="seconds after which a fit is stopped")
    options = parser.parse_args()
    for model in options.cases:
        for peer in CASES[model].peers:
            if not options.no_peers and not (options.peers / peer.interpreter).exists():
                parser.error(f"no {options.peers / peer.interpreter}: run `make peers`, or pass --no-peers")
    return options


def parse_size(text: str) -> Size:
    persons, items = text.split("x")
    return int(persons), int(items)


def chosen_peers(model: str, size: Size, options: argparse.Namespace) -> list[Peer]:
    peers = () if options.no_peers else CASES[model].peers
    return [peer for peer in peers if options.slow or size[0] <= peer.quick_up_to]


def simulate(size: Size, folder: str) -> Path:
    path = Path(folder, "choices.csv")
    subprocess.run([sys.executable, DRIVERS / "make_choices.py", path, *map(str, size)], check=True)
    return path


def our_command(choices: Path, model: str, *, priors: bool, se: bool) -> list[str | Path]:
    switches = [name for name, wanted in (("priors", priors), ("se", se)) if wanted]
    return [sys.executable, DRIVERS / "fit_nedelsky.py", choices, model, *switches]


def compare(
    model: str, peers: Sequence[Peer], choices: Path, home: Path, limit: float, timed: dict[Peer, Timing]
) -> Iterator[list[str]]:
    """One row for each program, as it finishes. The peers go first, so that ours can state the speed-up."""
    for peer in (peer for peer in peers if peer not in timed):
        timed[peer] = measure([home.absolute() / peer.interpreter, peer.driver, choices, peer.model], limit)
        yield [peer.name, *describe(timed[peer]), "", ""]
    theirs = [timed[peer] for peer in peers]
    for priors in CASES[model].priors:
        ours = measure(our_command(choices, model, priors=priors, se=False), limit)
        with_se = measure(our_command(choices, model, priors=priors, se=True), limit) if priors else None
        name = "**nedelsky**" if priors else "**nedelsky**, no priors"
        yield [name, *describe(ours), speed_up(ours, theirs), cost_of_se(ours, with_se)]


def describe(timing: Timing) -> list[str]:
    if timing.stopped:
        return [f"≥ {timing.seconds:g}", f"≥ {timing.megabytes:,.0f}", "stopped"]
    loglik = f"{timing.loglik:,.2f}" + ("" if timing.converged else " (not converged)")
    return [f"{timing.seconds:,.3f}", f"{timing.megabytes:,.0f}", loglik]


def speed_up(ours: Timing, theirs: Sequence[Timing]) -> str:
    if ours.stopped or not theirs:
        return ""
    fastest = min(theirs, key=lambda timing: timing.seconds)
    return f"{'≥ ' if fastest.stopped else ''}{fastest.seconds / ours.seconds:,.1f}x"


def cost_of_se(ours: Timing, with_se: Timing | None) -> str:
    if with_se is None or ours.stopped or with_se.stopped:
        return ""
    return f"{with_se.seconds - ours.seconds:z.3f} s, {with_se.megabytes - ours.megabytes:z,.0f} MB"


def row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
