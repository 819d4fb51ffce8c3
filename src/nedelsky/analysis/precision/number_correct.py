"""From the number of right answers to ability, by the Lord-Wingersky recursion."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import polars as pl

from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.arrays import Floats, Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import members
from nedelsky.fitting.result import Fit, internals, model_of
from nedelsky.inference.choices import choice_probabilities
from nedelsky.inference.sampling import ratio
from nedelsky.inference.scorings import information_by_scoring
from nedelsky.threads import runs, serial_blas

# In SDs. The extreme scores of a long test put ability further out than anyone in the population.
REACH, WIDEST_STEP, NARROWEST_STEP = 8.0, 0.1, 0.01
# The recursion runs over this many items at a time, so that its array stays in cache.
RUN = 128
# More booklets than this are drawn for each person, and nobody looks up a table for them.
MOST_BOOKLETS = 1000
# A count gets no ability if it is lost in underflow, or has this much of its posterior on the last nodes.
RAREST, AT_EDGE = 1e-290, 1e-3


@serial_blas()
def number_correct(fit: Fit, *, items: Iterable[str] | None = None) -> pl.DataFrame:
    """A table that turns a count of right answers into an ability.

    It is for people who answer every item. If the fitted sheets name booklets that hold different items,
    each `booklet` has its own rows.

    Args:
        fit: The fitted model. It may be a loaded one.
        items: The names of the items that make up the test. The default is all.

    Returns:
        For each `n_correct` of `n_items`: the posterior mean `theta`, its SD `theta_se`, and the expected
        `share` of people.

    Example:
        >>> import nedelsky as nd
        >>> table = number_correct(nd.fit(nd.simulate(500, 20, seed=1).responses))
        >>> table.height, table["theta"].is_sorted()
        (21, True)
    """
    model, data = model_of(fit), internals(fit).data
    subtest = Subtest.of(model, items)
    booklets = _booklets(data) if items is None and data else {}
    tests = list(booklets.values()) or [subtest.positions]

    of_items = information_by_scoring(model, subtest.quadrature(step=0.5)[0])[-1]
    precision = 1 + model.prior[1] ** 2 * max(of_items[test].sum(0).max() for test in tests)
    theta, shares = subtest.quadrature(np.clip(precision**-0.5, NARROWEST_STEP, WIDEST_STEP), REACH)
    right, wrong = np.empty((2, len(model.test), len(theta)))
    for nodes in runs(len(theta), len(model.test), 2**21):
        probabilities = choice_probabilities(model, theta[nodes])
        right[:, nodes], wrong[:, nodes] = probabilities[:, 0], probabilities[:, 1:].sum(1)

    tables = [_table(total_chances(right[test], wrong[test]) * shares, theta) for test in tests]
    if not booklets:
        return tables[0]
    named = zip(booklets, tables, strict=True)
    return pl.concat(table.select(pl.lit(name).alias("booklet"), pl.all()) for name, table in named)


def _booklets(data: Responses) -> dict[str, Ints]:
    """Each booklet's items, or nothing if they all hold the whole test."""
    if "booklet" not in data.persons.columns or data.persons["booklet"].n_unique() > MOST_BOOKLETS:
        return {}
    held: dict[str, Ints] = {
        name: np.flatnonzero(data.take(persons).counts()[:, Cell.NOT_ADMINISTERED] < len(persons))
        for name, persons in members(data.persons["booklet"]).items()
    }
    return held if any(len(items) < data.n_items for items in held.values()) else {}


def total_chances(right: Floats, wrong: Floats, worth: Ints | None = None) -> Floats:
    """The chance of each total, by nodes. Unlike a Fourier transform, it is exact in the tails.

    A right answer adds its item's `worth`, which is 1 by default.
    """
    worth = np.ones(len(right), int) if worth is None else worth
    if len(right) > 2 * RUN:
        parts = [slice(first, first + RUN) for first in range(0, len(right), RUN)]
        totals = [total_chances(right[part], wrong[part], worth[part]).T for part in parts]
        return np.array([reduce(np.convolve, of_node) for of_node in zip(*totals, strict=True)]).T
    chances, size = np.zeros((worth.sum() + 1, right.shape[1])), 1
    chances[0] = 1.0
    for p, q, step in zip(right, wrong, worth, strict=True):
        more = chances[:size] * p
        chances[:size] *= q
        chances[step : size + step] += more
        size += step
    return chances


def _table(joint: Floats, theta: Floats) -> pl.DataFrame:
    share = joint.sum(1)
    is_known = (share > RAREST) & (joint[:, 0] + joint[:, -1] < AT_EDGE * share)
    mean, square = ratio(np.stack([theta, theta**2]) @ joint.T, share * is_known)
    columns = {
        "n_items": len(joint) - 1,
        "n_correct": np.arange(len(joint)),
        "theta": mean,
        "theta_se": np.sqrt((square - mean**2).clip(0)),
        "share": share,
    }
    return pl.DataFrame(columns, nan_to_null=True).cast({"n_items": pl.Int64})
