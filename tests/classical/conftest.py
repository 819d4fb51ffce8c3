"""A tiny exam for the tests of points."""

import pytest
from support import KEY, SHEET

import nedelsky as nd


@pytest.fixture
def data():
    return nd.Responses.from_frame(SHEET, KEY)
