"""Whether the choice of items followed the answers, which the priors and the tests of fit assume it did not.

No model is used, since the sheets of an adaptive test can lead a fit far astray.
"""

import numpy as np

from nedelsky.arrays import Floats, chosen
from nedelsky.data import Cell, Responses
from nedelsky.fitting.groups import group_labels, group_numbers

# This many people settle the question, or on a long test this many cells.
SAMPLE, CELLS = 20_000, 2_000_000
# A person's items must predict their success with this correlation, and this many SEs from 0.
CORRELATION, ERRORS = 0.4, 5.0


def is_adaptive(data: Responses) -> bool:
    """Whether, within groups, the items that people were given tell how well they did.

    Success is measured against others who had the same item, so a booklet that is merely easier tells
    nothing. Each item then predicts the mean success of the other people who were given it.
    """
    if not data.is_from_bank and data.answers.min() > Cell.NOT_ADMINISTERED:
        return False
    persons = np.flatnonzero((data.answers >= 0).any(1))
    wanted = min(SAMPLE, CELLS / data.answers.shape[1])
    data = data.take(persons[chosen(wanted / max(len(persons), 1), len(persons))])
    given, answered = data.matrix.administered, data.answers >= 0
    if not data.n_persons or (not data.is_from_bank and (given == given[0]).all()):
        return False
    items, groups = np.broadcast_to(data.matrix.items, given.shape), group_numbers(data, group_labels(data))

    def of_item(values: Floats) -> Floats:
        """The sum for each cell's item."""
        return np.asarray(np.bincount(items.ravel(), values.ravel(), data.n_items)[items])

    def within_groups(values: Floats) -> Floats:
        return np.asarray(values - (np.bincount(groups, values) / np.bincount(groups).clip(1))[groups])

    right = data.keyed(data.matrix).astype(float)
    residuals = (right - of_item(right) / of_item(answered.astype(float)).clip(1)) * answered
    success = within_groups(residuals.sum(1) / answered.sum(1))
    of_person = success[:, None] * given
    of_others = (of_item(of_person) - of_person) / (of_item(given.astype(float)) - 1).clip(1)
    predicted = within_groups((of_others * given).sum(1) / given.sum(1))
    least = max(CORRELATION, np.tanh(ERRORS / np.sqrt(data.n_persons)))
    return bool(success @ predicted > least * np.linalg.norm(success) * np.linalg.norm(predicted))
