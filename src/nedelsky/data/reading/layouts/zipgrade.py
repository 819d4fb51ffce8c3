"""ZipGrade's full export: `Stu1,PriKey1,Points1,Mark1` and so on."""

import numpy as np

from nedelsky.data.reading.layouts.base import RawSheet, numbered
from nedelsky.data.reading.layouts.bubbles import QuestionColumns, scanned


def zipgrade(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    answers, keys, points, marks = (numbered(table, name) for name in ("Stu#", "PriKey#", "Points#", "Mark#"))
    if not answers or not keys:
        return None
    return scanned(
        sheet,
        "ZipGrade",
        {
            number: QuestionColumns(column, keys.get(number), points.get(number))
            for number, column in answers.items()
        },
        ids=table.find("StudentID"),
        version=table.find("Key Version"),
        absent=np.zeros(len(table), bool),
        spare=list(marks.values()),
    )
