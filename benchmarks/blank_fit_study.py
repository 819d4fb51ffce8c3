"""How often the test of fit for the blanks rejects: when the joint model is true, and when it is not."""

import argparse
from collections.abc import Callable

import numpy as np

import nedelsky as nd

# Each exam is a sample from a pool that is this many times as large.
POOL, CLUSTERS = 5, 40

Design = Callable[[nd.Responses, np.random.Generator], nd.Responses]


def plain(pool: nd.Responses, rng: np.random.Generator) -> nd.Responses:
    return pool.take(range(pool.n_persons // POOL))


def weighted(pool: nd.Responses, rng: np.random.Generator) -> nd.Responses:
    data = plain(pool, rng)
    weights = rng.lognormal(0, 0.8, data.n_persons)
    return nd.Responses(data.items, data.cells, data.persons.with_columns(weight=weights))


def clustered(pool: nd.Responses, rng: np.random.Generator) -> nd.Responses:
    """A sample of clusters, whose people are alike in how many blanks they leave."""
    blanks, n_clusters = (pool.cells < 0).sum(1), CLUSTERS * POOL
    ranks = (blanks + rng.normal(0, 2 * blanks.std(), pool.n_persons)).argsort().argsort()
    clusters = ranks * n_clusters // pool.n_persons
    everyone = nd.Responses(pool.items, pool.cells, pool.persons.with_columns(cluster=clusters.astype(str)))
    return everyone.take(np.isin(clusters, rng.choice(n_clusters, CLUSTERS, replace=False)))


def booklets(pool: nd.Responses, rng: np.random.Generator) -> nd.Responses:
    """Three booklets, of which two end early."""
    data = plain(pool, rng)
    lengths = data.n_items - 4 * rng.integers(3, size=(data.n_persons, 1))
    cells = np.where(np.arange(data.n_items) < lengths, data.cells, np.int8(nd.Cell.NOT_ADMINISTERED))
    return nd.Responses(data.items, cells, data.persons)


CASES: list[tuple[str, Design]] = [
    *((truth, plain) for truth in ("unsure", "anyone", "random")),
    *(("unsure", design) for design in (weighted, clustered, booklets)),
    *((truth, plain) for truth in ("time", "cautious", "rounds")),
]


def study(truth: str, design: Design, size: int, exams: int) -> str:
    """The exams with a misfit, and in brackets those cleared in every pattern."""
    flagged = cleared = 0
    for seed in range(exams):
        data = nd.simulate(POOL * size, 20, seed=seed, gap=0.3, blanks=truth).responses
        misfits = nd.blank_fit(nd.fit(design(data, np.random.default_rng(seed)), se=False)).patterns["misfit"]
        flagged += misfits.any()
        cleared += not misfits.any() and not misfits.has_nulls()
    return f"{flagged} ({cleared})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exams", type=int, default=20)
    parser.add_argument("--sizes", type=int, nargs="+", default=[600, 4000])
    options = parser.parse_args()
    print(f"| Truth | Design | {' | '.join(f'{size:,} people' for size in options.sizes)} |")
    print(f"|---|---|{'--:|' * len(options.sizes)}")
    for truth, design in CASES:
        cells = (study(truth, design, size, options.exams) for size in options.sizes)
        print(f"| `{truth}` | {design.__name__.capitalize()} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
