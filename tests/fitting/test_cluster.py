"""Fits on real worker processes, over loopback, equal local ones."""

import gc
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest
from distributed import Client
from polars.testing import assert_frame_equal
from support import every_kind_of_item
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky import progress
from nedelsky.cli import app
from nedelsky.fitting.cluster import workers
from nedelsky.fitting.result import internals

EXAM = nd.simulate(12_000, 8, seed=1, gap=0.3, blanks="unsure")
ROW = pl.int_range(pl.len())
SHEET = EXAM.sheet.with_columns(
    pl.when(ROW == 11_000).then(pl.lit("AC")).otherwise("q2").alias("q2"), w=1.0 + ROW % 3, school=ROW // 50
)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client, and a function that starts one more worker and returns its process."""
    folder = tmp_path_factory.mktemp("dask")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", folder / "scheduler.json"]
    with ExitStack() as stack:

        def start(*arguments):
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                *common,
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        def add_worker():
            wanted = len(client.nthreads()) + 1
            process = start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", folder)
            client.wait_for_workers(wanted, timeout=120)
            return process

        start("scheduler", "--port", "0")
        client = stack.enter_context(Client(scheduler_file=folder / "scheduler.json", set_as_default=False))
        add_worker(), add_worker()
        yield client, add_worker


def partitioned(sheet, folder):
    """Uneven files, of which the second is tiny."""
    folder.mkdir(exist_ok=True)
    for number, (first, last) in enumerate([(0, 5000), (5000, 5050), (5050, 9000), (9000, None)]):
        sheet[first:last].write_parquet(folder / f"part-{number}.parquet")
    return folder


def assert_same(remote, local):
    assert remote.converged
    assert remote.loglik == pytest.approx(local.loglik, abs=1e-4)
    assert internals(remote).caveats == internals(local).caveats
    assert_frame_equal(internals(remote).item_estimates, internals(local).item_estimates, abs_tol=1e-4)
    for name in ("options", "groups"):
        if getattr(local, name) is not None:
            assert_frame_equal(getattr(remote, name), getattr(local, name), abs_tol=1e-4)
    assert_frame_equal(remote.scores(), local.scores(), abs_tol=1e-4)


@pytest.mark.parametrize(
    ("reading", "fitting"),
    [
        ({"group": "group"}, {}),
        ({"group": "group", "weight": "w", "cluster": "school"}, {"model": "2pl", "missing": "naep"}),
        ({}, {"model": "3pl", "missing": "impute"}),
        ({}, {"missing": "ignore", "fixed_items": EXAM.key[:4].select("item", b=0.5), "scaling_constant": 1}),
    ],
)
@pytest.mark.slow
def test_the_result_equals_the_local_one(cluster, tmp_path, reading, fitting):
    folder = partitioned(SHEET, tmp_path)
    remote = nd.fit(nd.scan(folder, EXAM.key, **reading), scheduler=cluster[0], **fitting)
    assert internals(remote).data is None
    assert_same(remote, nd.fit(nd.read(folder, EXAM.key, **reading), **fitting))


def test_topics_are_fitted_as_on_one_machine(cluster, tmp_path):
    folder, key = partitioned(SHEET, tmp_path), EXAM.key.with_columns(topic=pl.Series([*"xy"] * 4))
    remote = nd.fit(nd.scan(folder, key), "rasch", "ignore", scheduler=cluster[0])
    local = nd.fit(nd.read(folder, key), "rasch", "ignore")
    assert_frame_equal(remote.topic_correlations, local.topic_correlations, abs_tol=1e-3)
    assert_frame_equal(remote.topic_scores(), local.topic_scores(), abs_tol=1e-3)


@pytest.mark.slow
def test_files_may_hold_different_booklets_and_no_ids(cluster, tmp_path):
    sheet = SHEET.select(pl.when(ROW < 9000).then(pl.col("q1", "q2")), pl.col("^q[3-8]$"))
    folder = partitioned(sheet, tmp_path)
    with pytest.raises(nd.InputError, match='`blank="not-administered"`'):
        nd.fit(nd.scan(folder, EXAM.key), scheduler=cluster[0])
    booklets = [("long", item) for item in EXAM.key["item"]] + [
        ("short", item) for item in EXAM.key["item"][:1:-1]
    ]
    options = {"booklet": "b", "design": pl.DataFrame(booklets, ["booklet", "item"], orient="row")}
    partitioned(sheet.with_columns(b=np.where(np.arange(12_000) < 9000, "long", "short")), folder)
    remote = nd.fit(nd.scan(folder, EXAM.key, **options), "2pl", scheduler=cluster[0])
    assert_same(remote, nd.fit(nd.read(folder, EXAM.key, **options), "2pl"))


@pytest.mark.slow
def test_killing_a_worker_during_the_fit_loses_nothing(cluster, tmp_path):
    (client, add_worker), folder, steps = cluster, partitioned(SHEET, tmp_path), []
    victim = add_worker()

    def kill_midway(stage, _share):
        steps.append(stage)
        if len(steps) == 5:
            held = client.run(lambda: (os.getpid(), len(workers._made))).values()
            assert dict(held)[victim.pid], "it holds some of the sheets"
            victim.send_signal(signal.SIGKILL)

    with progress.listening(kill_midway):
        remote = nd.fit(nd.scan(folder, EXAM.key), "2pl", scheduler=client)
    assert victim.poll() == -signal.SIGKILL
    assert_same(remote, nd.fit(nd.read(folder, EXAM.key), "2pl"))
    del remote
    gc.collect()
    assert not any(client.run(lambda: len(workers._made)).values()), "the workers let go of the sheets"


@pytest.mark.slow
def test_analyze_takes_an_address(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    partitioned(SHEET, tmp_path / "sheets")
    EXAM.key.write_csv("key.csv")
    command = "analyze sheets --key key.csv --model 2pl --missing wrong --group group --pass-mark 4"
    for more in ("--out here", f"--out there --scheduler {cluster[0].scheduler.address}"):
        result = CliRunner().invoke(app, f"{command} {more}", catch_exceptions=False)
        assert result.exit_code == 0, result.output
        assert "12,000 people in 2 groups" in result.output
    here, there = (json.loads((tmp_path / out / "summary.json").read_text()) for out in ("here", "there"))
    assert here["files"] == there["files"]
    for name in (name for name in here["files"] if name.endswith(".csv")):
        assert_frame_equal(pl.read_csv(f"there/{name}"), pl.read_csv(f"here/{name}"), abs_tol=1e-4)


def test_a_report_from_a_sample_counts_everyone(cluster, tmp_path):
    absent = [pl.when(ROW >= 5000).then(name) for name in EXAM.key["item"]]
    sheet = SHEET.with_columns(absent)
    here = nd.Responses.from_frame(sheet, EXAM.key)
    fit = nd.fit(
        nd.scan(partitioned(sheet, tmp_path), EXAM.key),
        "rasch",
        "wrong",
        scheduler=cluster[0],
        se=False,
    )
    review = nd.review(fit.marked(pass_mark=4).sampled(2000))
    present, passed = here.present.sum(), (here.correct.sum(1) >= 4).sum()
    assert (
        f"curves are from a random {internals(review.fit).data.n_persons:,} of the people"
        in review.fit.notes[-1]
    )
    assert review.sitting.n_absent == 12_000 - present
    assert (review.sitting.counts == here.take(here.present).counts()).all()
    assert f"{passed:,} of {present:,}" in nd.report(review).html


@pytest.mark.parametrize("role", ["group", "cluster", "booklet"])
def test_files_that_spell_a_label_differently_are_refused(cluster, tmp_path, role):
    labels = np.repeat(["North", "north", "East", "West"], [5000, 50, 3950, 3000])
    folder = partitioned(SHEET.with_columns(region=labels), tmp_path)
    with pytest.raises(nd.InputError, match=f"the {role}s North and north, which differ only in spelling"):
        nd.fit(nd.scan(folder, EXAM.key, **{role: "region"}), scheduler=cluster[0])


def test_a_workers_refusal_names_its_file(cluster, tmp_path):
    folder = partitioned(
        SHEET.with_columns(q3=pl.when(ROW == 5002).then(pl.lit("?")).otherwise("q3")), tmp_path
    )
    with pytest.raises(nd.InputError, match=r"part-1\.parquet row 3, column q3"):
        nd.fit(nd.scan(folder, EXAM.key), scheduler=cluster[0])
    with pytest.raises(nd.InputError, match="No Dask scheduler answers"):
        nd.fit(nd.scan(folder, EXAM.key), scheduler="tcp://127.0.0.1:port")
    with pytest.raises(nd.InputError, match="must be in one Parquet file"):
        nd.fit(nd.scan(partitioned(SHEET, folder), EXAM.key, cluster="w"), scheduler=cluster[0])


def test_every_kind_of_item_is_marked_as_on_one_machine(cluster, tmp_path):
    """The tiny file has only whole marks, and the first id is also in the last file."""
    sheet, key = every_kind_of_item(12_000)
    is_tiny, ids = ROW.is_between(5000, 5049), pl.when(ROW == 11_000).then(pl.first("id")).otherwise("id")
    sheet = sheet.with_columns(
        *(pl.when(is_tiny).then(pl.col(name).floor()).otherwise(name) for name in ("short", "essay")), id=ids
    )
    folder = partitioned(sheet, tmp_path / "sheets")
    remote, local = (
        fit.marked(negative_marking=0.25, pass_mark="50%")
        for fit in (nd.fit(nd.scan(folder, key), scheduler=cluster[0]), nd.fit(nd.read(folder, key)))
    )
    assert_same(remote, local)
    assert local.scores()["flags"].str.contains("repeated_id").arg_true().to_list() == [0, 11_000]
