"""The share of simulated people who are given a strength or a weakness. Of one ability, that is the size."""

import numpy as np
import polars as pl

import nedelsky as nd

PEOPLE = 4000
# Items, topics, and who leaves blanks.
DESIGNS = (
    (60, 3, None),
    (60, 3, "unsure"),
    (60, 3, "time"),
    (60, 2, None),
    (24, 12, None),
    (24, 12, "unsure"),
)


def flagged(items: int, topics: int, blanks: str | None, correlation: float) -> float:
    exam = nd.simulate(PEOPLE, items, seed=1, blanks=blanks, topics=topics, correlation=correlation)
    profiles = nd.subscores(nd.fit(exam.responses, se=False, topics=False)).profiles
    return profiles.filter(pl.col("verdict") != "neither")["id"].n_unique() / PEOPLE


def main() -> None:
    print(
        f"Per cent flagged at correlations of 1, 0.8 and 0.5. SE at 5%: {100 * np.sqrt(0.0475 / PEOPLE):.1f}"
    )
    for items, topics, blanks in DESIGNS:
        shares = (flagged(items, topics, blanks, correlation) for correlation in (1.0, 0.8, 0.5))
        print(items, topics, blanks, *(f"{100 * share:.1f}" for share in shares), sep=" | ")


if __name__ == "__main__":
    main()
