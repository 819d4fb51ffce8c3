"""Which distractors each person had probably ruled out."""

import numpy as np
import polars as pl

from nedelsky.data import Responses
from nedelsky.errors import InputError
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.hidden import posterior_means
from nedelsky.missing.base import Indicators
from nedelsky.models.elimination import Elimination
from nedelsky.threads import serial_blas


@serial_blas()
def eliminations(fit: FittedModel, data: Responses) -> pl.DataFrame:
    """One row for each person and each distractor that they were shown."""
    models = fit.measurement.models
    if not any(isinstance(model, Elimination) for model in models):
        raise InputError(f"The {fit.model} model has no eliminations. Fit one of the Nedelsky models.")
    widths = np.array(
        [
            len(item.distractors) * isinstance(model, Elimination)
            for item, model in zip(fit.test, models, strict=True)
        ]
    )
    theta, indicators = fit.grid.theta.nodes, []
    for family in fit.measurement.families:
        columns = (widths.cumsum() - widths)[family.items, None] + np.arange(widths[family.items[0]])
        if isinstance(family.model, Elimination):
            given, unseen = family.model.eliminated(family.values(family.gather(fit.parameters)), theta)
        else:
            given, unseen = (
                np.zeros((len(columns), 0, family.n_categories + 1, len(theta))),
                np.zeros((len(columns), 0, len(theta))),
            )
        indicators.append(Indicators(columns, given, unseen))
    marginal = fit.marginal(data)
    patterns = marginal.patterns(fit.pooled(data))
    chances = np.vstack(
        list(posterior_means(marginal, patterns, fit.grid, indicators, lambda _, means: means))
    )
    person, column, distractor = np.nonzero(data.matrix.administered[..., None] & ~np.isnan(chances))
    item = data.matrix.item_at(person, column)
    labels = [
        each.options[d]
        for each, width in zip(fit.test, widths, strict=True)
        for d in each.distractors[:width]
    ]
    return pl.DataFrame(
        {
            "id": data.persons["id"].gather(person),
            "item": pl.Series([each.name for each in fit.test]).gather(item),
            "option": pl.Series(labels, dtype=pl.String).gather(
                (widths.cumsum() - widths)[item] + distractor
            ),
            "eliminated": chances[person, column, distractor],
        }
    )
