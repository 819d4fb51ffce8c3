"""Random exams, written as each product exports them, get the points that follow from their answers."""

import csv
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import nedelsky as nd
from nedelsky.classical.points import MarkScheme

LETTERS = "ABCD"
WORDS = dict(zip(LETTERS, ("NA", "2/4", 'Say "no", twice', "Aa"), strict=True))
START = "3 March 2025  9:05 AM"


class Question(NamedTuple):
    """A choice, a select-all question with partial credit, or an essay."""

    kind: str
    key: str
    worth: float

    def points(self, answer):
        if self.kind == "essay":
            return self.worth * len(answer) / len(LETTERS)
        if self.kind == "select":
            return self.worth * len(answer) / len(self.key) * (set(answer) <= set(self.key))
        return self.worth * (answer == self.key)

    def words(self, answer):
        return "; ".join(WORDS[letter] for letter in answer)


class Cell(NamedTuple):
    number: int
    question: Question
    marks: str
    words: str
    points: float


@st.composite
def exams(draw, kinds, n_persons):
    """For each person, their cells. The first has every answer right."""
    keys = {"choice": st.sampled_from(LETTERS), "select": st.just("AC"), "essay": st.just(LETTERS)}
    questions = [
        Question(kind, draw(keys[kind]), draw(st.sampled_from([0.5, 1, 1, 2, 5])))
        for kind in draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=6))
    ]
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))

    def answer(question):
        if question.kind == "choice":
            return str(rng.choice(["", *LETTERS, question.key, question.key]))
        return "".join(
            letter for letter in LETTERS if rng.random() < (0.7 if letter in question.key else 0.2)
        )

    sheets = [[question.key for question in questions]]
    sheets += [list(map(answer, questions)) for _ in range(draw(n_persons))]
    return [
        [
            Cell(number, question, marks, question.words(marks), question.points(marks))
            for number, (question, marks) in enumerate(zip(questions, sheet, strict=True), start=1)
        ]
        for sheet in sheets
    ]


def total(cells):
    return sum(cell.points for cell in cells)


def most(cells):
    return sum(cell.question.worth for cell in cells)


def row(before, cells, columns, after=()):
    """Pairs of a heading and a value."""
    return [*before.items(), *(pair for cell in cells for pair in columns(cell).items()), *after]


def zipgrade(who, cells):
    before = {"StudentID": who, "Earned Points": total(cells), "Possible Points": most(cells)}
    yield row(
        before,
        cells,
        lambda c: {
            f"Stu{c.number}": c.marks,
            f"PriKey{c.number}": c.question.key,
            f"Points{c.number}": c.points,
        },
    )


def zipgrade_with_possible_points(who, cells):
    def columns(c):
        parts = {"Stu": c.marks, "Key": c.question.key, "EarnedPt": c.points, "PossPt": c.question.worth}
        return {f"{name}{c.number}": value for name, value in parts.items()}

    yield row({"ZipGradeID": who, "EarnedPts": total(cells), "KeyVersion": "A"}, cells, columns)


def gradescope(who, cells):
    def columns(c):
        parts = {
            "Score": c.points,
            "Student Response(s)": ";".join(c.marks),
            "Correct Response": c.question.key,
        }
        return {f"Question {c.number} {name}": value for name, value in parts.items()}

    yield row({"Student ID": who, "Total Score": total(cells), "Status": "Graded"}, cells, columns)


def nops(who, cells):
    def columns(c):
        answer, solution = ("".join(str(int(box in m)) for box in LETTERS) for m in (c.marks, c.question.key))
        parts = {"answer": f"{answer}0", "solution": solution, "check": c.points / c.question.worth}
        return {f"{name}.{c.number}": value for name, value in (parts | {"points": c.points}).items()}

    yield row({"registration": who, "points": total(cells)}, cells, columns)


def moodle(who, cells, columns):
    """In French, and out of 20 whatever the questions add up to."""
    before = {"Nom": "N", "Prénom": "P", "Numéro d'identification": who, "État": "Terminée"}
    before |= {"Commencé le": START, "Terminé": START, "Temps utilisé": "1 min"}
    return row(
        before | {"Note/20,00": f"{20 * total(cells) / most(cells):.2f}".replace(".", ",")}, cells, columns
    )


def moodle_grades(who, cells):
    def columns(c):
        worth, points = (
            f"{20 * n / most(cells):.2f}".replace(".", ",") for n in (c.question.worth, c.points)
        )
        return {f"Q. {c.number} /{worth}": points if c.marks else "-"}

    yield moodle(who, cells, columns)


def moodle_responses(who, cells):
    def columns(c):
        right = c.question.words(c.question.key)
        return {f"Réponse {c.number}": c.words or "-", f"Réponse correcte {c.number}": right}

    yield moodle(who, cells, columns)


def canvas(who, cells):
    counts = [("n correct", n := sum(cell.points > 0 for cell in cells)), ("n incorrect", len(cells) - n)]
    yield row(
        {"name": "N", "id": who, "submitted": "2025-03-03 09:05:00 UTC"},
        cells,
        lambda c: {f"{900 + c.number}: Which?": c.words, c.question.worth: c.points},
        [*counts, ("score", total(cells))],
    )


def blackboard_columns(cell):
    scores = ("", cell.points) if cell.question.kind == "essay" else (cell.points, "")
    values = (f"Stem {cell.number}", cell.words or "<Unanswered>", cell.question.worth, *scores)
    return zip(("Question", "Answer", "Possible Points", "Auto Score", "Manual Score"), values, strict=True)


def shuffled(who, cells):
    return enumerate([cells[at] for at in np.random.default_rng(who).permutation(len(cells))], start=1)


def blackboard(who, cells):
    pairs = ((f"{name} {n}", value) for n, c in shuffled(who, cells) for name, value in blackboard_columns(c))
    yield [("Username", who), *pairs]


def blackboard_by_question(who, cells):
    for number, cell in shuffled(who, cells):
        yield [("Username", who), ("Question ID", f"Question ID {number}"), *blackboard_columns(cell)]


def brightspace(who, cells):
    names = (
        "Org Defined ID",
        "Attempt #",
        "Q #",
        "Q Type",
        "Q Text",
        "Answer",
        "Answer Match",
        "Score",
        "Out Of",
    )
    for number, (stem, question, marks, words, points) in shuffled(who, cells):
        kind = {"choice": "MC", "select": "M-S", "essay": "WR"}[question.kind]
        options = [(word, "Checked" if letter in marks else "UnChecked") for letter, word in WORDS.items()]
        for option in [(words, "")] if kind == "WR" else options:
            values = (who, 1, number, kind, f"Stem {stem}", *option, points, question.worth)
            yield list(zip(names, values, strict=True))


def google_forms(who, cells):
    def columns(c):
        stem = f"Stem {c.number}"
        return {
            stem: c.words,
            f"{stem} [Score]": f"{c.points:.3f} / {c.question.worth}",
            f"{stem} [Feedback]": "",
        }

    before = {"Timestamp": "2025/03/03 9:05:00 AM GMT", "Total score": f"{total(cells):.2f} / {most(cells)}"}
    yield row(before | {"Name": "N", "Name [Score]": "-- / 0", "Name [Feedback]": ""}, cells, columns)


def microsoft_forms(who, cells):
    def columns(c):
        stem = f"Stem {c.number}"
        return {stem: c.words, f"Points - {stem}": c.points, f"Feedback - {stem}": ""}

    before = {"ID": who, "Start time": START, "Completion time": START, "Email": "anonymous", "Name": ""}
    yield row(before | {"Total points": total(cells)}, cells, columns)


def check(write, exam, path):
    rows = [pairs for who, cells in enumerate(exam, start=1) for pairs in write(who, cells)]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[name for name, _ in rows[0]], *([v for _, v in each] for each in rows)])
    data = nd.read(path)
    marks, is_moodle = MarkScheme().apply(data), write in (moodle_grades, moodle_responses)
    scale = 20 / most(exam[0]) if is_moodle else 1
    # Moodle's Grades report rounds each part of a question's points.
    slack = 0.005 * len(exam[0]) if write is moodle_grades else 1e-6
    assert data.persons["id"].to_list() == [str(who + 1) for who in range(len(exam))]
    assert marks["points"].to_list() == pytest.approx([scale * total(cells) for cells in exam], abs=slack)
    assert marks["max_points"].to_list() == pytest.approx([scale * most(exam[0])] * len(exam), abs=slack)
    if write is not moodle_grades and len(exam) > 20:
        n_choices = sum(cell.question.kind == "choice" for cell in exam[0])
        assert sum(not item.scored for item in data.items) == n_choices


QUICK = settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.mark.parametrize(
    "write",
    [
        *(zipgrade, zipgrade_with_possible_points, gradescope, nops, moodle_grades, canvas),
        *(blackboard, blackboard_by_question, brightspace, google_forms, microsoft_forms),
    ],
)
@QUICK
@given(exam=exams(["choice", "choice", "select", "essay"], st.integers(0, 30)))
def test_an_export_with_points_for_each_question(write, exam, tmp_path):
    check(write, exam, tmp_path / "export.csv")


@QUICK
@given(exam=exams(["choice", "choice", "select"], st.integers(40, 60)))
def test_an_export_with_only_totals(exam, tmp_path):
    check(moodle_responses, exam, tmp_path / "export.csv")
