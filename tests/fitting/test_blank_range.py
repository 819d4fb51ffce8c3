"""The range of the groups' means, against fits to the answers that the blanks hide."""

import numpy as np
import polars as pl
import pytest

import nedelsky as nd
from nedelsky.data.reading.blanks import classify_blanks
from nedelsky.fitting.blank_range import MOST_PENALTY
from nedelsky.models import MODELS
from nedelsky.models.measurement import MeasurementModel
from nedelsky.simulation.draws import draw_answers

EXAM = nd.simulate(1, 16, seed=0, model="2pl")
ITEMS = EXAM.responses.items


def answers(theta):
    """The same luck at any abilities."""
    measurement = MeasurementModel(MODELS["2pl"], ITEMS)
    return draw_answers(measurement, EXAM.parameters, theta, np.random.default_rng(1)).cells


def survey(gap, extra, size=12_000):
    """The less able omit more, and group B omits an `extra` share. Everyone answers the last item."""
    rng = np.random.default_rng(2)
    second = np.arange(size) % 2
    theta = rng.standard_normal(size) + gap * second
    empty = rng.random((size, len(ITEMS))) < (0.25 - 0.07 * theta + extra * second)[:, None]
    empty[:, -1] = False
    persons = pl.DataFrame({"id": np.arange(size).astype(str), "group": np.where(second, "B", "A")})
    cells = np.where(empty, np.int8(nd.Cell.OMITTED), answers(theta))
    classify_blanks(cells, empty, ITEMS, None)
    return nd.Responses(ITEMS, cells, persons), theta, empty


def half_range(fit):
    return ((fit.groups["mean_high"] - fit.groups["mean_low"]) / 2).to_numpy()


@pytest.mark.parametrize(("gap", "extra"), [(0.0, 0.2), (1.0, 0.15), (-0.5, 0.1)])
def test_the_ends_are_the_means_of_the_whole_test_if_people_are_less_or_more_able_on_blanks(gap, extra):
    data, theta, empty = survey(gap, extra)
    ends = []
    for penalty in (MOST_PENALTY, -MOST_PENALTY):
        whole = nd.Responses(ITEMS, np.where(empty, answers(theta - penalty), answers(theta)), data.persons)
        ends.append(nd.fit(whole, "2pl", se=False).groups["mean"][1])
    assert half_range(nd.fit(data, "2pl", se=False)) == pytest.approx([0, (ends[1] - ends[0]) / 2], abs=0.02)


def test_the_range_closes_where_equally_able_people_leave_blanks_alike():
    data, _, empty = survey(1.0, 0.0)
    assert empty[::2].mean() - empty[1::2].mean() > 0.06
    assert half_range(nd.fit(data, "2pl", se=False))[1] < 0.008


def test_without_blanks_the_range_is_the_mean_and_a_fixed_rule_has_none():
    data = nd.simulate(300, 8, seed=1, gap=0.3).responses
    groups = nd.fit(data).groups
    assert groups["mean_low"].to_list() == groups["mean"].to_list() == groups["mean_high"].to_list()
    assert "mean_low" not in nd.fit(data, missing="ignore").groups.columns


def test_a_weight_counts_as_that_many_people():
    data, _, empty = survey(0.3, 0.15, size=3000)
    weights = 1 + 2 * (empty.mean(1) > 0.4)
    weighted = nd.Responses(ITEMS, data.cells, data.persons.with_columns(weight=10.0 * weights))
    copies = data.take(np.repeat(np.arange(data.n_persons), weights))
    plain, found, wanted = (half_range(nd.fit(each, "2pl", se=False))[1] for each in (data, weighted, copies))
    assert found == pytest.approx(wanted, abs=0.002)
    assert abs(found - plain) > 0.006


def test_on_an_anchors_scale_every_groups_own_blanks_count():
    data, theta, empty = survey(0.3, 0.15, size=3000)
    anchor = nd.fit(nd.Responses(ITEMS, answers(theta), data.persons), "2pl")
    shares = np.array([empty[::2].mean(), empty[1::2].mean()])
    assert half_range(nd.fit(data, "2pl", anchor=anchor)) == pytest.approx(MOST_PENALTY * shares, rel=0.08)


def test_the_report_shows_the_range():
    fit = nd.fit(survey(0.3, 0.15, size=600)[0], "2pl")
    low, high = fit.groups.select("mean_low", "mean_high").row(1)
    assert f"{low:.2f} to {high:.2f}" in nd.report(fit).html.replace("\N{MINUS SIGN}", "-")
