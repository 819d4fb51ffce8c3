"""Standard errors under weights, clusters and replicate weights."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from surveys import GAP, replicated, schools, with_persons

import nedelsky as nd
from nedelsky.engine import sandwich
from nedelsky.fitting import uncertainty
from nedelsky.fitting.result import internals, with_internals


def errors(fit):
    columns = [
        *fit.items.select("^.*_se$"),
        *fit.options.select("^.*_se$"),
        *fit.groups[1:].select("^.*_se$"),
    ]
    return pl.concat(columns).drop_nulls().to_numpy()


def assert_same(first, second, tolerance=1e-6):
    for name in ("items", "groups"):
        tables = (
            getattr(fit, name).drop("n", "p_correct", "item_rest", strict=False) for fit in (first, second)
        )
        assert_frame_equal(*tables, rel_tol=tolerance, abs_tol=tolerance)


def test_the_form_follows_the_data_and_is_stated():
    data = schools(0)
    for sample, options, form, says in [
        (with_persons(data, "cluster", weight=7.0), {}, "observed", ""),
        (with_persons(data, "cluster"), {}, "sandwich", "the sandwich"),
        (data, {}, "cluster", "cluster-robust sandwich, from 80 clusters"),
        (data, {"se": "observed"}, "observed", "probably too small"),
        (replicated(data, "fay"), {"replication": "fay"}, "replicates", "64 replicates, by Fay's BRR"),
    ]:
        summary = nd.fit(sample, "2pl", "ignore", **options).summary
        assert summary["se"] == form
        assert says in "".join(summary["notes"])
        assert bool(summary["notes"]) == bool(says)


@pytest.mark.slow
def test_intervals_cover_in_a_clustered_weighted_sample():
    true_slopes, gaps, slopes, naive = nd.simulate(1, 12, seed=0, model="2pl").items["slope"], [], [], []
    for seed in range(150):
        fit = nd.fit(data := schools(seed), "2pl", priors=False)
        gaps.append((fit.groups["mean"][1] - GAP) / fit.groups["mean_se"][1])
        slopes += list((fit.items["slope"] - true_slopes) / fit.items["slope_se"])
        plain = nd.fit(data, "2pl", priors=False, se="observed").groups
        naive.append((plain["mean"][1] - GAP) / plain["mean_se"][1])
    assert 0.91 < np.mean(np.abs(gaps) < 1.96) < 0.99
    assert 0.92 < np.mean(np.abs(slopes) < 1.96) < 0.97
    assert np.mean(np.abs(naive) < 1.96) < 0.75


def test_with_equal_weights_the_sandwich_is_near_the_posterior_sd_even_where_priors_dominate():
    # One sample's sandwich is noisy, so the ratios are averaged over several.
    samples = [
        nd.simulate(3000, 10, seed=seed, gap=0.3, model="nedelsky-full").responses for seed in range(4)
    ]
    ratios = np.mean([errors(nd.fit(data, se="sandwich")) / errors(nd.fit(data)) for data in samples], axis=0)
    assert np.median(ratios) == pytest.approx(1, abs=0.03)
    assert 0.8 < ratios.min() < ratios.max() < 1.25


def test_copies_of_a_person_in_one_cluster_add_nothing(monkeypatch):
    data = with_persons(schools(1), cluster=pl.col("id"))
    once = nd.fit(data, "2pl", priors=False, se="sandwich")
    monkeypatch.setattr(sandwich, "BATCH", 2)
    copied = nd.fit(data.take(np.tile(np.arange(data.n_persons), 5)), "2pl", priors=False)
    assert_allclose(errors(copied), errors(once), rtol=2e-3)


def test_replicates_are_true_refits():
    data = replicated(schools(2, n_schools=12, size=80), "jk1")
    fit = nd.fit(data, "2pl", priors=False, replication="jk1")
    refits = [nd.fit(with_persons(data, weight=w), "2pl", priors=False, se=False) for w in data.replicates.T]
    for table, name in [("groups", "mean"), ("groups", "sd"), ("items", "slope")]:
        full, others = getattr(fit, table), np.array([getattr(each, table)[name] for each in refits])
        expected = np.sqrt(11 / 12 * ((others - full[name].to_numpy()) ** 2).sum(0))
        # The fit takes departures of the logs of slopes and SDs.
        assert_allclose(full[f"{name}_se"], expected, rtol=2e-3 if name == "mean" else 0.08)
    assert_same(fit, nd.fit(replace(data, replicates=None), "2pl", priors=False, replication="clusters"))


@pytest.mark.parametrize("scheme", ["jk1", "jk2", "jkn", "brr", "fay", "fay:0.3"])
def test_every_scheme_agrees_with_the_cluster_sandwich(scheme):
    data = schools(3, size=40)
    ratios = errors(nd.fit(replicated(data, scheme), "2pl", replication=scheme)) / errors(nd.fit(data, "2pl"))
    assert np.median(ratios) == pytest.approx(1, abs=0.12)


def test_replicates_and_the_sandwich_agree_on_the_joint_model():
    data = schools(4, n_schools=20, size=100, model="nedelsky-slope", prone=np.arange(2000) >= 1000)
    jackknife, sandwich = (nd.fit(data, replication=scheme) for scheme in ("clusters", None))
    assert np.median(errors(jackknife) / errors(sandwich)) == pytest.approx(1, abs=0.1)
    assert not any("converge" in note for note in jackknife.notes)


def by_fay(fit):
    return with_internals(fit, settings=replace(internals(fit).settings, replication="fay"))


@pytest.mark.parametrize("options", [{"se": "sandwich"}, {"se": "cluster"}, {"replication": "fay"}])
def test_the_unit_of_the_weights_changes_nothing(options):
    data = replicated(schools(5, n_schools=24), "fay")
    rescaled = replace(with_persons(data, weight=pl.col("weight") * 731.0), replicates=data.replicates / 3e4)
    first, second = (nd.fit(each, "2pl", **options) for each in (data, rescaled))
    assert_same(first, second)
    assert_frame_equal(*(nd.regress(fit, se=fit.summary["se"]).table for fit in (first, second)))
    assert_frame_equal(*(nd.plausible_values(by_fay(f)).means() for f in (first, second)))


def test_people_of_no_weight_change_nothing():
    data = schools(6)
    kept = data.persons["cluster"].cast(int).to_numpy() % 4 > 0
    zeroed = with_persons(data, weight=pl.col("weight") * kept)
    assert_same(nd.fit(zeroed, "2pl", priors=False), nd.fit(data.take(kept), "2pl", priors=False), 2e-3)


@pytest.mark.parametrize("options", [{}, {"replication": "clusters"}])
def test_the_form_for_many_parameters_agrees_with_the_whole_matrix(options, monkeypatch):
    data = schools(7, n_schools=30, n_items=30, model="nedelsky")
    whole = nd.fit(data, "nedelsky", **options)
    monkeypatch.setattr(uncertainty, "DENSE_LIMIT", 10)
    assert_allclose(errors(nd.fit(data, "nedelsky", **options)), errors(whole), rtol=0.06)


def test_an_undetermined_item_does_not_pass_for_exact():
    data = schools(8)
    data.cells[:, 0], data.cells[:, 1] = nd.Cell.OMITTED, data.items[1].keys[0]
    assert (nd.fit(data, "2pl", "ignore", priors=False).items["intercept_se"][:2] > 30).all()


def test_few_clusters_get_a_warning_and_one_gets_no_error():
    data = schools(9, n_schools=12, size=60)
    data = with_persons(data, group=pl.when(cluster="11").then(pl.lit("C")).otherwise("group"))
    fit = nd.fit(data, "2pl")
    assert fit.groups["mean_se"].is_null().to_list() == [False, False, True]
    assert nd.regress(fit).table.filter(pl.col("estimate_se").is_null())["term"].to_list() == ["group=C"]
    assert "in group A, B" in fit.notes[1]
    assert "4 degrees of freedom" in fit.notes[1]
    assert "Group C is a single cluster" in fit.notes[2]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda data: replicated(data, "fay"), {}, "Name the scheme with `replication`"),
        (lambda data: data, {"replication": "fay"}, "needs replicate weights"),
        (lambda data: data, {"replication": "boot"}, "no replication scheme called 'boot'"),
        (lambda data: data, {"replication": "fay:1"}, "K from 0 to below 1"),
        (lambda data: data, {"replication": "brr:2"}, "take none"),
        (lambda data: with_persons(data, "cluster"), {"replication": "clusters"}, "Name it with `cluster`"),
        (lambda data: with_persons(data, "cluster"), {"se": "cluster"}, "Name it with `cluster`"),
        (lambda data: with_persons(data, cluster=pl.lit("one")), {}, "one cluster"),
        (lambda data: with_persons(data, weight=1.0 * (pl.col("group") == "B")), {}, "0 in group A"),
    ],
)
def test_a_sample_that_cannot_give_errors_is_refused(change, options, message):
    with pytest.raises(nd.InputError, match=message):
        nd.fit(change(schools(0, n_schools=4)), "2pl", **options)
