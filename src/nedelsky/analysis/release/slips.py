"""Where a person chose a distractor that most people of their ability rule out."""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.data import Responses
from nedelsky.fitting.fitted import FittedModel, Posteriors
from nedelsky.models.elimination import Elimination


def ruled_out_by_peers(model: FittedModel, data: Responses) -> Floats:
    """Persons by items: the share of equally able people who rule out the distractor that the person chose.

    It is averaged over the person's posterior, and is 0 for a key, a blank or an item with no eliminations.
    """
    theta = model.abilities / model.scale
    chances = np.zeros((len(model.test), model.categories.shape[1], len(theta)))
    for family in model.measurement.families:
        if not isinstance(family.model, Elimination):
            continue
        values = family.values(family.gather(model.parameters))
        for at, curves in zip(family.items, family.model.elimination_chances(values, theta), strict=True):
            if not (item := model.test[at]).scored:
                chances[at, list(item.distractors)] = curves
    cells, items = data.cells, np.arange(data.n_items)

    def of_run(posteriors: Posteriors) -> Floats:
        chosen = cells[posteriors.persons]
        shares = np.zeros(chosen.shape)
        for option in range(chances.shape[1]):
            shares += (chosen == option) * (posteriors.probabilities @ chances[items, option].T)
        return shares

    return np.vstack(list(model.posteriors(data, of_run)))
