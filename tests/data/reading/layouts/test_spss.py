"""What an SPSS file's labels say of its values."""

import polars as pl
import pyreadstat
import pytest

import nedelsky as nd

OMIT, STOP, MULTI, ABSENT = nd.Cell


def test_spss_says_which_values_are_missing(tmp_path):
    frame = pl.DataFrame({"a": [1.0, 6, 9], "b": [6.0, 96, 2], "age": [9.0, 10, 99]})
    labels = {
        "a": {1: "A*", 2: "B", 6: "Not reached", 9: "Omitted or invalid"},
        "b": {n: f"{n}" + "*" * (n == 2) for n in range(1, 7)},
    }
    ranges = {"a": [6, 9], "b": [{"lo": 90, "hi": 99}], "age": [99]}
    pyreadstat.write_sav(
        frame, path := tmp_path / "a.sav", variable_value_labels=labels, missing_ranges=ranges
    )
    with pytest.raises(nd.InputError, match=r"row 2, column b: 96 is a missing value.*`not_reached=96`"):
        nd.read(path)
    for options in ({"codes": "timss"}, {"not_reached": 96}):
        assert nd.read(path, **options).cells.tolist() == [[0, 5], [STOP, STOP], [OMIT, 1]]
    assert nd.read(path, codes="timss", covariates="age").covariates["age"].to_list() == [9, 10, None]
