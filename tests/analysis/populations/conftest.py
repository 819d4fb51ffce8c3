"""Fits that the tests of populations share."""

import pytest
from surveys import explained

import nedelsky as nd


@pytest.fixture(scope="session")
def calibrated():
    return nd.fit(explained(0, 100_000)[0], "2pl", se=False)


@pytest.fixture(scope="session")
def joint():
    exam = nd.simulate(5000, 16, seed=2, gap=0.3, blanks="unsure")
    return nd.fit(exam.responses, "nedelsky-slope")
