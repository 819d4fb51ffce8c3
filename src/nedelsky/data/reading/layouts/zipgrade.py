"""ZipGrade's full exports: `Stu1,PriKey1,Points1,Mark1` and so on, or `Stu1,Key1,EarnedPt1,PossPt1`."""

from nedelsky.data.reading.layouts.base import RawSheet, numbered
from nedelsky.data.reading.layouts.bubbles import QuestionColumns, scanned


def zipgrade(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    answers, worths = numbered(table, "Stu#"), numbered(table, "PossPt#")
    keys = numbered(table, "PriKey#") or numbered(table, "Key#")
    points = numbered(table, "Points#") or numbered(table, "EarnedPt#")
    if not answers or not keys:
        return None
    return scanned(
        sheet,
        "ZipGrade",
        {n: QuestionColumns(at, keys.get(n), points.get(n), worths.get(n)) for n, at in answers.items()},
        ids=table.first_of("StudentID", "ZipGradeID"),
        version=table.first_of("Key Version", "KeyVersion"),
        total=table.first_of("Earned Points", "EarnedPts"),
        out_of=table.first_of("Possible Points", "PossiblePts"),
        spare=numbered(table, "Mark#").values(),
    )
