"""One exam: what the user chose, and what follows. A change makes a new one, so a failure loses nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import polars as pl

import nedelsky as nd
from nedelsky.app.key_table import KeyTable, corrections, key_table
from nedelsky.app.uploads import Upload
from nedelsky.app.wording import in_plain_words
from nedelsky.data.reading.key_forms import KeySource
from nedelsky.data.reading.options import ReadingOptions
from nedelsky.errors import InputError
from nedelsky.fitting.result import internals
from nedelsky.pipeline.steps import analyze_fit

CORRECTIONS = "corrections.xlsx"
# The files that are options of `read`.
READING_FILES = ("version_map", "design")


@dataclass(frozen=True, eq=False)
class Exam:
    """Each choice is held under the name of its argument, so that a request and a command say the same.

    Attributes:
        files: The uploads: `responses`, and any `key`, `anchor`, `class_list` and `READING_FILES`.
        reading: The other options of `read`.
        marks: The fields of `MarkScheme`, as they were typed.
        extras: Further fields of `Request`, such as `copying`.
        room: The column of rooms, which is read only while `copying` is asked for.
        keys: The key as it was read, and then as it was after each edit.
        is_demo: Whether the files are simulated, so that the user has no copy of them.
        data: The sheets under the key as it was read. None if reading stopped.
        stop: Why reading stopped.
        analysis: None until the user has accepted what was read.
    """

    files: Mapping[str, Upload]
    reading: Mapping[str, Any] = field(default_factory=dict)
    marks: Mapping[str, str] = field(default_factory=dict)
    extras: Mapping[str, Any] = field(default_factory=dict)
    room: str = ""
    keys: tuple[KeyTable, ...] = ()
    is_demo: bool = False
    data: nd.Responses | None = None
    stop: InputError | None = None
    analysis: nd.Analysis | None = None

    def reword(self, message: str) -> str:
        return in_plain_words(message, self.files.values())

    def sheets(self, key: KeySource | None) -> nd.Responses:
        """The sheets, read under this key."""
        return nd.read(self.files["responses"].path, key, **self._options)

    def read(self) -> Exam:
        """Read the files afresh. Edits and marks stay if the key is still the same."""
        try:
            data = self.sheets(self._path("key"))
        except InputError as error:
            return replace(self, data=None, stop=error, analysis=None)
        exam = replace(self, data=data, stop=None, analysis=None)
        if self.keys[:1] == (table := key_table(data),):
            return exam
        if not self.keys:
            return replace(exam, keys=(table,))
        # A pass mark or an anchor that suited the other key could stop this one from being marked.
        files = {role: file for role, file in self.files.items() if role != "anchor"}
        return replace(exam, keys=(table,), marks={}, files=files, extras={**self.extras, "equated": False})

    def analysed(self) -> Exam:
        return replace(self, analysis=nd.analyze(self.request, reword=self.reword))

    def remarked(self) -> Exam:
        """As `analysed`, after a change that leaves the model as it was."""
        assert self.analysis is not None
        return replace(self, analysis=analyze_fit(self.request, self.analysis.fit, self.reword))

    @property
    def request(self) -> nd.Request:
        return nd.Request(
            self.files["responses"].path,
            self._path("key"),
            corrected_key=self.corrections,
            reading=cast("ReadingOptions", {**self._options, **self._room}),
            anchor=self._path("anchor"),
            class_list=self._path("class_list"),
            scheme=nd.MarkScheme(**self.marks) if self.marks else None,
            format="xlsx",
            **self.extras,
        )

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of the `request`, but for the sheets, with the user's own names for the files."""
        names = {role: file.name for role, file in self.files.items() if role != "responses"}
        if self.corrections is not None:
            names["corrected_key"] = CORRECTIONS
        extras = {name: value for name, value in self.extras.items() if value}
        return {**names, **self.reading, **self._room, **self.marks, **extras, "format": "xlsx"}

    @property
    def scheme(self) -> nd.MarkScheme:
        """The marks that decide, which may be equated ones."""
        assert self.analysis is not None
        return internals(self.analysis.fit).scheme or nd.MarkScheme()

    @cached_property
    def corrections(self) -> pl.DataFrame | None:
        return corrections(self.keys[0], self.keys[-1]) if self.keys else None

    @cached_property
    def rescored(self) -> pl.DataFrame | None:
        """Everyone's results under the key as it was read and as it is now, by today's marks."""
        if self.data is None or self.corrections is None:
            return None
        return nd.rescore(self.data, self.corrections, **vars(self.scheme), reread=self.sheets)

    def _path(self, role: str) -> Any:
        return self.files[role].path if role in self.files else None

    @property
    def _options(self) -> ReadingOptions:
        files = {role: self._path(role) for role in READING_FILES if role in self.files}
        return cast("ReadingOptions", {**self.reading, **files})

    @property
    def _room(self) -> dict[str, str]:
        return {"room": self.room} if self.room and self.extras.get("copying") else {}
