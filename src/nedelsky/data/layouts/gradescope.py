"""Gradescope's export of bubble sheets."""

import numpy as np

from nedelsky.data.layouts.base import Sheet, numbered
from nedelsky.data.layouts.bubbles import Bubbles, scanned


def gradescope(sheet: Sheet) -> Sheet | None:
    table = sheet.table
    answers, keys, scores, weights = (
        numbered(table, f"Question # {name}")
        for name in ("Student Response(s)", "Correct Response", "Score", "Weight")
    )
    if not answers:
        return None
    absent = np.zeros(len(table), bool)
    if (status := table.find("Status")) is not None:
        absent = (table.text(status).str.to_lowercase() == "missing").to_numpy()
    return scanned(
        sheet,
        "Gradescope",
        {number: Bubbles(column, keys.get(number), scores.get(number)) for number, column in answers.items()},
        ids=table.first_of("Student ID", "SID"),
        version=table.find("Version"),
        absent=absent,
        spare=list(weights.values()),
    )
