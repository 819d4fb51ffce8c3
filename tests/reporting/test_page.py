"""The page, in a real browser."""

import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import numpy as np
import polars as pl
import pytest
from support import mixed_exam

import nedelsky as nd
from nedelsky.missing import RULES
from nedelsky.models import MODELS
from nedelsky.reporting.blanks import RULE_MEANINGS
from nedelsky.text import percent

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
def parts(fit):
    return {"source": nd.review(fit), "title": HOSTILE, "by_rule": nd.groups_by_rule(fit, se=False)}


@pytest.fixture(scope="module")
def html(parts):
    return nd.report(**parts).html


@pytest.fixture(scope="module")
def scores(fit):
    return fit.scores()[:250]


@pytest.fixture(scope="module")
def listed(parts, scores):
    return nd.report(**parts, scores=scores).html


@pytest.fixture(scope="module")
def tab(browser):
    tab = browser.new_page(offline=True)
    yield tab
    tab.close()


@pytest.fixture
def page(tab, listed, tmp_path):
    """Fails the test if the page logs anything, opens a dialog or asks for any other resource."""
    (path := tmp_path / "report.html").write_text(listed, encoding="utf-8")
    events = []
    listeners = dict.fromkeys(("console", "pageerror", "dialog"), lambda event: events.append(event))
    listeners["request"] = lambda request: request.url == path.as_uri() or events.append(request.url)
    for kind, listener in listeners.items():
        tab.on(kind, listener)
    tab.set_viewport_size({"width": 1200, "height": 800})
    tab.goto(path.as_uri())
    yield tab
    for kind, listener in listeners.items():
        tab.remove_listener(kind, listener)
    assert not events


def text_of(html, section):
    """A section's words, without its markup."""
    inside = re.search(rf'<section id="{section}">(.*?)</section>', html, re.DOTALL)[1]
    return " ".join(unescape(re.sub(r"<[^>]*>", "", re.sub(r"</t[dh]>", " ", inside))).split())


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


def test_candidates_are_sorted_and_found_beyond_the_rows_on_screen(page, scores):
    section = page.locator("#candidates")
    ids = section.locator("tbody td:first-child")
    assert ids.all_text_contents() == scores["id"].to_list()[:100]
    section.get_by_role("button", name="Points").click()
    assert ids.all_text_contents() == scores.sort("points", maintain_order=True)["id"].to_list()[:100]
    section.get_by_role("button", name="Show more").click()
    assert ids.count() == 250
    section.locator(".tall").evaluate("box => box.scrollTop = 2000")
    assert section.locator("thead").bounding_box()["y"] == section.locator(".tall").bounding_box()["y"]
    section.get_by_label("Find").fill(scores["id"][-1].upper())
    assert ids.all_text_contents() == [scores["id"][-1]]
    section.get_by_label("Find").fill("failed")
    assert f"of {(~scores['passed']).sum()} found" in section.locator("output").inner_text()


def test_a_groups_dot_stays_with_its_row(page):
    for is_descending in (False, True):
        page.locator("#means").get_by_role("button", name="Mean ability").click()
        places = page.locator("#means circle").evaluate_all("dots => dots.map(dot => dot.cx.baseVal.value)")
        assert len(set(places)) == 2
        assert places == sorted(places, reverse=is_descending)


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Reading a PDF needs Poppler's pdftotext.")
def test_a_printed_copy_has_everyone_and_headings_on_every_page(page, scores):
    page.get_by_label("Find").fill("no such candidate")
    command = ["pdftotext", "-layout", "-", "-"]
    pages = subprocess.run(command, input=page.pdf(), capture_output=True, check=True).stdout.decode()
    pages = pages.split("\f")[:-1]
    assert page.locator("details:not([open])").count() == 0
    assert re.findall(r"secret\w+", "".join(pages)) == scores["id"].to_list()
    date = page.locator("h1 small").inner_text()
    assert all(HOSTILE[:20] in each and date in each for each in pages)
    with_people = [each for each in pages if "secret" in each]
    assert len(with_people) > 2
    assert all(re.search(r"Candidate +Points +Result", each) for each in with_people)


def test_no_table_is_wider_than_its_place_on_paper(page):
    page.set_viewport_size({"width": 688, "height": 900})  # A4, less its margins.
    page.emulate_media(media="print")
    too_wide = page.locator("table").evaluate_all(
        "all => all.filter(t => t.offsetWidth > t.parentNode.clientWidth + 1).map(t => t.closest('[id]').id)"
    )
    page.emulate_media(media="null")
    assert not too_wide


def test_nobody_is_named_unless_asked_for(html, listed):
    assert "secret" not in html
    assert "loner" not in html, "a group of one is that person's result"
    assert "secret" in listed
    assert not re.search(r"theta|loglik|True|False|None", text_of(listed, "candidates"))


def test_it_has_one_script_one_style_sheet_and_no_handlers(listed):
    assert listed.count("<script") == listed.count("<style") == 1
    assert not re.search(r"<\w[^<>\"]*(\"[^\"]*\"[^<>\"]*)*\son\w+=", listed)


@pytest.mark.parametrize(
    ("share", "decimals", "text"),
    [
        *((0, 1, "0%"), (1, 0, "100%"), (0.1 * 3 / 0.3, 0, "100%"), (405 / 600, 0, "68%"), (None, 0, "")),
        *((599 / 600, 0, "99.8%"), (1 / 600, 0, "0.2%"), (0.9999, 0, ">99.9%"), (1e-5, 1, "<0.1%")),
        *((-1e-5, 0, ">\N{MINUS SIGN}0.1%"), (1.00001, 0, "<100.1%"), (np.nan, 0, "")),
    ],
)
def test_a_share_reads_as_all_or_none_only_if_it_is(share, decimals, text):
    assert percent(share, decimals) == text


def test_passes_grades_and_borderline_results_are_counted():
    data = nd.simulate(600, 10, seed=1).responses
    points = data.correct.sum(1)
    fit = nd.fit(data, "2pl", se=False).marked(pass_mark="45%", grades="A=8,B=45%")
    html = nd.report(fit).html
    n_passed, n_top = (points >= 5).sum(), (points >= 8).sum()
    assert f"Pass mark 4.5 points (45%){n_passed} of 600 passed" in text_of(html, "overview")
    alpha = 10 / 9 * (1 - data.correct.var(0).sum() / points.var())
    near = points[abs(points - 8) <= points.std(ddof=1) * np.sqrt(1 - alpha)]
    row = f"Grade A 8 points {n_top} ({n_top / 600:.0%}) {(near >= 8).sum()} {(near < 8).sum()}"
    assert row in text_of(html, "results")
    assert f"Ungraded {600 - n_passed} " in text_of(html, "results")
    assert "eliability" not in text_of(html, "precision")


def test_it_says_which_groups_differ():
    data = nd.simulate(900, 15, seed=1).responses
    marks = data.correct.astype(int)
    # A and B have the same sheets, and C has the weaker half of them.
    weaker = marks[np.argsort(marks.sum(1))[:450]]
    group = np.repeat(["A", "B", "C"], [900, 900, 450])
    data = nd.Responses.from_array(np.vstack([marks, marks, weaker]), group=group)
    text = text_of(nd.report(nd.fit(data, "rasch")).html, "groups")
    assert "is lower in group C. For group B, the difference from group A could be chance." in text
    text = text_of(nd.report(nd.fit(data, "rasch", se=False)).html, "groups")
    assert "could not be tested against group A" in text
    assert "could be chance" not in text


@pytest.mark.parametrize(("shift", "verdict"), [(0.05, "matters little"), (0.3, "Blanks matter")])
def test_it_says_whether_blanks_matter_and_explains_each_rule(parts, shift, verdict):
    is_moved = (pl.col("missing") == "wrong") & pl.col("group").str.starts_with("B")
    by_rule = parts["by_rule"].with_columns(mean=pl.when(is_moved).then(shift).otherwise(0.0))
    text = text_of(nd.report(parts["source"], by_rule=by_rule).html, "blanks")
    assert verdict in text
    assert f"{shift:.2f}" in text.partition("Of the items")[0]
    assert all(f"{rule} {RULE_MEANINGS[rule]}." in text for rule in RULES)


def test_an_analysis_shows_its_topics_equating_and_copying(tmp_path):
    data = nd.simulate(200, 40, seed=1, topics=2, gap=0.3).responses
    sheet = pl.DataFrame(data.cells + 1, [item.name for item in data.items], orient="row")
    weakest = int(data.correct.sum(1).argsort()[30])
    sheet = sheet.vstack(sheet[weakest]).with_columns(
        id="secret" + pl.int_range(201).cast(str), group=pl.Series([*data.persons["group"], "A"])
    )
    sheet.write_csv(path := tmp_path / "sheets.csv")
    key = pl.DataFrame([{"item": i.name, "key": i.keys[0] + 1, "topic": i.topic} for i in data.items])
    anchor = nd.fit(nd.read(path, key), "2pl", topics=False).marked(pass_mark=20)
    choices = {"settings": nd.Settings(model="2pl"), "anchor": anchor, "equated": True, "copying": True}
    analysis = nd.analyze(nd.Request(path, key, reading={"group": "group"}, **choices))
    html, tables = analysis.report.html, analysis.tables

    assert "secret" not in html
    assert "1 pair of sheets flagged for copying" in text_of(html, "overview")
    assert "1 40 40 " in text_of(html, "copying")
    assert "pass mark of 20 points sets the same standard as 20 points" in text_of(html, "equating")
    assert f"error is {analysis.summary['link_error']:.2f}" in text_of(html, "equating")
    assert "Positions are not stated" in text_of(html, "equating")
    figures = tables["topics"]["reliability"], tables["topic_correlations"]["correlation"]
    assert all(f"{value:.2f}" in text_of(html, "topics") for column in figures for value in column)
    means = " ".join(f"{mean:z.2f}" for mean in tables["topic_groups"].filter(group="B")["mean"])
    assert f"B {means}" in text_of(html, "topics").replace("\N{MINUS SIGN}", "-")
    named = nd.report(analysis.review, scores=tables["scores"], copying=nd.copying(analysis.fit)).html
    assert f"secret{weakest} and secret200" in text_of(named, "copying")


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
