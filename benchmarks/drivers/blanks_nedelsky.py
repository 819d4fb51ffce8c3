"""The default fit of a simulated exam with many blanks, with standard errors.

Usage: blanks_nedelsky.py PERSONS ITEMS RULE [versions|groups]
"""

import sys

import numpy as np
import polars as pl
from serve import serve

import nedelsky as nd

N_VERSIONS, N_GROUPS = 40, 500


def exam(n_persons: int, n_items: int, variant: str = "") -> nd.Responses:
    simulated = nd.simulate(n_persons, n_items, seed=4, blanks="unsure").responses
    cells, key = simulated.cells.clip(-1), [item.keys[0] for item in simulated.items]
    if variant == "groups":
        return nd.Responses.from_array(cells, key, group=np.arange(n_persons) % N_GROUPS)
    if variant != "versions":
        return nd.Responses.from_array(cells, key)

    # Everyone omits as before, and stops where they did, but in their own version's order.
    rng, versions = np.random.default_rng(4), np.arange(n_persons) % N_VERSIONS
    positions = np.array([rng.permutation(n_items) for _ in range(N_VERSIONS)])
    n_reached = (simulated.cells != nd.Cell.NOT_REACHED).sum(1, keepdims=True)
    complete = nd.simulate(n_persons, n_items, seed=4).responses.cells
    cells = np.where(simulated.cells == nd.Cell.NOT_REACHED, complete, cells)
    cells[positions[versions] >= n_reached] = -1
    names = [item.name for item in simulated.items]
    design = pl.DataFrame(
        {
            "booklet": np.arange(N_VERSIONS).repeat(n_items),
            "item": names * N_VERSIONS,
            "position": 1 + positions.ravel(),
        }
    )
    return nd.Responses.from_array(cells, dict(zip(names, key, strict=True)), booklet=versions, design=design)


def fit(data: nd.Responses, rule: str) -> tuple[float, bool]:
    result = nd.fit(data, missing=rule)
    return result.loglik, result.converged


if __name__ == "__main__":
    persons, items, rule, *variant = sys.argv[1:]
    data = exam(int(persons), int(items), *variant)
    fit(exam(600, 12), rule)  # Loads the kernels, since a slow fit is timed only once.
    serve(lambda: fit(data, rule))
