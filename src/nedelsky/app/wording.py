"""The library's messages name Python arguments, in backticks. This rewrites them as the pages' own words."""

import re
from collections.abc import Iterable
from dataclasses import fields

from nedelsky.app.uploads import Upload
from nedelsky.classical.points import MarkScheme
from nedelsky.data.reading.options import ReadingOptions
from nedelsky.fitting.settings import Settings
from nedelsky.pipeline.request import Request

# What the pages call each argument that they have a field for.
LABELS = {
    "key": "Key",
    "omitted": "Codes for a skipped question",
    "not_reached": "Codes for a question not reached",
    "multiple": "Codes for several marks at once",
    "not_administered": "Codes for a question not given",
    "blank": "An empty cell means",
    "id": "Column of ids",
    "group": "Column of groups",
    "booklet": "Column of versions",
    "ignore": "Columns to leave out",
    "sheet": "Sheet of the workbook",
    "encoding": "Text encoding",
    "answers": "Column of answer strings",
    "id_width": "Characters before the first answer",
    "attempts": "Attempts that count",
    "codes": "A survey's codes",
    "version_map": "Version map",
    "design": "Booklet design",
    "room": "Column of rooms",
    "pass_mark": "Pass mark",
    "grades": "Grades",
    "negative_marking": "Negative marking",
    "equated": "Use the earlier exam's marks",
    "anchor": "Earlier model or bank",
    "class_list": "Class list",
    "class_list_id": "The list's column of ids",
    "exam_name": "Name of the exam",
}
_ARGUMENTS = {
    *ReadingOptions.__annotations__,
    *(field.name for record in (Request, Settings, MarkScheme) for field in fields(record)),
}
_SETTING = re.compile(r"(\w+)(?:=(.+?))?(?:, (?=\w+=)|$)")


def in_plain_words(message: str, files: Iterable[Upload] = ()) -> str:
    """The message as someone at the pages needs it, with the names that they gave their files.

    >>> in_plain_words('Say `omitted=[8, 9]`, or give `pass_mark`.')
    'Say “Codes for a skipped question”: 8, 9, or give “Pass mark”.'
    """
    message = re.sub(r"`([^`]+)`", _rewritten, message)
    # The table of corrections is ours, and its row numbers mean nothing on the page.
    message = re.sub(r"^the corrections row \d+(, column \w+)?:", "Not changed:", message)
    for file in files:
        message = message.replace(str(file.path), file.name).replace(file.path.name, file.name)
    return message


def _rewritten(match: re.Match[str]) -> str:
    settings = _SETTING.findall(match[1]) if _SETTING.match(match[1]) else []
    if not settings or not all(name in _ARGUMENTS for name, _ in settings):
        return match[0]
    return " and ".join(_said(name, value) for name, value in settings)


def _said(name: str, value: str) -> str:
    label = f"“{LABELS.get(name, name.replace('_', ' '))}”"
    if value in ("", "True"):
        return label
    return f"{label}: " + ("off" if value == "False" else re.sub(r'["\[\]{}]', "", value))
