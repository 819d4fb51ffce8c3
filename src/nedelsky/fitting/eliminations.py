"""Which distractors each person had probably ruled out."""

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.data import Cell, Responses
from nedelsky.engine.threads import serial_blas
from nedelsky.errors import InputError
from nedelsky.fitting.calibration import Calibration
from nedelsky.models.nedelsky import Elimination


@serial_blas()
def eliminations(fit: Calibration, data: Responses) -> pl.DataFrame:
    """One row for each person and each distractor that they were shown."""
    bank, model = fit.bank, fit.bank.model
    if not isinstance(model, Elimination):
        raise InputError(f"The {fit.model} model has no eliminations. Fit one of the Nedelsky models.")
    given: dict[int, Floats] = {}
    for family in bank.families:
        chances = model.eliminated(family.values(family.gather(fit.parameters)), fit.grid.theta.nodes)
        given |= zip(family.items.tolist(), chances, strict=True)

    def expected(persons: slice, _: Floats, posteriors: Floats) -> Floats:
        columns = []
        for item, cells in enumerate(data.cells[persons].T):
            choice = np.where(cells >= 0, bank.categories[item, cells], -1)
            columns.append((given[item] @ posteriors.T)[:, choice, np.arange(len(cells))])
        return np.vstack(columns).T

    sheets = fit.structure.sheets(data, np.full(data.n_persons, len(fit.group_names)))
    chances = np.vstack(list(sheets.each_chunk(fit.structure.table(fit.grid).prob, expected)))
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
