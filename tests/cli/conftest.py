import polars as pl
import pytest

import nedelsky as nd


@pytest.fixture(autouse=True)
def exam(tmp_path, monkeypatch):
    """A small exam with two groups, as responses.csv and key.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    exam = nd.simulate(300, 8, seed=3)
    exam.sheet.with_columns(school=pl.Series(["north", "south"] * 150)).write_csv("responses.csv")
    exam.key.write_csv("key.csv")
    return exam
