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
    return scanned(
        sheet,
        "Gradescope",
        {n: QuestionColumns(at, keys.get(n), scores.get(n), weights.get(n)) for n, at in answers.items()},
        ids=table.first_of("Student ID", "SID"),
        version=table.find("Version"),
        total=table.find("Total Score"),
        out_of=table.find("Max Points"),
        absent=(table.text(table.find("Status")).str.to_lowercase() == "missing").to_numpy(),
    )
