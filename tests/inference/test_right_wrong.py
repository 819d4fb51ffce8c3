"""The right/wrong form of an option model, against enumeration."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import mixed_exam

import nedelsky as nd
from nedelsky.analysis.compare import sheet_logliks
from nedelsky.fitting.result import model_of
from nedelsky.inference.right_wrong import right_wrong


@pytest.mark.parametrize("missing", ["ignore", "naep", "model"])
def test_right_or_wrong_sums_the_sheets_that_have_it(missing):
    data = mixed_exam("nedelsky-full", 200, seed=1, sizes=(4, 3, 4, 2))
    items = (*data.items[:3], nd.Item("scored", ("0", "1"), (1,), scored=True))
    fit = nd.fit(nd.Responses(items, data.cells, data.persons), missing=missing, se=False)
    cells = np.array(list(product(*(range(-1, len(item.options)) for item in items))), np.int8)
    # Two keys are one outcome, so one of them stands for both.
    cells = cells[cells[:, 0] != 2]
    every = nd.Responses(items, cells, pl.DataFrame({"id": np.arange(len(cells)).astype(str)}))
    _, marking = np.unique(np.where(cells < 0, -1, every.correct), axis=0, return_inverse=True)
    summed = np.bincount(marking, np.exp(fit.scores(every)["loglik"]))[marking]
    assert_allclose(sheet_logliks(right_wrong(model_of(fit)), every), np.log(summed), atol=1e-9)
