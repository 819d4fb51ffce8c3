"""Which distractors each person had probably ruled out."""

import numpy as np
import polars as pl

from nedelsky.data import Cell, Responses
from nedelsky.engine.threads import serial_blas
from nedelsky.errors import InputError
from nedelsky.fitting.calibration import Calibration
from nedelsky.fitting.hidden import posterior_means
from nedelsky.missing.base import Trait
from nedelsky.models.nedelsky import Elimination


@serial_blas()
def eliminations(fit: Calibration, data: Responses) -> pl.DataFrame:
    """One row for each person and each distractor that they were shown."""
    bank, model = fit.bank, fit.bank.model
    if not isinstance(model, Elimination):
        raise InputError(f"The {fit.model} model has no eliminations. Fit one of the Nedelsky models.")
    first = (bank.sizes - 1).cumsum() - (bank.sizes - 1)
    traits = [
        Trait(
            first[family.items, None] + np.arange(family.n_categories - 1),
            *model.eliminated(family.values(family.gather(fit.parameters)), fit.grid.theta.nodes),
        )
        for family in bank.families
    ]
    structure = fit.structure(data)
    sheets = structure.sheets(fit.pooled(data))
    chances = np.vstack(list(posterior_means(structure, sheets, fit.grid, traits, lambda _, means: means)))
    distractors = [
        (i, item.name, item.options[d]) for i, item in enumerate(fit.test) for d in item.distractors
    ]
    owner, names, labels = zip(*distractors, strict=True)
    person, distractor = np.nonzero(data.cells[:, owner] != Cell.NOT_ADMINISTERED)
    return pl.DataFrame(
        {
            "id": data.persons["id"].gather(person),
            "item": pl.Series(names).gather(distractor),
            "option": pl.Series(labels).gather(distractor),
            "eliminated": chances[person, distractor],
        }
    )
