"""Each person's points and ability in each topic.

As for `theta`, everyone is scored against one pooled prior, and a joint rule counts blanks as wrong.
"""

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.classical.points import MarkScheme
from nedelsky.data import Responses
from nedelsky.engine.layout import Layout
from nedelsky.engine.propagation import Integrals, Normals
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.topics.model import TopicModel, topic_names
from nedelsky.fitting.topics.sheets import TopicSheets
from nedelsky.fitting.topics.tied import by_topic
from nedelsky.missing import RULES
from nedelsky.threads import serial_blas


def marked_sheets(overall: FittedModel, model: TopicModel, data: Responses) -> tuple[TopicSheets, Floats]:
    """The sheets under the rule that gives individuals' scores, and the vector of the items' parameters."""
    layout, rule = Layout(model.parameters, {}, {}), RULES[overall.missing]
    x = layout.vector(model.parameters)
    sheets = by_topic(
        overall, data.without_pretest(), RULES[rule.marking or overall.missing], layout, x, model.axis
    )
    return sheets, x


def abilities(overall: FittedModel, model: TopicModel, data: Responses) -> tuple[Floats, Floats]:
    """Persons by topics: the posterior means and SDs, on the reported scale. NaN for a blank sheet."""
    (sheets, x), (mean, covariance), size = (
        marked_sheets(overall, model, data),
        model.pooled(overall),
        data.n_persons,
    )
    priors = Normals(np.tile(mean, (size, 1)), covariance, np.ones(size), np.zeros((size, 0)))

    def moments(_: slice, found: Integrals) -> Floats:
        return np.stack([found.means, np.sqrt(np.einsum("ntt->nt", found.covariances))])

    theta, errors = np.hstack(sheets.integrals(sheets.prob(x), priors, moments)[0])
    if overall.item_error:
        for topic, variance in enumerate(np.diag(covariance)):
            errors[:, topic] = overall.item_error.widened(
                theta[:, topic], errors[:, topic], np.sqrt(variance)
            )
    unit = np.where(sheets.data.answers.max(1, keepdims=True) < 0, np.nan, overall.scale)
    return unit * theta, unit * errors


@serial_blas()
def topic_scores(
    overall: FittedModel, model: TopicModel | None, data: Responses, scheme: MarkScheme
) -> pl.DataFrame:
    """A row for each person and topic. Without a `model`, or with only credited items, abilities are null."""
    modelled = topic_names(overall.test)
    names = list(dict.fromkeys([*modelled, *(item.topic for item in data.codes.credited)]))
    columns = np.full((4, data.n_persons, len(names)), np.nan)
    for place, name in enumerate(names):
        columns[:2, :, place] = scheme.totals(data, topic=name)
    if model:
        columns[2:, :, : len(modelled)] = abilities(overall, model, data)
    return pl.DataFrame(
        {
            "id": data.persons["id"].gather(np.arange(data.n_persons).repeat(len(names))),
            "topic": pl.Series(names, dtype=pl.String).gather(np.tile(np.arange(len(names)), data.n_persons)),
            **dict(zip(("points", "max_points", "theta", "theta_se"), columns.reshape(4, -1), strict=True)),
        },
        nan_to_null=True,
    )
