"""The chances of choosing, and of ruling out, each option of a fitted model's items.

An option's code is 0 for a key, and otherwise the number of the distractor that it counts as. Options that a
model does not tell apart share a code. Abilities are on the reported scale.
"""

from dataclasses import replace

import numpy as np

from nedelsky.arrays import Floats, Ints
from nedelsky.fitting.fitted import FittedModel


def choice_model(model: FittedModel) -> FittedModel:
    """The model whose categories are the option codes. It is `model`, unless that records more."""
    name = model.measurement.model.choice_model
    return model if name == model.model else replace(model, model=name)


def option_codes(model: FittedModel) -> Ints:
    """Items by options: each one's code, and -1 past the item's last option."""
    return model.measurement.option_codes


def choice_probabilities(model: FittedModel, theta: Floats) -> Floats:
    """Items by option codes by abilities: the chance of choosing an option with that code."""
    return choice_model(model).probabilities(theta)


def elimination_probabilities(model: FittedModel, theta: Floats) -> Floats:
    """Items by option codes by abilities: the chance of ruling it out. NaN where the model has none."""
    probabilities = np.full((len(model.test), option_codes(model).max() + 1, len(theta)), np.nan)
    for family in model.measurement.families:
        values = family.values(family.gather(model.parameters))
        if (chances := family.model.elimination_chances(values, theta / model.scale)) is not None:
            probabilities[family.items, 1 : 1 + chances.shape[1]] = chances
    return probabilities
