"""The chances of choosing, and of ruling out, each option of a fitted model's items.

An option's category (`FittedModel.categories`) is 0 for a key, and otherwise the number of the distractor
that it counts as. Abilities are on the reported scale.
"""

from dataclasses import replace

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.fitting.fitted import FittedModel


def choice_model(model: FittedModel) -> FittedModel:
    """The model of the option chosen. It is `model` itself, unless that records more than the choice."""
    name = model.measurement.model.choice_model
    return model if name == model.model else replace(model, model=name)


def choice_probabilities(model: FittedModel, theta: Floats) -> Floats:
    """Items by categories by abilities: the chance of choosing an option of that category."""
    return choice_model(model).probabilities(theta)


def elimination_probabilities(model: FittedModel, theta: Floats) -> Floats:
    """Items by categories by abilities: the chance of ruling it out. NaN where the model has none."""
    probabilities = np.full((len(model.test), model.categories.max() + 1, len(theta)), np.nan)
    for family in model.measurement.families:
        values = family.values(family.gather(model.parameters))
        if (chances := family.model.elimination_chances(values, theta / model.scale)) is not None:
            probabilities[family.items, 1 : 1 + chances.shape[1]] = chances
    return probabilities
