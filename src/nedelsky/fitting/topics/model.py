"""The estimates of the model of the topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from nedelsky.arrays import Floats, Ints
from nedelsky.data import Item
from nedelsky.engine.grid import Axis
from nedelsky.engine.layout import Parameters
from nedelsky.fitting.fitted import FittedModel

MOST_TOPICS = 12


def topic_names(items: Sequence[Item]) -> tuple[str, ...]:
    """The topics in the order of their first items. Empty if the key names none."""
    names = tuple(dict.fromkeys(item.topic for item in items))
    return names if any(names) else ()


def topic_numbers(items: Sequence[Item]) -> Ints:
    """Each item's place in `topic_names`."""
    places = {name: place for place, name in enumerate(topic_names(items))}
    return np.array([places[item.topic] for item in items])


def item_parameters(overall: FittedModel) -> Parameters:
    """Those of the overall model's parameters that belong to the item models."""
    names = overall.measurement.start(np.zeros_like(overall.categories))
    return {name: overall.parameters[name] for name in names}


def stretches_of(overall: FittedModel) -> Floats:
    """Each group's variance of overall ability, over the pooled groups' geometric mean."""
    logs = 2 * np.log(overall.group_priors[1])
    return np.asarray(np.exp(logs - overall.group_shares @ logs))


@dataclass(frozen=True, eq=False)
class TopicModel:
    """Everything is on the scale of the overall model's grid.

    Attributes:
        parameters: The items' parameters, where each measures its own topic.
        means: Groups by topics.
        covariance: Within a group it is this, times the group's `stretches_of` the overall model.
        axis: The nodes, which all topics share.
    """

    parameters: Parameters
    means: Floats
    covariance: Floats
    axis: Axis

    def pooled(self, overall: FittedModel) -> tuple[Floats, Floats]:
        """The means and the covariance in all the groups together, against which everyone is scored."""
        shares = overall.group_shares
        away = self.means - shares @ self.means
        return shares @ self.means, shares @ stretches_of(overall) * self.covariance + away.T * shares @ away


class Topics(NamedTuple):
    """What a fit keeps of its topics: the model, `Fit.topic_correlations` and `Fit.topic_groups`."""

    model: TopicModel
    correlations: pl.DataFrame
    groups: pl.DataFrame
