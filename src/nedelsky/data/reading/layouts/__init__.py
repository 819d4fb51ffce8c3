"""Each layout rearranges a table that it recognises. The result is a plain sheet: a column for each item."""

from collections.abc import Callable
from dataclasses import replace

from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.blackboard import blackboard
from nedelsky.data.reading.layouts.brightspace import brightspace
from nedelsky.data.reading.layouts.canvas import canvas
from nedelsky.data.reading.layouts.enem import enem
from nedelsky.data.reading.layouts.extra_rows import repeats_header
from nedelsky.data.reading.layouts.gradescope import gradescope
from nedelsky.data.reading.layouts.long import long
from nedelsky.data.reading.layouts.moodle import moodle
from nedelsky.data.reading.layouts.nops import nops
from nedelsky.data.reading.layouts.online_forms import google_forms, microsoft_forms
from nedelsky.data.reading.layouts.openmcr import openmcr
from nedelsky.data.reading.layouts.plain import key_rows, named, unheaded
from nedelsky.data.reading.layouts.spss import spss
from nedelsky.data.reading.layouts.strings import strings
from nedelsky.data.reading.layouts.subjects import with_subjects
from nedelsky.data.reading.layouts.timss import timss
from nedelsky.data.reading.layouts.version_map import read_version_map
from nedelsky.data.reading.layouts.versions import merge_versions
from nedelsky.data.reading.layouts.zipgrade import zipgrade
from nedelsky.data.reading.sources import require_rows
from nedelsky.text import listed

__all__ = ["LANDMARKS", "RawSheet", "plain_sheet"]

Layout = Callable[[RawSheet], RawSheet | None]

EXPORTS: tuple[Layout, ...] = (
    zipgrade,
    gradescope,
    nops,
    openmcr,
    blackboard,
    brightspace,
    google_forms,
    microsoft_forms,
    moodle,
    canvas,
)
OTHERS: tuple[Layout, ...] = (enem, spss, timss, long, unheaded, strings)
LANDMARKS = (
    *("Stu1", "Question 1 Student Response(s)", "Response 1", "n correct", "Test Form Code"),
    *("answer.1", "Auto Score 1", "Auto Score", "Answer Match", "Quiz feedback"),
    *("NU_INSCRICAO", "NU_SEQUENCIAL", "person_id", "item_id", "resp", "raw_resp", "resp_raw"),
)
"""Column names that tell a layout's header from a title."""


def plain_sheet(sheet: RawSheet) -> RawSheet:
    """The sheet with a column for each item, and a key that names those columns."""
    if (source := sheet.options.get("version_map")) is not None:
        sheet = sheet.coded(versions=read_version_map(source))
    if sheet.table.header_row is None and sheet.table.find(sheet.options.get("id") or "id") is not None:
        sheet = replace(sheet, table=sheet.table.without_empty_rows())
    sheet = key_rows(_rearranged(_with_one_header(sheet), EXPORTS) or _rearranged(sheet, OTHERS) or sheet)
    require_rows(sheet.table)
    return with_subjects(named(merge_versions(sheet)))


def _rearranged(sheet: RawSheet, layouts: tuple[Layout, ...]) -> RawSheet | None:
    """By the first of the layouts that recognises it."""
    return next(filter(None, (layout(sheet) for layout in layouts)), None)


def _with_one_header(sheet: RawSheet) -> RawSheet:
    """Several classes' exports may have been pasted together, each with its header."""
    table = sheet.table
    if not (is_header := repeats_header(table, [at for at, name in enumerate(table.header) if name])).any():
        return sheet
    note = f"{table.source}: left out, as the header again: row {listed(table.lines[is_header].tolist())}."
    return replace(sheet, table=table.filter(~is_header)).noting(note)
