"""The folds of a cross-validation."""

import numpy as np
from scipy.special import bdtrc

from nedelsky.arrays import Ints, distinct_rows
from nedelsky.classical.tally import tally
from nedelsky.data import Responses
from nedelsky.errors import InputError
from nedelsky.fitting.groups import group_labels, group_numbers, person_weights
from nedelsky.inference.clusters import cluster_numbers

# Rows are in step with the design if random folds would be as uneven with less than this chance.
IN_STEP = 1e-3


def person_folds(data: Responses, n_folds: int) -> Ints:
    """Each person's fold: their row number modulo `n_folds`, where that gives folds that are alike.

    Otherwise people are dealt out by group and booklet. Clusters are dealt whole, or a model would be judged
    on the schools from which it learnt. With fewer clusters than folds that cannot be done.
    """
    if not 2 <= n_folds <= data.n_persons:
        raise InputError(
            f"`folds` must be at least 2 and at most the number of people, {data.n_persons:,}, "
            f"but is {n_folds}."
        )
    groups, clusters = group_numbers(data, group_labels(data)), cluster_numbers(data)
    folds: Ints = np.arange(data.n_persons) % n_folds
    if clusters is not None and clusters.max() + 1 >= n_folds:
        folds = _dealt(data, groups, clusters) % n_folds
    elif _in_step(data, groups, folds):
        folds = _dealt(data, groups, np.arange(data.n_persons)) % n_folds
    if len(np.unique(folds[(data.answers >= 0).any(1) & (person_weights(data) > 0)])) < 2:
        raise InputError(
            f"Cross-validation needs answers in two of the {n_folds} folds. Add sheets, or change `folds`."
        )
    return folds


def _in_step(data: Responses, groups: Ints, folds: Ints) -> bool:
    """Whether some item, group or booklet has far more than its share of people in one fold."""
    n_folds = int(folds.max()) + 1
    tables = [tally(data, folds, n_folds).sum(2).astype(int)]
    for labels in (groups, _booklets(data)):
        members = np.bincount(labels * n_folds + folds, minlength=(labels.max() + 1) * n_folds)
        tables.append(members.reshape(-1, n_folds))
    counts = np.vstack(tables)
    chances = bdtrc((counts.max(1) - 1).clip(0), counts.sum(1).clip(1), 1 / n_folds)
    return bool(chances.min() * counts.size < IN_STEP)


def _booklets(data: Responses) -> Ints:
    """The same number for people who were given the same items."""
    given = data.matrix.items if data.is_from_bank else data.matrix.administered
    return distinct_rows(given)[1].astype(int)


def _dealt(data: Responses, groups: Ints, units: Ints) -> Ints:
    """The place of each person's unit, when those are in order of group, booklet and first row."""
    firsts = np.unique(units, return_index=True)[1]
    return np.argsort(np.lexsort((firsts, _booklets(data)[firsts], groups[firsts])))[units]
