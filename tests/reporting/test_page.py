"""The page, in a real browser."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import mixed_exam

import nedelsky as nd
from nedelsky.models import MODELS

HOSTILE = '"><script>document.title="owned"</script><img src=//example.com/x onerror=alert(1)>{{7*7}}$\\x$'


@pytest.fixture(scope="module")
def fit():
    """Groups, blanks, a wrong key and hostile text wherever a user can put some."""
    data = nd.simulate(1200, 12, seed=2, gap=0.3, blanks="time").responses
    first = replace(data.items[0], name=HOSTILE, options=tuple(label + HOSTILE for label in "ABCD"))
    items = replace(first, keys=first.distractors[:1]), *data.items[1:]
    group = pl.when(pl.int_range(pl.len()) == 0).then(pl.lit("loner")).otherwise(pl.col("group") + HOSTILE)
    persons = data.persons.with_columns(id="secret" + pl.col("id"), group=group)
    items = tuple(replace(item, block=HOSTILE) for item in items)
    return nd.fit(replace(data, items=items, persons=persons, notes=("secret7 is repeated.",))).marked(
        pass_mark=6
    )


@pytest.fixture(scope="module")
def html(fit):
    return nd.report(fit, title=HOSTILE).html


@pytest.fixture
def page(browser, html, tmp_path):
    """Fails the test if the page logs anything, opens a dialog or asks for any other resource."""
    (path := tmp_path / "report.html").write_text(html, encoding="utf-8")
    page, events = browser.new_page(offline=True), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    page.goto(path.as_uri())
    yield page
    assert not events


def test_hostile_text_stays_text(page):
    assert page.title() == HOSTILE
    assert page.locator("script").count() == 1
    assert page.locator("img").count() == 0
    assert page.locator(".findings li a").first.inner_text() == HOSTILE
    assert "Probable miskey" in page.locator(".findings li").first.inner_text()


def test_the_item_table_sorts_both_ways(page, fit):
    def column():
        cells = page.locator("#items tbody td:nth-child(4)").all_inner_texts()
        return [float(text.replace("\N{MINUS SIGN}", "-")) for text in cells]

    expected = fit.items["item_rest"].round(2).sort().to_list()
    assert column() != expected
    for order in (expected, expected[::-1]):
        page.get_by_role("button", name="Discrimination").click()
        assert column() == order


def test_it_fits_a_phone_and_prints(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.pdf().startswith(b"%PDF")
    assert page.locator("details:not([open])").count() == 0


def test_nobody_is_named_unless_asked_for(fit, html):
    assert "secret" not in html
    assert "loner" not in html, "a group of one is that person's result"
    assert "secret" in nd.report(fit, scores=fit.scores()).html


def test_reliability_is_cronbachs_alpha():
    data = nd.simulate(500, 20, seed=1).responses
    alpha = 20 / 19 * (1 - data.correct.var(0).sum() / data.correct.sum(1).var())
    assert f"<b>{alpha:.2f}</b>" in nd.report(nd.fit(data, "2pl")).html


@pytest.mark.parametrize("model", MODELS)
def test_every_model_has_a_report(model):
    html = nd.report(nd.fit(mixed_exam(model, 120, seed=1), model, "ignore", se=False)).html
    assert html.count("<article") == 8
    assert not re.search(r"\bnan\b", html)


@pytest.mark.parametrize(
    "choices", [[[0]], [[0, 0], [0, 0]], [[0, 1], [1, -1], [-1, -1], [2, 0], [0, 0]], [[1, -1, 0]] * 9]
)
def test_a_tiny_exam_has_a_report(choices):
    data = nd.Responses.from_array(choices, [0] * len(choices[0]), group=np.arange(len(choices)) % 2)
    html = nd.report(nd.fit(data)).html
    assert "only glaring faults" in html
    assert not re.search(r"\bnan\b", html)


@pytest.mark.parametrize("name", ["scores", "groups"])
def test_a_plot_with_such_text_displays_in_a_notebook(fit, name):
    assert getattr(nd.plot, name)(fit)._repr_png_().startswith(b"\x89PNG")


def test_a_fit_displays_in_a_notebook(fit):
    shown = fit._repr_html_()
    assert "<table" in shown
    assert "<script" not in shown


def test_a_class_of_30_gets_no_all_clear():
    review = nd.review(nd.fit(nd.simulate(30, 40, seed=1).responses, "2pl", se=False))
    verdict, html = review.verdict, nd.report(review).html
    assert verdict.tone == "doubtful"
    topics = {sentence.partition(":")[0] for sentence in verdict.unsettled}
    assert topics == {"Keys", "Discrimination", "Fit to the model", "Reliability"}
    assert all(sentence in html for sentence in (verdict.headline, *verdict.checked, *verdict.unsettled))


def test_a_negative_alpha_is_shown_and_explained_and_accuses_no_key():
    rng = np.random.default_rng(1)
    marks = (rng.random((200, 6)) < 0.3) | (np.arange(200)[:, None] % 6 == np.arange(6))
    alpha = 6 / 5 * (1 - marks.var(0).sum() / marks.sum(1).var())
    review = nd.review(nd.fit(nd.Responses.from_array(marks.astype(int)), se=False))
    html = nd.report(review).html
    assert alpha < -0.2
    assert f"<b>\N{MINUS SIGN}{-alpha:.2f}</b>" in html
    assert f"Reliability is negative ({alpha:.2f}): those who" in html
    assert "Probable miskey" not in html
    assert "A score is good to" not in html


def test_groups_are_cleared_only_with_enough_people():
    def verdict(n_persons):
        data = nd.simulate(n_persons, 20, seed=1, gap=0.3).responses
        return nd.review(nd.fit(data, "nedelsky-slope", se=False)).verdict

    few, many = verdict(60), verdict(6000)
    assert not any("Group" in sentence for sentence in few.checked)
    assert any("cannot rule out a marked one" in sentence for sentence in few.unsettled)
    assert any("20 of 20 items are not markedly harder" in sentence for sentence in many.checked)
    assert many.unsettled == ()


def test_groups_without_a_common_item_are_neither_compared_nor_cleared():
    marks = nd.simulate(400, 20, seed=1).responses.correct.astype(int)
    marks[:200, 10:] = marks[200:, :10] = -1
    data = nd.Responses.from_array(marks, group=np.repeat(["A", "B"], 200), blank="not-administered")
    fit = nd.fit(data)
    html = nd.report(fit).html
    assert "<td>not linked</td>" in html
    assert "The group A sets the scale" in html
    assert "and 15 more could not be tested" in html
    assert "not markedly harder" not in html
    assert not re.search(r"\bnan\b", html)
    assert nd.plot.groups(fit).axes[0].has_data()
