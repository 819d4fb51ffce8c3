"""What all commands share: help, errors and the terminal."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import polars as pl
import pytest
from commands import ANALYZE, refusal, run

import nedelsky as nd
from nedelsky.cli.options import Fitting
from nedelsky.missing import DEFAULT_RULE, RULES
from nedelsky.models import DEFAULT_MODEL, MODELS


def test_version():
    assert run("--version").stdout == f"nedelsky {version('nedelsky')}\n"


def test_help_does_not_import_the_numerical_code():
    command = [sys.executable, "-X", "importtime", "-m", "nedelsky", "analyze", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "polars", "scipy"}


def test_help_keeps_up_with_the_models_and_rules():
    words = {word.strip(",.") for word in run("analyze --help").stdout.split()}
    assert words >= {*MODELS, *RULES}
    assert Fitting() == Fitting(model=DEFAULT_MODEL, missing=DEFAULT_RULE)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("analyze scores.csv --key key.csv --out .", "scores.csv: it is an input"),
        ("analyze responses.csv --key key.csv --out key.csv", "key.csv is not a folder"),
        ("score model.json scores.csv --out scores.csv", "scores.csv: it is an input"),
    ],
)
def test_a_bad_destination_is_refused_before_any_work(monkeypatch, line, reason):
    shutil.copy("responses.csv", "scores.csv")
    monkeypatch.setattr(nd, "read", lambda *_, **__: pytest.fail("The work began."))
    assert reason in refusal(line)


@pytest.mark.parametrize(
    ("line", "culprit"),
    [
        ("analyze absent.csv --key key.csv --out results", "absent.csv"),
        (f"{ANALYZE} --model rash", "rash"),
        (f"{ANALYZE} --missing forget", "forget"),
        (f"{ANALYZE} --group [/class]", "[/class]"),
        (f"{ANALYZE} --pass-mark -1", "--pass-mark is -1"),
        (f"{ANALYZE} --all-rules", "--group"),
        (f"{ANALYZE} --abandoned-penalty 1", "--blanks"),
        (f"{ANALYZE} --by sex", "no column sex, which --by names"),
        (f"{ANALYZE} --levels 2,1", "--levels needs rising scores"),
        ("score key.csv responses.csv --out results", "key.csv"),
        ("simulate --persons 0 --items 5 --seed 1 --out results", "0"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(line, culprit):
    assert culprit in refusal(line)
    assert not Path("results").exists()


def test_users_text_is_not_markup_a_control_sequence_or_a_formula(exam):
    names = dict(zip(exam.key["item"], ["[/bold]:smile:", "Q\x1b[2J", "=1+1"], strict=False))
    # Everyone gets these right, so that they are flagged on the screen.
    right = {item: pl.lit(key) for item, key in exam.key.select("item", "key").head(2).rows()}
    exam.sheet.with_columns(**right).rename(names).write_csv("responses.csv")
    exam.key.with_columns(pl.col("item").replace(names)).write_csv("key.csv")
    shown = run(ANALYZE).stdout
    assert "[/bold]:smile:" in shown
    assert r"Q\x1b[2J" in shown
    assert pl.read_csv("results/items.csv")["item"][2] == "'=1+1"


def test_a_terminal_gets_a_progress_bar_even_in_ascii():
    environment = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "nedelsky", "demo", "--out", "é"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "0:00:" in result.stderr
    assert "Log-likelihood" in result.stdout
