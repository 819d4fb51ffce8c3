"""What each page's template needs, beyond the exam."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import polars as pl

import nedelsky as nd
from nedelsky.analysis.copying.screen import CAUTION
from nedelsky.app import key_table
from nedelsky.app.counts import counts
from nedelsky.app.downloads import downloads
from nedelsky.app.exam import Exam
from nedelsky.errors import AmbiguityError, InputError
from nedelsky.fitting.result import sheets_of

FIRST_PEOPLE, FIRST_ITEMS = 8, 60
CELL_SIGNS = {
    nd.Cell.OMITTED: "·",
    nd.Cell.NOT_REACHED: "\N{EN DASH}",
    nd.Cell.MULTIPLE: "*",
    nd.Cell.NOT_ADMINISTERED: "",
}


def _reading(exam: Exam) -> dict[str, Any]:
    if (data := exam.data) is None:
        return {"question": exam.stop if isinstance(exam.stop, AmbiguityError) else None}
    first = data.take(range(min(FIRST_PEOPLE, data.n_persons)))
    columns = [_column(first, at) for at in range(min(FIRST_ITEMS, data.n_items))]
    return {
        "lines": data.describe().splitlines(),
        "n_absent": int((~data.present).sum()),
        "heads": exam.keys[0][: len(columns)],
        "rows": list(zip(first.persons["id"], *columns, strict=True)),
    }


def _column(data: nd.Responses, at: int) -> list[str]:
    item, cells = data.items[at], data.cells[:, at].tolist()
    if item.scored:
        marks = [f"{score:g}" for score in data.scores_on(at)]
    else:
        marks = [item.options[max(cell, 0)] for cell in cells]
    return [CELL_SIGNS.get(cell, mark) for cell, mark in zip(cells, marks, strict=True)]


def _key(exam: Exam) -> dict[str, Any]:
    assert exam.analysis is not None
    assert exam.data is not None
    original, table, findings = exam.keys[0], exam.keys[-1], exam.analysis.review.findings
    context = {
        "table": table,
        "items": {item.name: item for item in exam.data.items},
        "suggestions": list(key_table.suggestions(table, findings)),
        "edits": {
            new.item: key_table.described(old, new)
            for old, new in zip(original, table, strict=True)
            if old != new
        },
        "topics": sorted({row.topic for row in table} - {""}),
    }
    try:
        return context | {"changes": _changes(exam.rescored), "no_changes": None}
    except InputError as error:
        return context | {"changes": None, "no_changes": exam.reword(str(error))}


def _changes(rescored: pl.DataFrame | None) -> dict[str, Any] | None:
    """Decisions that move come first, and then grades."""
    if rescored is None:
        return None
    gain = rescored["points_after"] - rescored["points_before"]
    nothing = pl.Series([""] * len(rescored))
    decision = rescored.get_column("decision", default=nothing)
    before, after = (rescored.get_column(f"grade_{when}", default=nothing) for when in ("before", "after"))
    regraded = before.ne_missing(after)
    people = rescored.with_columns(decision=decision, regraded=regraded, moved=decision != "")
    return {
        "gain": (gain > 0).sum(),
        "lose": (gain < 0).sum(),
        "now_pass": (decision == "now passes").sum(),
        "now_fail": (decision == "now fails").sum(),
        "regraded": regraded.sum(),
        "people": people.filter("changed").sort("moved", "regraded", descending=True, maintain_order=True),
    }


def _marks(exam: Exam) -> dict[str, Any]:
    assert exam.analysis is not None
    return {"counts": counts(exam.analysis, exam.scheme)}


def _anchor(exam: Exam) -> dict[str, Any]:
    """The notes that came after reading: those of the fit and of the equating."""
    assert exam.analysis is not None
    of_reading = set(map(exam.reword, chain(sheets_of(exam.analysis.fit).notes, [CAUTION])))
    return {"notes": [note for note in exam.analysis.notes if note not in of_reading]}


def _copying(exam: Exam) -> dict[str, Any]:
    assert exam.analysis is not None
    if "copying" not in exam.analysis.tables:
        return {"pairs": None}
    notes, caution = exam.analysis.notes, exam.reword(CAUTION)
    return {
        "pairs": exam.analysis.tables["copying"].filter("flagged"),
        "outcome": notes[notes.index(caution) - 1],
        "caution": caution,
    }


def _downloads(exam: Exam) -> dict[str, Any]:
    return {"offered": downloads(exam)}


# In the order of the menu. All but the first need an analysis.
PAGES: dict[str, tuple[str, Callable[[Exam], dict[str, Any]]]] = {
    "reading": ("What was read", _reading),
    "report": ("Report", lambda _: {}),
    "key": ("Key", _key),
    "marks": ("Pass mark and grades", _marks),
    "anchor": ("Earlier exam", _anchor),
    "copying": ("Copying", _copying),
    "downloads": ("Downloads", _downloads),
}
