"""`simulate`, `demo`, `rescore` and `standard`."""

from pathlib import Path

import polars as pl
import pytest
from commands import ANALYZE, contents, read_summary, refusal, run

import nedelsky as nd


def test_simulate_writes_the_exam_and_its_true_values():
    run("simulate --persons 20 --items 3 --seed 5 --model nedelsky --n-options 5 --out exam")
    exam = nd.simulate(20, 3, seed=5, model="nedelsky", n_options=5)
    assert contents("exam") == {
        "responses.csv": exam.sheet.write_csv().encode(),
        "key.csv": exam.key.write_csv().encode(),
        "true_items.csv": exam.items.write_csv().encode(),
        "true_options.csv": exam.options.write_csv().encode(),
        "true_persons.csv": exam.persons.write_csv().encode(),
    }


def test_demo_prints_a_command_that_repeats_it():
    command = run("demo").stdout.strip().splitlines()[-1].strip()
    summary = read_summary("demo")
    assert summary["converged"]
    Path("demo/summary.json").unlink()
    run(command.removeprefix("nedelsky "))
    assert read_summary("demo") == summary


def test_rescore_lists_whose_results_change(exam):
    item = exam.responses.items[0]
    new = item.options[item.distractors[0]]
    run(f"rescore responses.csv --key key.csv --correct {item.name}={new} --pass-mark 4 --out changes.csv")
    moved = exam.sheet[item.name].is_in([new, item.options[item.keys[0]]])
    assert pl.read_csv("changes.csv")["changed"].equals(moved)


def test_standard_places_a_mark_with_a_saved_model(exam):
    ratings = {item.name: ["", item.options[item.distractors[0]]] for item in exam.responses.items}
    pl.DataFrame({"judge": ["1", "2"], **ratings}).write_csv("ratings.csv")
    run(ANALYZE)
    shown = run("standard ratings.csv --model results/model.json --responses responses.csv --out mark").stdout
    assert f"{8 * (1 / 4 + 1 / 3) / 2:.2f} of 8 points" in shown
    assert f"{(exam.responses.correct.sum(1) >= 3).mean():.0%} of these sheets pass" in shown
    assert pl.read_csv("mark/standard_judges.csv")["pass_mark"].to_list() == pytest.approx([8 / 4, 8 / 3])
    both = "standard ratings.csv --model results/model.json --key key.csv"
    run(both)
    exam.key.with_columns(n_options=pl.Series([5] + [4] * 7)).write_csv("key.csv")
    assert "differ on q1," in refusal(both)
