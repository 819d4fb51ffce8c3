"""Frames and arrays, and what `Responses` says of itself."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nedelsky.data import Cell, Responses
from nedelsky.errors import InputError

COLUMNS = {
    "id": [7.0, 8.0, 9.0],
    "floats": [1.0, float("nan"), 3.0],
    "integers": [2, 1, None],
    "text": ["A", "b", None],
    "truth": [True, False, None],
}
KEY = {"floats": 3, "integers": 2, "text": "B", "truth": True}
FRAMES = {
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "polars categorical": lambda columns: pl.DataFrame(columns, schema_overrides={"text": pl.Categorical}),
    "arrow": pa.table,
    "pandas": pd.DataFrame,
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas categorical": lambda columns: pd.DataFrame(columns).astype(
        {"text": "category", "floats": "category"}
    ),
    "pandas indexed": lambda columns: pd.DataFrame(columns).set_index("id"),
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_every_kind_of_frame_reads_alike(make):
    data = Responses.from_frame(make(COLUMNS), KEY)
    assert data.cells.tolist() == [[0, 1, 0, 0], [-1, 0, 1, 1], [2, -2, -2, -2]]
    assert data.persons["id"].to_list() == ["7", "8", "9"]


def test_pandas_needs_no_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None\n"
        "import pandas as pd; from nedelsky.data import Responses\n"
        "frame = pd.DataFrame({'a': ['A', None], 'b': [None, 2]})\n"
        "print(Responses.from_frame(frame, ['A', 2]).cells.tolist())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[[0, -2], [-1, 1]]"


def test_a_frame_without_ids_keeps_its_blank_rows():
    data = Responses.from_frame(pd.DataFrame([[0, 1], [None, None], [1, 0]]), [0, 1])
    assert data.persons["id"].to_list() == ["1", "2", "3"]


def test_only_a_frame_is_a_frame():
    with pytest.raises(InputError, match="must be a pandas, Polars or Arrow frame"):
        Responses.from_frame([[1, 2]], "12")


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


@pytest.mark.parametrize(("rows", "taken"), [([2, 0], [2, 0]), ([False, True, True], [1, 2]), ([], [])])
def test_take_keeps_people_and_answers_together(data, rows, taken):
    people = [("a", "2", 1.0), ("b", "1", 0.1), ("c", "2", 3.0)]
    assert data.take(rows).persons.rows() == [people[row] for row in taken]
    assert data.take(rows).cells.tolist() == [data.cells[row].tolist() for row in taken]


def test_describe_says_what_was_read(data):
    assert data.describe().splitlines() == [
        "3 people in 2 groups",
        "2 items with 3 to 4 options",
        "1 omitted (16.67%), 1 not reached (16.67%)",
    ]
    assert repr(data) == "Responses(n_persons=3, n_items=2)"
