"""How near equated pass marks come to the truth, and whether their errors cover it, on simulated forms."""

import sys

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit

import nedelsky as nd
from nedelsky.arrays import Floats

N_ITEMS, N_ANCHORS, PASS_MARK = 40, 12, 21


def right(theta: Floats, items: Floats) -> Floats:
    """Three-parameter curves, from rows of slopes and of difficulties. The fit is of the default model."""
    return np.asarray(0.2 + 0.8 * expit(items[0] * (theta[:, None] - items[1])))


def sheets(year: str, theta: Floats, items: Floats, rng: np.random.Generator) -> nd.Responses:
    chances = right(theta, items)
    cells = np.where(rng.random(chances.shape) < chances, 0, rng.integers(1, 4, chances.shape))
    names = [f"{'common' if at < N_ANCHORS else year}{at}" for at in range(N_ITEMS)]
    return nd.Responses.from_array(pl.DataFrame(cells, names, orient="row"), [0] * N_ITEMS)


def replicate(n_persons: int, seed: int) -> dict[str, float]:
    """The second form is harder, and the second class abler."""
    rng = np.random.default_rng(seed)
    old, new = (
        np.stack([rng.lognormal(0.3, 0.25, N_ITEMS), rng.normal(at, 1, N_ITEMS)]) for at in (-0.2, 0.4)
    )
    new[:, :N_ANCHORS] = old[:, :N_ANCHORS]
    first, second = rng.normal(0, 1, n_persons), rng.normal(0.3, 1, n_persons)
    earlier = nd.fit(sheets("old", first, old, rng), se=False).marked(pass_mark=PASS_MARK)
    fit = nd.fit(sheets("new", second, new, rng), se=False, anchor=earlier)
    row = nd.equate(fit).table.row(0, named=True)
    cut = brentq(lambda at: right(np.array([at]), old).sum() - PASS_MARK, -6, 6)
    error = row["equated_mark"] - right(np.array([cut]), new).sum()
    on_old = np.mean((rng.random((20, n_persons, N_ITEMS)) < right(second, old)).sum(2) >= PASS_MARK)
    return {
        "bias": error,
        "square": error**2,
        "se": row["equated_mark_se"],
        "covered": float(abs(error) <= 1.96 * row["equated_mark_se"]),
        "pass_on_old": float(on_old),
        "pass_reused": float(np.mean(fit.scores()["points"].to_numpy() >= PASS_MARK)),
        "pass_proposed": row["proposed_share"],
    }


if __name__ == "__main__":
    n_persons, n_replicates = map(int, sys.argv[1:])
    table = pl.DataFrame([replicate(n_persons, seed) for seed in range(n_replicates)]).mean()
    print(table.with_columns(pl.col("square").sqrt()).rename({"square": "rmse"}))
