"""How many people gave each response at each ability, going by their posteriors."""

import numpy as np
lazy from scipy.sparse import csr_array

from nedelsky.arrays import Floats
from nedelsky.data import Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.matrix import KINDS
from nedelsky.fitting.fitted import FittedModel, Posteriors
from nedelsky.fitting.groups import person_weights


def expected_counts(model: FittedModel, data: Responses, power: int = 1) -> Floats:
    """Items by categories by `model.abilities`. People count by this `power` of their weights."""
    (n_items, width), weights = model.credit.shape, person_weights(data) ** power
    row_of = np.full((n_items, KINDS), -1, np.int32)
    row_of[:, :MAX_OPTIONS] = model.categories + width * np.arange(n_items)[:, None]

    def counts(posteriors: Posteriors) -> Floats:
        rows = data.matrix.take(posteriors.persons).look_up(row_of)
        lengths = (is_answer := rows >= 0).sum(1)
        cells = (weights[posteriors.persons].repeat(lengths), rows[is_answer], np.r_[0, lengths.cumsum()])
        return np.asarray(csr_array(cells, (len(rows), n_items * width)).T @ posteriors.probabilities)

    return np.reshape(sum(model.posteriors(data, counts, by_group=True)), (n_items, width, -1))
