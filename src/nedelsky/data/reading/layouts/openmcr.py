"""OpenMCR's results.csv. It has a column for every row of bubbles on the form, whether used or not."""

from dataclasses import replace

from nedelsky.data.reading.layouts.base import RawSheet, numbered
from nedelsky.data.reading.layouts.exports import ExportedItems, exported
from nedelsky.errors import InputError
from nedelsky.text import fold


def openmcr(sheet: RawSheet) -> RawSheet | None:
    table = sheet.table
    questions, form = numbered(table, "Q#"), table.find("Test Form Code")
    if not questions or form is None or table.find("Source File") is None:
        return None
    if not sheet.key.given or table.find("Total Points") is not None:
        raise InputError(f"{table.source} is from OpenMCR. Read its results.csv, with keys.csv as the `key`.")
    keyed = set(map(fold, sheet.key.names))
    columns = {
        # Several marks are written [A|C].
        table.header[at]: table.encoded(at).mapped(lambda text: text.strip().strip("[]"))
        for at in questions.values()
        if fold(table.header[at]) in keyed or (table.text(at) != "").any()
    }
    is_bare_list = not sheet.key.named and len(sheet.key.entries) == len(columns)
    return exported(
        replace(
            sheet, key=sheet.key.calling(columns) if is_bare_list else sheet.key, version=table.header[form]
        ),
        "OpenMCR",
        ExportedItems([], columns, []),
        used=questions.values(),
        ids=table.find("Student ID"),
        aliases={},
    )
