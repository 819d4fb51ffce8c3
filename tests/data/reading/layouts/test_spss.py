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


def test_pisas_labels_are_known(tmp_path):
    labels = {"1": "Full credit", "2": "No credit", "7": "N/A", "8": "M/R", "9": "Missing", "r": "Unreached"}
    frame = pl.DataFrame({"a": list(labels)})
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels={"a": labels})
    assert nd.read(path, {"a": 1}).cells.T.tolist() == [[0, 1, ABSENT, MULTI, OMIT, STOP]]


def test_a_damaged_file_gives_one_error(tmp_path, monkeypatch):
    pyreadstat.write_sav(pl.DataFrame({"a": [0.0, 1.0] * 20}), path := tmp_path / "a.sav")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(nd.InputError, match="cannot be read as an SPSS file"):
        nd.read(path)
    (tmp_path / "pyreadstat.py").write_text("import os; os._exit(139)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(nd.InputError, match="it is damaged"):
        nd.read(path)
