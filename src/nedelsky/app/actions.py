"""What each form does. An action gives a draft of the exam, and the step that completes it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from flask import request

import nedelsky as nd
from nedelsky.app import forms, key_table
from nedelsky.app.demo import demo_exam
from nedelsky.app.desk import Desk
from nedelsky.app.exam import READING_FILES, Exam
from nedelsky.app.uploads import Upload, stored, written
from nedelsky.data.reading.options import answered
from nedelsky.errors import AmbiguityError, InputError
from nedelsky.pipeline.release import exam_name

STALE = "That page was out of date, so nothing was changed. This is how things stand now."


class Change(NamedTuple):
    draft: Exam
    step: Callable[[Exam], Exam]


def _upload(desk: Desk) -> Change:
    files = _with_files(desk, {}, "responses", "key")
    if "responses" not in files:
        raise InputError("Choose the file of answer sheets.")
    name = exam_name(nd.Request(files["responses"].name))
    return Change(Exam(files, extras={"exam_name": name}), Exam.read)


def _demo(desk: Desk) -> Change:
    return Change(Exam({}), lambda _: replace(demo_exam(desk.folder), reading={}).read())


def _options(desk: Desk) -> Change:
    exam = _opened(desk)
    reading = forms.reading_options(exam.reading, request.form)
    files = _with_files(desk, exam.files, "key", *READING_FILES)
    return Change(replace(exam, reading=reading, files=files), Exam.read)


def _answer(desk: Desk) -> Change:
    exam, number = _opened(desk), request.form.get("answer", -1, type=int)
    if not isinstance(exam.stop, AmbiguityError) or number not in range(len(exam.stop.answers)):
        raise InputError(STALE)
    return Change(replace(exam, reading=answered(exam.reading, exam.stop.answers[number])), Exam.read)


def _mark(desk: Desk) -> Change:
    if (exam := _opened(desk)).data is None:
        raise InputError(STALE)
    return Change(exam, Exam.analysed)


def _edit(desk: Desk) -> Change:
    exam, form = _marked(desk), request.form.to_dict()
    # A suggestion's button has the row and the key, and any other edits come along.
    row, _, key = form.get("accept", "").partition(" ")
    table = key_table.edited(exam.keys[-1], form | {f"key-{row}": key})
    if table == exam.keys[-1]:
        return Change(exam, lambda same: same)
    return Change(replace(exam, keys=(*exam.keys, table)), Exam.analysed)


def _undo(desk: Desk) -> Change:
    if len((exam := _marked(desk)).keys) < 2:
        raise InputError(STALE)
    return Change(replace(exam, keys=exam.keys[:-1]), Exam.analysed)


def _marks(desk: Desk) -> Change:
    exam, marks, is_equated = _marked(desk), forms.marks(request.form), "equated" in request.form
    if is_equated:
        marks = {name: text for name, text in marks.items() if name == "negative_marking"}
    return Change(replace(exam, marks=marks, extras={**exam.extras, "equated": is_equated}), Exam.remarked)


def _anchor(desk: Desk) -> Change:
    exam = _marked(desk)
    if (files := _with_files(desk, exam.files, "anchor")) == exam.files:
        raise InputError("Choose an earlier exam's model.json, or a bank.")
    # Another anchor's marks decide nothing until the user has seen them.
    return Change(replace(exam, files=files, extras={**exam.extras, "equated": False}), Exam.analysed)


def _copying(desk: Desk) -> Change:
    exam, room = _marked(desk), request.form.get("room", "").strip()
    draft = replace(exam, room=room, extras={**exam.extras, "copying": "stop" not in request.form})
    return Change(draft, Exam.remarked if draft.request.reading == exam.request.reading else Exam.analysed)


def _release(desk: Desk) -> Change:
    exam = _marked(desk)
    files, extras = _with_files(desk, exam.files, "class_list"), forms.releasing(request.form)
    if "class_list" not in files:
        extras["class_list_id"] = None
    return Change(replace(exam, files=files, extras={**exam.extras, **extras}), Exam.remarked)


def _opened(desk: Desk) -> Exam:
    if desk.exam is None or request.form.get("revision") != desk.revision:
        raise InputError(STALE)
    return desk.exam


def _marked(desk: Desk) -> Exam:
    if (exam := _opened(desk)).analysis is None:
        raise InputError(STALE)
    return exam


def _with_files(desk: Desk, earlier: Mapping[str, Upload], *roles: str) -> dict[str, Upload]:
    """The files, with those that the form adds or removes in these roles."""
    removed = set(roles).intersection(request.form.getlist("remove"))
    files = {role: file for role, file in earlier.items() if role not in removed}
    for role in roles:
        if file := request.files.get(role):
            files[role] = stored(desk.folder, file)
    if "key" in roles and (typed := " ".join(request.form.get("typed_key", "").split())):
        if request.files.get("key"):
            raise InputError("There is both a file with the key and a typed one. Give only one.")
        # Through a file, because the library would take some texts for a path.
        files["key"] = written(desk.folder, typed, typed)
    return files


# Each action, the page that shows its result, and the page that has its form.
ACTIONS: dict[str, tuple[Callable[[Desk], Change], str, str]] = {
    "upload": (_upload, "reading", "start"),
    "demo": (_demo, "reading", "start"),
    "options": (_options, "reading", "reading"),
    "answer": (_answer, "reading", "reading"),
    "mark": (_mark, "report", "reading"),
    "edit": (_edit, "key", "key"),
    "undo": (_undo, "key", "key"),
    "marks": (_marks, "marks", "marks"),
    "anchor": (_anchor, "anchor", "anchor"),
    "copying": (_copying, "copying", "copying"),
    "release": (_release, "downloads", "downloads"),
}
