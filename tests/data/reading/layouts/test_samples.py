"""Each layout's sample holds the exam of clean.csv."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app

OMIT, STOP, MULTI, ABSENT = nd.Cell
SAMPLES = Path(__file__).parents[4] / "examples" / "layouts"
MAPPED = {"version_map": "version_map.csv"}
LAYOUTS = {
    "sheet.xlsx": {"key": "key.csv"},
    "sheet.parquet": {"key": "key.csv"},
    "key_row.csv": {},
    "strings.csv": {"key": "key.csv"},
    "scanner.txt": {"key": "key.csv"},
    "iteman_data.txt": {"key": "iteman_control.txt", "omitted": "O"},
    "irw.csv": {},
    "dexter.csv": {"key": "key.csv"},
    "survey.sav": {},
    "versions.csv": {"key": "key.csv", **MAPPED},
    "zipgrade.csv": MAPPED,
    "gradescope.csv": MAPPED,
    "moodle.csv": {},
    "canvas.csv": {},
    "enem.csv": {"version_map": "enem_items.csv"},
}


def sample(name, **options):
    return nd.read(
        SAMPLES / name, **{option: SAMPLES / v if "." in v else v for option, v in options.items()}
    )


def analyze(name, out, *more):
    flags = [part for option, v in LAYOUTS[name].items() for part in (f"--{option.replace('_', '-')}", v)]
    result = CliRunner().invoke(app, ["analyze", name, "--out", str(out), *flags, *more])
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def clean():
    return sample("clean.csv", key="key.csv")


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_sample_gives_the_fit_of_its_clean_csv(name, clean):
    data = sample(name, **LAYOUTS[name])
    assert data.persons["id"].equals(clean.persons["id"])
    assert np.array_equal(data.correct, clean.correct)
    assert np.array_equal(data.cells < 0, clean.cells < 0)
    # ENEM's items have five options, whether or not anybody chose the last.
    model = "2pl" if name == "enem.csv" else "nedelsky-full"
    ours, theirs = (nd.fit(each, model, "ignore", se=False) for each in (data, clean))
    assert ours.loglik == pytest.approx(theirs.loglik, abs=1e-3)


def test_the_scored_sample_gives_the_same_right_wrong_fit(clean):
    assert nd.fit(sample("scored.csv"), "2pl").loglik == pytest.approx(nd.fit(clean, "2pl").loglik, abs=1e-3)


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_model_scores_its_layout_with_no_options_and_no_output_has_a_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(SAMPLES)
    shown = analyze(name, tmp_path, "--report-persons")
    scored = CliRunner().invoke(
        app, ["score", str(tmp_path / "model.json"), name, "--out", str(tmp_path / "again.csv")]
    )
    assert scored.exit_code == 0, scored.output
    assert (tmp_path / "again.csv").read_text() == (tmp_path / "scores.csv").read_text()
    for text in (shown, *(path.read_text("utf-8") for path in tmp_path.iterdir())):
        assert "STUDENT" not in text
        assert "example.org" not in text
        assert "No001" not in text


def test_versions_without_a_map_are_kept_apart(clean):
    data = sample("zipgrade.csv")
    assert data.n_items == 12
    assert np.array_equal(data.correct.sum(1), clean.correct.sum(1))
    assert (data.cells[::2, 6:] == ABSENT).all()
    for name in ("zipgrade.csv", "versions.csv"):
        with pytest.raises(nd.InputError, match="`version_map`"):
            sample(name, key="key.csv")


def test_a_folder_of_parquet_files_is_one_table(tmp_path, clean):
    frame = pl.read_parquet(SAMPLES / "sheet.parquet")
    for number, part in enumerate(frame.iter_slices(5)):
        (folder := tmp_path / f"school={number}").mkdir()
        part.write_parquet(folder / "part.parquet")
    data = nd.read(tmp_path, SAMPLES / "key.csv", group="school")
    assert np.array_equal(data.cells, clean.cells)
    assert data.persons["group"].n_unique() == 12


# ReadStat, which parses SPSS files, can crash on corrupt bytes before any cell reaches us.
@pytest.mark.parametrize("name", [*(name for name in LAYOUTS if name != "survey.sav"), "clean.csv"])
def test_a_damaged_sample_gives_a_result_or_our_own_error(name, tmp_path):
    rng, options = np.random.default_rng(0), LAYOUTS.get(name, {"key": "key.csv"})
    files = {option: value for option, value in options.items() if "." in value} | {"path": name}
    junk = [
        b"",
        b"\n",
        b"KEY",
        b"NA",
        b"--",
        b"Q1",
        b"id",
        b"version",
        b"nan",
        "é".encode(),
        *(bytes([c]) for c in b',;\t"/ 019ABX*.-'),
    ]
    for _ in range(40):
        contents = {option: (SAMPLES / file).read_bytes() for option, file in files.items()}
        victim = rng.choice(list(contents))
        content = contents[victim]
        if files[victim].endswith((".csv", ".txt")):
            content = b"".join(content.splitlines(keepends=True)[: rng.choice([1, 2, 4, 14])])
        for _ in range(rng.integers(4)):
            at = rng.integers(len(content) + 1)
            content = content[:at] + junk[rng.integers(len(junk))] + content[at + rng.integers(4) :]
        for option, file in files.items():
            (tmp_path / file).write_bytes(content if option == victim else contents[option])
        try:
            data = nd.read(**options | {option: tmp_path / file for option, file in files.items()})
        except nd.InputError:
            continue
        assert np.all(data.cells < [len(item.options) for item in data.items])
        assert data.cells.min() >= min(nd.Cell)
        assert len(data.persons) == data.n_persons > 0
