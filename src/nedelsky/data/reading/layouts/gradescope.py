"""Gradescope's export of bubble sheets."""

from nedelsky.data.reading.layouts.base import RawSheet, numbered
from nedelsky.data.reading.layouts.bubbles import QuestionColumns, scanned


def gradescope(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    answers, keys, scores, weights = (
        numbered(table, f"Question # {name}")
        for name in ("Student Response(s)", "Correct Response", "Score", "Weight")
    )
    if not answers:
        return None
    absent = (table.text(table.find("Status")).str.to_lowercase() == "missing").to_numpy()
    return scanned(
        sheet,
        "Gradescope",
        {
            number: QuestionColumns(column, keys.get(number), scores.get(number))
            for number, column in answers.items()
        },
        ids=table.first_of("Student ID", "SID"),
        version=table.find("Version"),
        absent=absent,
        spare=list(weights.values()),
    )
