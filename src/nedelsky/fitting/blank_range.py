"""How far the groups' means depend on what no sheet shows: the answers that the blanks stand for.

The joint model takes people to be as able on the items that they left blank as it infers from their sheets.
Let them be `penalty` SDs less able there. That model predicts the sheets as before, and so fits exactly
as well. But someone with a share `f` of the test's information in blank cells now has, to first order,

    theta - penalty * f

as their ability on the whole test. A group's mean moves with its mean share. The reference group's origin
and unit move too. Restoring them leaves the share by which a group exceeds equally able people in that one.
"""

from functools import partial

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.data import Cell, Responses
from nedelsky.fitting.cluster import Distributed
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.local import Local

# The largest penalty, in either direction. Each kind of blank has its own.
MOST_PENALTY = 1.0
KINDS = (Cell.OMITTED, Cell.NOT_REACHED)


def half_ranges(model: FittedModel, source: Local | Distributed, reference: int | None) -> Floats:
    """How far each group's mean can move either way, on the reported scale.

    Args:
        model: A fit with groups, under a joint rule.
        source: Its sheets.
        reference: The group that sets the scale, or None if anchor items do.
    """
    return np.asarray(MOST_PENALTY * model.scale * np.abs(_excess_shares(model, source, reference)).sum(1))


def has_range(groups: pl.DataFrame) -> bool:
    """Whether any of these rows of `Fit.groups` has a range that is more than a point."""
    return "mean_low" in groups.columns and (groups["mean_low"] < groups["mean_high"]).any()


def _excess_shares(model: FittedModel, source: Local | Distributed, reference: int | None) -> Floats:
    """Groups by `KINDS`: how far each mean falls for each SD of penalty, on the grid's scale."""
    totals = source.total(partial(_share_totals, model))
    shares = totals[:, 1:] / np.where(totals[:, :1] > 0, totals[:, :1], 1.0)
    if reference is None or not shares.any():
        return shares
    moments = source.total(partial(_moments, model, reference))
    moments /= moments[0, 0]
    covariances = moments[1, 1:] - moments[1, 0] * moments[0, 1:]
    means, sds = model.group_priors
    slopes = covariances / sds[reference] ** 2
    return np.asarray(shares - shares[reference] - np.outer(means - means[reference], slopes))


def _share_totals(model: FittedModel, data: Responses) -> Floats:
    """Each group's total of `_weighted_shares`."""
    groups = group_numbers(data, model.group_names)
    columns = _weighted_shares(model, data).T
    return np.stack([np.bincount(groups, column, len(model.group_names)) for column in columns], axis=1)


def _moments(model: FittedModel, group: int, data: Responses) -> Floats:
    """One group's total of `_weighted_shares`, and that of their products with ability."""
    is_member = group_numbers(data, model.group_names) == group
    if not is_member.any():
        return np.zeros((2, 1 + len(KINDS)))
    members = data.take(is_member)
    abilities = model.posteriors(members, lambda run: run.probabilities @ model.abilities, by_group=True)
    shares = _weighted_shares(model, members)
    return np.stack([shares.sum(0), np.concatenate(list(abilities)) @ shares])


def _weighted_shares(model: FittedModel, data: Responses) -> Floats:
    """Each person's weight, then that times the share of their items' information in each of `KINDS`."""
    mean, sd = model.prior
    nodes, node_weights = np.polynomial.hermite_e.hermegauss(9)
    information = model.information(mean + sd * nodes) @ node_weights
    matrix = data.matrix
    masks = (matrix.administered, *(matrix.answers == kind.value for kind in KINDS))
    sums = np.stack([matrix.sum_by_person(mask, information) for mask in masks], axis=1)
    # As given, not rescaled, so that the totals of several files add up.
    weights = data.persons["weight"].to_numpy()[:, None] if "weight" in data.persons.columns else 1.0
    return np.asarray(weights * sums / np.where(sums[:, :1] > 0, sums[:, :1], 1.0))
