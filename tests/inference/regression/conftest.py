"""A fit whose items are all but known."""

import numpy as np
import pytest
from surveys import sheets

import nedelsky as nd


@pytest.fixture(scope="session")
def calibrated():
    rng = np.random.default_rng(0)
    return nd.fit(sheets(rng.standard_normal(60_000), rng, n_items=8), "2pl", se=False)
