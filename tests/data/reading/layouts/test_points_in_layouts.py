"""For any exam, the points are those counted straight from the answers."""

from typing import NamedTuple

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

import nedelsky as nd

LABELS = np.array([*"ABCD"])


class Exam(NamedTuple):
    """`cells` holds text, and `points` is what each person earned."""

    key: pl.DataFrame
    cells: np.ndarray
    points: np.ndarray
    rng: np.random.Generator


@st.composite
def exams(draw):
    """Choices and marked items of any weight, with blanks. Everyone answers the first item."""
    n_persons, n_items = draw(st.integers(3, 30)), draw(st.integers(2, 12))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    is_scored = rng.random(n_items) < draw(st.sampled_from([0, 0.3]))
    keys, most, worth = rng.choice(LABELS, n_items), *rng.integers(1, 6, (2, n_items))
    choices = rng.choice(LABELS, (n_persons, n_items))
    marks = rng.integers(2 * most + 1, size=choices.shape) / 2
    is_blank = (rng.random(choices.shape) < draw(st.sampled_from([0, 0.1, 0.5]))) & (np.arange(n_items) > 0)
    key = {
        "item": [f"i{n}" for n in range(n_items)],
        "key": np.where(is_scored, "scored", keys),
        "n_options": np.where(is_scored, "", "4"),
        "max_score": np.where(is_scored, most.astype(str), ""),
        "points": worth,
    }
    cells = np.where(is_blank, "", np.where(is_scored, marks.astype(str), choices))
    credit = np.where(is_scored, marks / most, choices == keys) * ~is_blank
    return Exam(pl.DataFrame(key), cells, credit @ worth, rng)


def assert_marked_as(data, exam):
    marked, persons = nd.MarkScheme().apply(data), data.persons["id"].cast(int).to_numpy()
    assert sorted(persons) == list(range(len(exam.points)))
    assert np.allclose(marked["points"], exam.points[persons])
    assert (marked["max_points"] == exam.key["points"].sum()).all()


@given(exams(), st.booleans())
def test_a_long_file_in_any_order(exam, blanks_have_rows):
    persons, items = np.nonzero((exam.cells != "") | blanks_have_rows)
    rows = {"id": persons, "item": exam.key["item"].gather(items), "resp": exam.cells[persons, items]}
    frame = pl.DataFrame(rows)[exam.rng.permutation(len(persons))]
    assert_marked_as(nd.Responses.from_frame(frame, exam.key, blank="unanswered"), exam)


@given(exams(), st.integers(1, 4))
def test_versions_with_shuffled_items_and_options(exam, n_versions):
    took = exam.rng.integers(n_versions, size=len(exam.cells))
    printed, placements = exam.cells.copy(), []
    for version in range(n_versions):
        for question, item in enumerate(exam.rng.permutation(len(exam.key)).tolist()):
            order = [] if exam.key["key"][item] == "scored" else exam.rng.permutation(LABELS).tolist()
            relabelled = dict(zip(order, LABELS, strict=False))
            cells = exam.cells[took == version, item]
            printed[took == version, question] = [relabelled.get(cell, cell) for cell in cells]
            placements.append((version, f"Q{question}", f"i{item}", "".join(order)))
    sheet = pl.DataFrame(printed, [f"Q{n}" for n in range(len(exam.key))], orient="row")
    version_map = pl.DataFrame(placements, ["version", "question", "item", "options"], orient="row")
    sheet = sheet.with_columns(version=took).with_row_index("id")
    assert_marked_as(nd.Responses.from_frame(sheet, exam.key, version_map=version_map), exam)
