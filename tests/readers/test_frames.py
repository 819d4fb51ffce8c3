"""Frames of pandas, Polars and Arrow."""

import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nedelsky.data import Responses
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


@pytest.fixture
def data():
    choices = [[0, 1], [-1, 2], [3, -1]]
    return Responses.from_array(
        choices, [0, 2], [4, 3], ids=["a", "b", "c"], group=[2, 1, 2], weight=[1, 0.1, 3]
    )
