"""A page of feedback for each candidate."""

import io
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from nedelsky import output, progress
from nedelsky.analysis.release.candidates import SMALLEST_CLASS, Candidate, Candidates, Question
from nedelsky.analysis.release.matching import ClassMatch, all_sheets, listing
from nedelsky.data import Responses
from nedelsky.fitting.result import Fit
from nedelsky.forks import fork_safe
from nedelsky.text import shortened
from nedelsky.threads import serial_blas

TOGETHER, SINGLY = "feedback.html", "feedback.zip"
# In millimetres, as in sheet.css: the space that A4 and Letter both have, and what each part takes of it.
WIDTH, HEIGHT = 186, 250
HEAD, SECTION, TOPIC, SLIP, QUESTION, CHARACTER = 68, 22, 6.5, 5.5, 4.4, 1.75
LONGEST_LABEL = 30


@dataclass(frozen=True, eq=False, repr=False)
class Feedback:
    """What `nedelsky.feedback` made.

    Attributes:
        exam_name: The heading of each sheet.
        notes: What was withheld. They name nobody.
    """

    exam_name: str
    notes: tuple[str, ...]
    _sheets: dict[str, Markup] = field(kw_only=True)

    @property
    def html(self) -> str:
        """All the sheets, which print a page each."""
        return self._document(self._sheets.values())

    @property
    def pages(self) -> dict[str, str]:
        """Each candidate's own document, by the name of its file, in input order."""
        return {name: self._document([sheet]) for name, sheet in self._sheets.items()}

    @property
    def zip(self) -> bytes:
        """The `pages`, as a zip archive."""
        with ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, sheet in self._sheets.items():
                # A bare ZipInfo has no date, so that a rerun gives the same bytes.
                archive.writestr(ZipInfo(name), self._document([sheet]), ZIP_DEFLATED)
        return packed.getvalue()

    @fork_safe
    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `feedback.html` and `feedback.zip`: both, or neither.

        Args:
            folder: Where to write. It is made if need be.
        """
        output.write_folder(Path(folder), {TOGETHER: self.html, SINGLY: self.zip})

    def _document(self, sheets: Iterable[Markup]) -> str:
        return _environment().get_template("document.html").render(exam_name=self.exam_name, sheets=sheets)


@fork_safe
@serial_blas()
def feedback(
    fit: Fit,
    match: ClassMatch | None = None,
    data: Responses | None = None,
    *,
    questions: bool = False,
    key: bool = False,
    exam_name: str = "Exam",
) -> Feedback:
    """Make a one-page sheet for each person who answered anything.

    Args:
        fit: The fitted exam, with its mark scheme.
        match: From `match_class`, to put names on the sheets.
        data: New sheets, which are then the class. The default is those that were fitted.
        questions: List what each question earned.
        key: List the questions with the candidate's answers and the key. Otherwise no option is named.
        exam_name: The heading.

    Returns:
        The sheets, together and singly.
    """
    sheets = all_sheets(fit, data)
    ids = sheets.persons["id"]
    if match is not None:
        listing(match, ids)
    names = [None] * len(ids) if match is None else match.persons["name"].to_list()
    files, template = _file_names(ids.to_list()), _environment().get_template("sheet.html")
    rendered = {}
    for each in Candidates(fit, sheets, questions or key, key):
        progress.report("Feedback", each.row / len(ids))
        text = template.render(
            each._asdict(), name=names[each.row], exam_name=exam_name, layout=_layout(each)
        )
        rendered[files[each.row]] = Markup(text)
    notes = []
    if sheets.present.sum() < SMALLEST_CLASS:
        notes.append(
            f"Fewer than {SMALLEST_CLASS} people sat the exam, so feedback says nothing of the class."
        )
    if ((ids.is_duplicated() | (ids == "")).to_numpy() & sheets.present).any():
        notes.append("Some feedback sheets have an empty or repeated id. Find whose they are before release.")
    return Feedback(exam_name, tuple(notes), _sheets=rendered)


def _file_names(ids: Sequence[str]) -> list[str]:
    """Names that any system takes, and that differ even where case is ignored. No stem has a dot."""
    stems = [re.sub(r"[^A-Za-z0-9@_-]", "_", each)[:80] for each in ids]
    counts = Counter(stem.lower() for stem in stems)
    return [
        f"feedback-{stem}.html" if stem and counts[stem.lower()] == 1 else f"feedback-{stem}.sheet{row}.html"
        for row, stem in enumerate(stems, start=1)
    ]


class Layout(NamedTuple):
    """How far a sheet is shrunk to fit its page, and the columns and rows of its questions."""

    zoom: float
    columns: int
    rows: int
    has_points: bool


def _layout(candidate: Candidate) -> Layout:
    questions, topics, slips = candidate.questions, candidate.topics, candidate.slips
    has_points = any(each.max_points != 1 or each.points not in (0, 1) for each in questions)
    width = max((_width(each, has_points) for each in questions), default=WIDTH)
    above = (
        HEAD + SECTION * sum(map(bool, (topics, slips, questions))) + TOPIC * len(topics) + SLIP * len(slips)
    )
    zoom = 1.0
    while True:
        columns = max(1, min(int(WIDTH / zoom / width), math.ceil(len(questions) / 5)))
        rows = math.ceil(len(questions) / columns)
        if zoom * (above + QUESTION * rows) <= HEIGHT:
            return Layout(round(zoom, 3), columns, rows, has_points)
        zoom *= 0.97


def _width(question: Question, has_points: bool) -> float:
    labels = sum(min(len(each), LONGEST_LABEL) for each in (question.name, question.answer, question.key))
    points = len(_number(question.points) + _number(question.max_points)) + 2
    return 19 + CHARACTER * (labels + 3 * bool(question.key) + points * has_points)


def _number(value: float) -> str:
    return f"{value:z.2f}".rstrip("0").rstrip(".").replace("-", "\N{MINUS SIGN}")


def _percent(share: float) -> str:
    """Rounded down, so that nobody who missed a boundary is shown to have reached it."""
    return _number(math.floor(round(1000 * share, 6)) / 10) + "%"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "templates/feedback"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        number=_number, percent=_percent, label=lambda text: shortened(text, LONGEST_LABEL)
    )
    return environment
