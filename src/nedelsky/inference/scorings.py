"""Item information under three ways of scoring (section 5 of the paper)."""

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.fitting.fitted import FittedModel
from nedelsky.inference.choices import choice_model
from nedelsky.models.family import fisher_sums

SCORINGS = ("subset", "option", "right_wrong")
"""Each records less than the one before. The last is what a marker keeps: for several marks, the score."""


def fitted_scoring(model: FittedModel) -> int:
    """The position in `SCORINGS` of the most that the items' categories record."""
    outcomes = {each.outcome for each in model.measurement.models}
    return next((at for at, name in enumerate(SCORINGS) if name in outcomes), len(SCORINGS) - 1)


def information_by_scoring(model: FittedModel, theta: Floats) -> Floats:
    """Scorings by items by abilities, on the reported scale. NaN where the item has no such scoring."""
    subset, option, right_wrong = information = np.full((len(SCORINGS), len(model.test), len(theta)), np.nan)
    nodes = theta / model.scale
    for family in choice_model(model).measurement.families:
        gathered = family.gather(model.parameters)
        if (of_subsets := family.model.subset_information(family.values(gathered), nodes)) is not None:
            subset[family.items] = of_subsets
        derivatives = family.rates(gathered, nodes)
        if family.model.outcome == "option":
            option[family.items] = fisher_sums(*derivatives)[0]
        merged = (np.stack([each[:, 0], each[:, 1:].sum(1)], axis=1) for each in derivatives)
        right_wrong[family.items] = fisher_sums(
            *(derivatives if family.model.outcome == "score" else merged)
        )[0]
    information /= model.scale**2
    if SCORINGS[fitted_scoring(model)] == "subset":
        # Subsets that were observed tell more than predicted ones, since the key can be crossed out too.
        np.copyto(subset, model.information(theta), where=~np.isnan(subset))
    return information
