"""Answers that come as an array of numbers."""

import numpy as np
import polars as pl
import pytest

from nedelsky.data import Cell, Responses
from nedelsky.errors import InputError


@pytest.mark.parametrize("seed", range(5))
def test_arrays_and_frames_agree_with_a_plain_count(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 11, size=40)
    choices, keys = rng.integers(-1, sizes, size=(2000, 40)), rng.integers(sizes)
    data = Responses.from_array(choices, keys, sizes)
    names = [item.name for item in data.items]
    frame = pl.DataFrame(np.where(choices < 0, np.nan, choices), schema=names)
    twin = Responses.from_frame(frame, pl.DataFrame({"item": names, "key": keys, "n_options": sizes}))

    assert twin.items == data.items
    assert np.array_equal(twin.cells, data.cells)
    assert np.array_equal(np.maximum(data.cells, -1), choices)
    assert np.array_equal(data.correct, choices == keys)
    for value in [*range(10), *Cell]:
        assert np.array_equal(data.counts()[:, value], (data.cells == value).sum(axis=0))


@pytest.mark.parametrize(
    "choices",
    [[[-1, 2, -1]], [[np.nan, 2, np.nan]], np.ma.masked_equal([[9, 2, 9]], 9), np.int8([[-1, 2, -1]])],
)
def test_an_arrays_blanks_are_classified_in_a_copy(choices):
    before = repr(choices)
    assert Responses.from_array(choices, [0, 1, 2]).cells.tolist() == [[Cell.OMITTED, 2, Cell.NOT_REACHED]]
    assert (
        Responses.from_array(choices, [0, 1, 2], blank="not-administered").cells[0, 0]
        == Cell.NOT_ADMINISTERED
    )
    assert repr(choices) == before


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"choices": [[0, 4]]}, r"choices\[0, 1\] is 4"),
        ({"choices": [[0, 256]]}, "is 256"),
        ({"choices": [[0, -2]]}, "is -2"),
        ({"choices": [[0, 1.5]]}, "is 1.5"),
        ({"choices": [[2, 2]], "n_options": [3, 2]}, r"choices\[0, 1\] is 2"),
        ({"choices": [0, 1]}, "a row a person"),
        ({"choices": [[0, 1], [0]]}, "same number of items"),
        ({"choices": [["A", "B"]]}, "must hold numbers"),
        ({"key": [0]}, "key has 1 entries"),
        ({"key": [0, 4]}, r"key\[1\] is 4"),
        ({"key": [0, [0, 1, 2, 3]]}, "but not all"),
        ({"n_options": 11}, "n_options must be"),
        ({"group": ["a", "b"]}, "one group for each"),
        ({"group": [None]}, "the group is missing"),
        ({"weight": [-1.0]}, "column weight"),
    ],
)
def test_a_faulty_array_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        Responses.from_array(**{"choices": [[0, 1]], "key": [0, 1]} | given)


@pytest.fixture
def data():
    choices = [[0, 1], [-1, 2], [3, -1]]
    return Responses.from_array(
        choices, [0, 2], [4, 3], ids=["a", "b", "c"], group=[2, 1, 2], weight=[1, 0.1, 3]
    )
