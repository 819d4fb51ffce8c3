"""The items' table and cards, in a real browser."""

import numpy as np
import polars as pl
import pytest

import nedelsky as nd
from nedelsky.reporting.cards import Cards
from nedelsky.reporting.svg import Drawing

WORDING = "Which of these <b>organelles</b> makes most of a cell's adenosine triphosphate?"
TEXTS = (
    "Mitochondrion",
    "The endoplasmic reticulum, both rough and smooth",
    "Nucleus",
    "Lysosome",
    "Vacuole",
)
MISKEYED, NOISE, WORDED, ESSAY = 0, 1, 2, 19


@pytest.fixture(scope="module")
def review():
    """Simulated, with unfinished sheets, a wrong key, a guessed item, a worded one and an essay."""
    data = nd.simulate(250, 20, seed=3, blanks="time").responses
    cells, items, rng = data.cells.copy(), list(data.items), np.random.default_rng(1)
    strong = data.correct[:, 3:ESSAY].mean(1).argsort().argsort() / 250
    cells[:, MISKEYED] = np.where(rng.random(250) < 0.3 + 0.7 * strong, 2, rng.choice([0, 1, 3], 250))
    cells[:, NOISE] = rng.integers(4, size=250)
    cells[:, ESSAY] = np.where(cells[:, ESSAY] < 0, cells[:, ESSAY], rng.binomial(3, strong))
    items[MISKEYED] = nd.Item("q01", tuple("ABCD"), (0,))
    items[WORDED] = nd.Item(
        "Respiration_in_cells",
        tuple("ABCD"),
        items[WORDED].keys,
        topic="Cell biology",
        wording=WORDING,
        option_wording=tuple(zip("ABCDE", TEXTS, strict=True)),
    )
    items[ESSAY] = nd.Item("essay", tuple("0123"), (3,), points=3, scored=True, scores=(0, 1, 2, 3))
    return nd.review(nd.fit(nd.Responses(tuple(items), cells, data.persons), missing="ignore", se=False))


@pytest.fixture(scope="module")
def page(browser, review):
    page = browser.new_page(offline=True)
    page.set_content(nd.report(review).html)
    yield page
    page.close()


def cells_of(row):
    return [text.strip() for text in row.locator("td").all_text_contents()]


def test_a_miskeys_chart_leads_with_the_likely_key(page):
    card = page.locator(f"#item-{MISKEYED}")
    assert card.locator("text.name").all_text_contents()[0] == "C: likely key"
    assert card.locator("text.tag").all_text_contents() == ["C: likely key"]
    assert "A: key" in card.locator("text.name").all_text_contents()
    assert cells_of(card.locator("tr:has(.rival)"))[0] == "C likely key"
    assert "Ruled out" not in card.text_content()


def test_sat12s_item_32_argues_for_option_3(real):
    fit = nd.fit(real("sat12"), "2pl", "wrong", se=False)
    lines = {line.label: line.y for line in Cards(nd.review(fit)).card(31).chart.series}
    assert (np.diff(lines["3: likely key"]) > 0).all()
    assert lines["3: likely key"][-1] > 2 * lines["5: key"][-1]
    legend = nd.plot.item(fit, "i32").axes[0].get_legend()
    assert "3: likely key" in [text.get_text() for text in legend.get_texts()]


def test_a_card_has_the_question_its_topic_and_the_option_that_nobody_chose(page):
    card = page.locator(f"#item-{WORDED}")
    assert card.locator(".wording").text_content() == WORDING
    assert "Cell biology" in card.locator("h3").text_content()
    assert cells_of(card.locator("tbody tr").nth(4))[:7] == ["E. Vacuole", *["0%"] * 6]
    assert "Cell biology" in cells_of(page.locator(f"tr:has(#row-{WORDED})"))


def test_right_is_the_same_share_everywhere(page, review):
    cards = list(Cards(review))
    assert any(card.n_not_reached > 20 for card in cards)
    for card, expected in zip(cards, review.items["p_correct"], strict=True):
        (row,) = (row for row in card.rows if row.kind in ("right", "mean"))
        assert row.share == pytest.approx(expected)
        assert row.by_band.mean() == pytest.approx(expected, abs=0.005)
    shown = f"{review.items['p_correct'][ESSAY]:.0%}"
    assert cells_of(page.locator(f"tr:has(#row-{ESSAY})"))[1:3] == ["3 marks", shown]
    assert cells_of(page.locator(f"#item-{ESSAY} tr.mean"))[:2] == ["Marks earned", shown]
    assert "Difficulty" not in page.locator("#items").text_content()


def test_low_discrimination_is_marked_though_too_few_answered_for_a_flag(page, review):
    low = review.items.with_row_index().filter(pl.col("item_rest") < 0.145, pl.col("index") != MISKEYED)
    assert NOISE in low.filter(~pl.col("flags").str.contains("discrimination"))["index"]
    assert page.locator("#items tr:has(.weak) a").all_text_contents() == low["item"].to_list()


def test_the_models_curves_stop_where_the_data_do(review):
    curve, dots = Cards(review).card(5).curves.series[:2]
    assert (curve.x[0], curve.x[-1]) == pytest.approx((dots.x.min(), dots.x.max()))


def test_the_lines_names_keep_apart(review):
    for card in Cards(review):
        assert np.diff([tag.y for tag in Drawing(card.chart).tags()]).min() > 14.8


@pytest.mark.parametrize("link", [".findings a", f"#row-{MISKEYED}"])
def test_the_way_back_keeps_the_keyboards_place(page, link):
    origin = page.locator(link).first
    origin.press("Enter")
    page.wait_for_selector(f"#item-{MISKEYED}:focus")
    page.keyboard.press("Tab")
    assert page.locator(":focus").text_content() == "↑ Back"
    page.keyboard.press("Enter")
    assert origin.evaluate("link => link === document.activeElement")
    assert 0 < origin.bounding_box()["y"] < page.viewport_size["height"]


FAULTS = """() => {
  const faults = [];
  for (const box of document.querySelectorAll(":is(#items, #cards) :is(.scroll, th)"))
    if (box.scrollWidth > box.clientWidth + 1) faults.push("too wide: " + box.textContent.slice(0, 40));
  for (const text of document.querySelectorAll("#cards text")) {
    const [inner, outer] = [text, text.ownerSVGElement].map((each) => each.getBoundingClientRect());
    if (inner.left < outer.left - 1 || inner.right > outer.right + 1) faults.push("cut: " + text.textContent);
  }
  for (const cell of document.querySelectorAll(":is(#items, #cards) td:not([style])")) {
    const nodes = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range();
    while (nodes.nextNode()) for (const word of nodes.currentNode.data.matchAll(/\\w{4,}/g)) {
      range.setStart(nodes.currentNode, word.index);
      range.setEnd(nodes.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) faults.push("broken: " + word[0]);
    }
  }
  return faults;
}"""


@pytest.mark.parametrize("width", [390, 800, 1280])
def test_nothing_is_cut_off_and_no_word_is_broken(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate(FAULTS) == []
    flag = page.locator("#items .miskey").bounding_box()
    assert flag["x"] + flag["width"] < width
