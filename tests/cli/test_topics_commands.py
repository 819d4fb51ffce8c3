"""A simulated exam with topics, through `analyze` and `score`."""

from pathlib import Path

import polars as pl
from commands import ANALYZE, SCORE, refusal, run
from polars.testing import assert_frame_equal


def test_topics_go_from_simulate_through_analyze_to_score():
    run("simulate --persons 500 --items 24 --topics 2 --correlation 0.5 --seed 1 --out made")
    run(ANALYZE.replace(" responses", " made/responses").replace(" key.", " made/key."))
    scores, pairs = (pl.read_csv(f"results/topic_{name}.csv") for name in ("scores", "correlations"))
    assert {"id", "topic", "points", "max_points", "theta", "theta_se"} <= set(scores.columns)
    assert pairs.select("topic", "other").rows() == [("T1", "T2")]
    assert abs(pairs["correlation"][0] - 0.5) < 3 * pairs["correlation_se"][0] < 0.3
    sheet, key = pl.read_csv("made/responses.csv"), pl.read_csv("made/key.csv")
    for topic in ("T1", "T2"):
        right = (
            pl.col(item) == answer for item, answer in key.filter(topic=topic).select("item", "key").rows()
        )
        assert (
            scores.filter(topic=topic)["points"].to_list()
            == sheet.select(pl.sum_horizontal(right)).to_series().to_list()
        )

    Path("made/responses.csv").replace("responses.csv")
    assert "new_topics.csv" in run(SCORE).stdout
    assert_frame_equal(pl.read_csv("new_topics.csv"), scores, abs_tol=1e-5)

    sheets = Path("responses.csv").rename("resit_topics.csv").read_bytes()
    assert "is an input" in refusal("score results/model.json resit_topics.csv --out resit.csv")
    assert Path("resit_topics.csv").read_bytes() == sheets
    assert not Path("resit.csv").exists()
