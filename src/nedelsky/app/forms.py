"""From a form's fields to the library's arguments. Only those named here are read, and none as a path."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from werkzeug.datastructures import MultiDict

from nedelsky.classical.boundaries import Mark
from nedelsky.errors import InputError

LISTS = ("omitted", "not_reached", "multiple", "not_administered", "ignore")
TEXTS = ("id", "group", "booklet", "sheet", "encoding", "answers", "id_width")
# Each value, and what the page calls it.
MENUS = {
    "blank": {"unanswered": "Unanswered", "not-administered": "The question was not given"},
    "attempts": {"first": "The first", "last": "The last", "all": "All"},
    "codes": {"naep": "NAEP", "timss": "TIMSS", "pisa-2009": "PISA 2009"},
}
GRADEBOOKS = {"moodle": "Moodle", "canvas": "Canvas"}
FEEDBACK = {
    "feedback": "Results only",
    "feedback_questions": "With what each question earned",
    "feedback_key": "With each answer and the key",
}


def as_text(value: object) -> str:
    """An option or a mark, as its field shows it."""
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "" if value is None else repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def reading_options(earlier: Mapping[str, Any], form: Mapping[str, str]) -> dict[str, Any]:
    """A field that was not touched keeps its value, which may be a code with a comma in it."""
    options = dict(earlier)
    for name in (*LISTS, *TEXTS, *MENUS):
        if name not in form or form[name] == as_text(earlier.get(name)):
            continue
        if not (text := form[name].strip()):
            options.pop(name, None)
        elif name in LISTS:
            options[name] = [part.strip() for part in text.split(",") if part.strip()]
        elif name != "id_width":
            options[name] = text
        elif text.isdecimal() and len(text) < 6:
            options[name] = int(text)
        else:
            raise InputError(f"`id_width` is {text}, but must be a whole number.")
    return options


def marks(form: MultiDict[str, str]) -> dict[str, str]:
    """The fields of `MarkScheme` that are filled in."""
    grades = []
    for name, mark in zip_longest(form.getlist("grade"), form.getlist("boundary"), fillvalue=""):
        if set(name + mark) & set(";=") or "," in name:
            raise InputError(f"Grade {name} has a comma, a semicolon or an equals sign. Write it without.")
        if name.strip() or mark.strip():
            grades.append(f"{name.strip()}={mark.strip()}")
    given = {name: form.get(name, "").strip() for name in ("pass_mark", "negative_marking")}
    return {name: text for name, text in (given | {"grades": ",".join(grades)}).items() if text}


def grade_rows(boundaries: tuple[tuple[str, Mark], ...]) -> list[tuple[str, str]]:
    """The grades, with empty rows for more."""
    rows = [(name, as_text(mark)) for name, mark in boundaries]
    return rows + [("", "")] * max(5 - len(rows), 1)


def releasing(form: Mapping[str, str]) -> dict[str, Any]:
    """The fields of `Request` that say what to release."""
    texts = {name: form.get(name, "").strip() or None for name in ("class_list_id", "gradebook")}
    if name := form.get("exam_name", "").strip():
        texts["exam_name"] = name
    levels = {level: form.get("feedback") == level for level in FEEDBACK}
    return {**texts, **levels, "report_persons": "report_persons" in form}
