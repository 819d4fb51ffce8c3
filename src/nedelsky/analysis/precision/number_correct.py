"""From the number of right answers, or the points, to ability."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from nedelsky.analysis.precision.expected import shares_within_categories
from nedelsky.analysis.precision.subtest import Subtest
from nedelsky.analysis.precision.totals import Addend, total_chances
from nedelsky.arrays import Floats, Ints
from nedelsky.classical.boundaries import DECIMALS
from nedelsky.classical.points import step_size
from nedelsky.classical.weights import has_several_marks
from nedelsky.data import Cell, Responses
from nedelsky.data.administrations import members
from nedelsky.data.levels import nearest_levels
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.result import Fit, internals, model_of, reporting_scale
from nedelsky.inference.choices import choice_probabilities
from nedelsky.inference.sampling import ratio
from nedelsky.inference.scorings import information_by_scoring
from nedelsky.threads import runs, serial_blas

# In SDs. The extreme scores of a long test put ability further out than anyone in the population.
REACH, WIDEST_STEP, NARROWEST_STEP = 8.0, 0.1, 0.01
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
        items: The names of the items that make up the test. The default is all but the pretest items.

    Returns:
        For each `n_correct` of `n_items`: the posterior mean `theta`, its SD `theta_se`, and the expected
        `share` of people. If an item has several marks, the rows are for each total of `points` instead.

    Example:
        >>> import nedelsky as nd
        >>> table = number_correct(nd.fit(nd.simulate(500, 20, seed=1).responses))
        >>> table.height, table["theta"].is_sorted()
        (21, True)
    """
    model, data = model_of(fit), internals(fit).data
    subtest = Subtest.of(model, items)
    booklets = _booklets(data) if items is None and data else {}
    counted = subtest.positions[subtest.counts]
    booklets = {name: its for name, held in booklets.items() if len(its := np.intersect1d(held, counted))}
    tests = list(booklets.values()) or [counted]

    of_items = information_by_scoring(model, subtest.quadrature(step=0.5)[0])[-1]
    precision = 1 + model.prior[1] ** 2 * max(of_items[test].sum(0).max() for test in tests)
    theta, shares = subtest.quadrature(np.clip(precision**-0.5, NARROWEST_STEP, WIDEST_STEP), REACH)
    parts = runs(len(theta), len(model.test), 2**21)
    probabilities = np.dstack([choice_probabilities(model, theta[nodes]) for nodes in parts])

    if has_several_marks(model.test)[counted].any():
        within = shares_within_categories(model.categories, fit.options)
        outcomes = {at: _outcomes(model, data, at, within[at], probabilities[at]) for at in counted.tolist()}
        tables = [
            _by_points([outcomes[at] for at in test], subtest.credited_points, theta, shares)
            for test in tests
        ]
    else:
        right_or_wrong = np.add.reduceat(probabilities, [0, 1], axis=1)
        tables = [_by_count(right_or_wrong[test], theta, shares) for test in tests]
    tables = [reporting_scale(fit).table(table) for table in tables]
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


def _outcomes(
    model: FittedModel, data: Responses | None, at: int, within: Floats, probabilities: Floats
) -> tuple[Floats, Floats]:
    """The points that an item can earn, and their chances by nodes. `within` splits pooled categories."""
    item = model.test[at]
    credit, options = np.array(item.credit), np.arange(len(item.options))
    shares = within[options]
    if data is not None and at in data.exact_scores:
        # A level's chance is split among its exact scores as the sheets were.
        scores = data.scores_on(at)
        exact, counts = np.unique(scores[~np.isnan(scores)], return_counts=True)
        exact, counts = np.append(exact, item.levels), np.append(counts, np.full(len(options), 1e-9))
        credit, options = exact / item.max_score, nearest_levels(item, exact).astype(int)
        shares = within[options] * counts / np.bincount(options, counts)[options]
    return item.points * credit, shares[:, None] * probabilities[model.categories[at, options]]


def _by_points(
    outcomes: Sequence[tuple[Floats, Floats]], credited: float, theta: Floats, shares: Floats
) -> pl.DataFrame:
    step = step_size([points for points, _ in outcomes])
    addends = [Addend(np.rint(points / step).astype(int), chances) for points, chances in outcomes]
    joint = total_chances(addends) * shares
    points = (credited + step * np.arange(len(joint))).round(DECIMALS)
    return pl.DataFrame({"points": points}).hstack(_abilities(joint, theta))


def _by_count(right_or_wrong: Floats, theta: Floats, shares: Floats) -> pl.DataFrame:
    joint = total_chances([Addend(np.array([1, 0]), chances) for chances in right_or_wrong]) * shares
    counts = pl.DataFrame({"n_items": len(joint) - 1, "n_correct": np.arange(len(joint))})
    return counts.cast(pl.Int64).hstack(_abilities(joint, theta))


def _abilities(joint: Floats, theta: Floats) -> pl.DataFrame:
    share = joint.sum(1)
    is_known = (share > RAREST) & (joint[:, 0] + joint[:, -1] < AT_EDGE * share)
    mean, square = ratio(np.stack([theta, theta**2]) @ joint.T, share * is_known)
    columns = {
        "theta": mean,
        "theta_se": np.sqrt((square - mean**2).clip(0)),
        "share": share,
    }
    return pl.DataFrame(columns, nan_to_null=True)
