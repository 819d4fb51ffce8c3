"""A simulated exam: to try the application on, and to load the kernels before the first real one."""

from pathlib import Path

import polars as pl

import nedelsky as nd
from nedelsky.app.exam import Exam
from nedelsky.app.uploads import written

MISKEYED = 6


def demo_exam(folder: Path) -> Exam:
    """A class of 300, with a slip in the key."""
    exam = nd.simulate(300, 30, seed=1)
    item = exam.responses.items[MISKEYED]
    slip = exam.key["key"].clone().scatter(MISKEYED, item.options[item.distractors[0]])
    files = _exam(folder, exam.sheet, exam.key.with_columns(slip)).files
    return Exam(files, marks={"pass_mark": "50%"}, extras={"exam_name": "Simulated exam"}, is_demo=True)


def warm_up(folder: Path) -> None:
    """Sheets with blanks use other kernels than those without."""
    (folder := folder / "warm-up").mkdir()
    for blanks in (None, "time"):
        exam = nd.simulate(60, 8, seed=1, blanks=blanks)
        _exam(folder, exam.sheet, exam.key).analysed()


def _exam(folder: Path, sheet: pl.DataFrame, key: pl.DataFrame) -> Exam:
    tables = {"responses": sheet, "key": key}
    files = {role: written(folder, f"{role}.csv", table.write_csv()) for role, table in tables.items()}
    return Exam(files, reading={"blank": "unanswered"})
