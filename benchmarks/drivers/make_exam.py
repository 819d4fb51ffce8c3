"""Writes the simulated exams of `wide.py`. Usage: make_exam.py FOLDER NAME

NAME is "bank", one of `SIZES`, or a size such as 500x200 or 500x200-blanks.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import nedelsky as nd

# People, items, and who leaves blanks. Those who do leave about 30% of their cells.
SIZES = {
    "class": (40, 30, None),
    "100k": (100_000, 60, None),
    "million": (1_000_000, 60, None),
    "100k-blanks": (100_000, 60, "unsure"),
    "million-blanks": (1_000_000, 60, "unsure"),
    "national": (4_000_000, 45, "unsure"),
}
BANK = (200_000, 5_000, 40)


def write_exam(folder: Path, n_persons: int, n_items: int, blanks: str | None) -> None:
    exam = nd.simulate(n_persons, n_items, seed=11, blanks=blanks)
    exam.sheet.write_csv(folder / "responses.csv")
    exam.key.write_csv(folder / "key.csv")


def write_bank(folder: Path, n_persons: int, n_items: int, length: int) -> None:
    """A long file, from the Nedelsky model with a slope for each item. A is every item's key."""
    rng = np.random.default_rng(11)
    items = np.concatenate([rng.choice(n_items, length, replace=False) for _ in range(n_persons)])
    persons = np.arange(n_persons).repeat(length)
    slopes, zetas = rng.lognormal(0.2, 0.3, (n_items, 1)), rng.normal(-0.5, 1.0, (n_items, 3))
    ruled_out = (
        rng.logistic(size=(len(items), 3))
        < slopes[items] * rng.standard_normal(n_persons)[persons, None] - zetas[items]
    )
    choices = (
        rng.random((len(items), 4)) * np.pad(~ruled_out, ((0, 0), (1, 0)), constant_values=True)
    ).argmax(1)
    answers = pl.Series(list("ABCD")).gather(choices)
    pl.DataFrame({"id": persons, "item": items, "resp": answers}).write_csv(folder / "responses.csv")
    pl.DataFrame({"item": range(n_items), "key": "A"}).write_csv(folder / "key.csv")


def size_of(name: str) -> tuple[int, int, str | None]:
    if name in SIZES:
        return SIZES[name]
    n_persons, n_items = map(int, name.removesuffix("-blanks").split("x"))
    return n_persons, n_items, "unsure" if name.endswith("-blanks") else None


if __name__ == "__main__":
    folder, name = Path(sys.argv[1]), sys.argv[2]
    folder.mkdir(parents=True, exist_ok=True)
    write_bank(folder, *BANK) if name == "bank" else write_exam(folder, *size_of(name))
