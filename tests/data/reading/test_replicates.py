"""Replicate weights from zones, columns that are no weights, and people without a group."""

import numpy as np
import polars as pl
import pytest

import nedelsky as nd
from nedelsky.fitting.survey import Survey

RNG = np.random.default_rng(4)
SIZE, ZONES = 240, 12
ZONE, HALF, WEIGHT = np.arange(SIZE) % ZONES, np.arange(SIZE) // ZONES % 2, RNG.uniform(5, 50, SIZE)
EXAM = nd.simulate(SIZE, 6, seed=4)
SHEET = EXAM.sheet.hstack(
    pl.DataFrame({"W": WEIGHT, "JKZONE": ZONE + 1, "JKREP": HALF}).with_columns(
        pl.Series(f"PV{n}", RNG.normal(500, 30, SIZE)) for n in range(5)
    )
)
ZONED = {"zone": "JKZONE", "zone_half": "JKREP"}


def read(sheet=SHEET, **options):
    return nd.Responses.from_frame(sheet, EXAM.key, weight="W", **options)


@pytest.mark.parametrize(("replication", "count"), [(None, ZONES), ("jkn", 2 * ZONES)])
def test_a_total_gets_the_variance_of_paired_differences(replication, count):
    replicates = Survey.of(read(**ZONED), replication=replication).replicates
    values = np.random.default_rng(1).normal(size=SIZE)
    totals = [replicates.column(number) @ values for number in range(replicates.count)]
    differences = np.bincount(ZONE, WEIGHT * values * (2 * HALF - 1))
    assert replicates.count == count
    assert np.sum(replicates.departures(WEIGHT @ values, totals) ** 2) == pytest.approx(
        differences @ differences
    )


def test_zones_may_be_named_in_every_way():
    expected = np.where(ZONE[:, None] == np.arange(ZONES), 2 * HALF[:, None], 1) * WEIGHT[:, None]
    arrays = nd.Responses.from_array(
        EXAM.responses.cells, [0] * 6, weight=WEIGHT, zone=ZONE, zone_half=HALF + 1
    )
    for data in (read(**ZONED), read(replicates="JK"), read(zone=ZONE, zone_half=HALF == 1), arrays):
        np.testing.assert_allclose(data.replicates, expected)
        assert data.take([0, 1]).has_zones


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"zone": "JKZONE"}, "Give both"),
        (ZONED | {"replicates": "PV"}, "or else `replicates`"),
        ({"zone": "JKREP", "zone_half": "JKZONE"}, "column JKZONE has 1, 2, 3"),
        ({"zone": "id", "zone_half": "JKREP"}, "240 zones, and 0 with both"),
        ({"zone": [None, *ZONE[1:]], "zone_half": "JKREP"}, "row 1.*the zone is missing"),
        ({"replicates": "PV"}, "cannot be replicates of this `weight`"),
        ({"replicates": ["PV1", "JKZONE"]}, "cannot be weights of one population"),
    ],
)
def test_what_cannot_give_replicates_is_refused(options, message):
    with pytest.raises(nd.InputError, match=message):
        read(**options)


def test_a_scheme_that_zones_do_not_follow_is_refused():
    with pytest.raises(nd.InputError, match="does not suit jackknife zones"):
        nd.fit(read(**ZONED), replication="fay")


def test_people_without_a_group_are_kept_although_a_replicate_drops_them():
    groups = pl.Series(["b", "c", "c"] * (SIZE // 3)).scatter([0, 2 * ZONES, 4 * ZONES], None)
    data = read(SHEET.with_columns(g=groups), group="g", **ZONED)
    fit = nd.fit(data, "rasch", "ignore")
    assert fit.groups.select("group", "n").rows() == [("b", 77), ("c", 160), ("(missing)", 3)]
    assert fit.groups["mean_se"][1] > 0
    assert fit.groups["mean_se"][2] is None
    assert "missing in row 1, 25, 49" in " ".join(data.notes)
    assert "12 replicates, by the jackknife JK2" in " ".join(fit.notes)
    assert "drops all of group (missing)" in " ".join(fit.notes)
