"""What an analysis is asked to do."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from nedelsky.analysis.populations.statistics import Statistics
from nedelsky.classical.points import MarkScheme
from nedelsky.data.reading.key_forms import KeySource
from nedelsky.data.reading.options import ReadingOptions, TableSource, check_names
from nedelsky.errors import InputError, choose
from nedelsky.fitting.bank import AnchorSource
from nedelsky.fitting.reporting_scale import mean_and_sd
from nedelsky.fitting.settings import Settings
from nedelsky.missing.joint import Joint
lazy from nedelsky.analysis.release.gradebook import check_gradebook

FORMATS = ("csv", "parquet", "xlsx")
# The plausible values that `by` and `levels` use, unless another number is given.
USUAL_DRAWS = 10
_ROLES = ("cluster", "booklet", "group")


@dataclass(frozen=True)
class Request:
    """Everything that `analyze` needs. Choices that contradict each other are refused when it is made.

    Attributes:
        responses: The file of answer sheets or, with a `scheduler`, a folder of Parquet files.
        key: The key, in any form that `read` takes.
        corrected_key: Corrections to that key, as a file or frame that `rescore` takes. It may have topics.
        reading: The options of `read`, such as `{"omitted": 9, "group": "school"}`.
        settings: The item model, the blank rule and the other choices of `fit`.
        anchor: An earlier fit or a bank, or its file, on whose scale this one is to be; or several.
        anchor_items: The items that the two share. The default is all that have the same name.
        fixed_items, scaling_constant, step_sign: Published item parameters to hold, as for `fit`.
        scheduler: A Dask client, or the address of a scheduler, to fit on a cluster.
        scheme: How to give points and pass decisions.
        equated: Decide with the marks equated from the `anchor`, where `scheme` has none of its own.
        scale: The mean and SD at which to report the reference group, such as "500/100". See `Fit.scaled`.
        method: How to estimate each person's ability: "eap", "map", "ml" or "wle".
        reference: The group that others' items are compared with. The default is the first large one.
        all_rules: Add the groups' means under every blank rule.
        blanks: Add the diagnostics of blanks and, under a joint rule, who knew what.
        abandoned_penalty: With `blanks`, the SDs of ability to subtract on abandoned items.
        eliminations: Add each person's chance of having ruled out each distractor.
        fit_tests: Add the tests of fit for items, options, pairs of items and people.
        copying: Screen pairs of sheets for copying: all, or those in the same `room` of `reading`.
        copying_pair: With `copying`, the ids of a suspected copier and their source.
        information: Add information, reliability, expected scores and the number-correct table.
        option_weights: With `information`, a file or frame of `item,option,weight`: what options are worth.
        plausible_values: The number of plausible values to add for each person. Two or more also add the
            tables of `survey_results`.
        by: The columns whose categories those tables compare. They are read as covariates.
        levels: The scores at which proficiency levels begin, for those tables.
        seed: The same seed gives the same plausible values.
        class_list, class_list_id: A list of the class, and its column of ids, as for `match_class`.
        gradebook: Add the file that "moodle" or "canvas" imports.
        feedback: Add a sheet of feedback for each candidate.
        feedback_questions, feedback_key: The same, with each question; and with the answers and the key.
        exam_name: What those and the report call the exam. The default is the name of the sheets' file.
        report: Whether to make the HTML page.
        report_persons: Whether that page lists each person's results.
        format: How the tables are written: a "csv" or "parquet" file for each, or one "xlsx" workbook.
    """

    responses: str | os.PathLike[str]
    key: KeySource | None = None
    _: KW_ONLY
    corrected_key: TableSource | None = None
    reading: ReadingOptions = field(default_factory=lambda: ReadingOptions())
    settings: Settings = field(default_factory=Settings)
    anchor: AnchorSource | Sequence[AnchorSource] | None = None
    anchor_items: Sequence[str] | None = None
    fixed_items: TableSource | None = None
    scaling_constant: float | None = None
    step_sign: str | None = None
    scheduler: Any = None
    scheme: MarkScheme | None = None
    equated: bool = False
    scale: str | None = None
    method: str = "eap"
    reference: str | None = None
    all_rules: bool = False
    blanks: bool = False
    abandoned_penalty: float = 0.0
    eliminations: bool = False
    fit_tests: bool = False
    copying: bool = False
    copying_pair: Sequence[str] | None = None
    information: bool = False
    option_weights: TableSource | None = None
    plausible_values: int = 0
    by: str | Sequence[str] | None = None
    levels: str | Sequence[float] | None = None
    seed: int = 0
    class_list: TableSource | None = None
    class_list_id: str | None = None
    gradebook: str | None = None
    feedback: bool = False
    feedback_questions: bool = False
    feedback_key: bool = False
    exam_name: str | None = None
    report: bool = True
    report_persons: bool = False
    format: str = "csv"

    def __post_init__(self) -> None:
        check_names(self.reading)
        choose("format", self.format, FORMATS)
        if self.scale is not None:
            mean_and_sd(self.scale)
        if self.equated and self.anchor is None:
            raise InputError("Equated marks come from an earlier exam. Give its model with `anchor`.")
        if self.all_rules and not self.reads("group"):
            raise InputError("`all_rules` compares the groups' means. Name the groups with `group`.")
        if self.reference and not self.reads("group"):
            raise InputError("`reference` names one of the groups. Name their column with `group`.")
        if self.abandoned_penalty and not (self.blanks and self.has_joint_rule):
            raise InputError(
                '`abandoned_penalty` needs `blanks`, and `missing="model"`, longford or independent.'
            )
        if self.option_weights is not None and not self.information:
            raise InputError("`option_weights` sets the expected scores that `information` writes. Add that.")
        if self.class_list_id is not None and self.class_list is None:
            raise InputError("`class_list_id` names a column of a class list. Give that with `class_list`.")
        if self.gradebook is not None:
            check_gradebook(self.gradebook, self.exam_name or "Exam")
        releases = self.class_list is not None or self.gradebook or self.wants_feedback
        if self.scheduler is not None and releases:
            raise InputError("`class_list`, `gradebook` and `feedback` do not run with `scheduler`.")
        if self.scheduler is not None and self.corrected_key is not None:
            raise InputError("`corrected_key` does not run with `scheduler`. Correct the key itself.")
        if not self.copying and (self.copying_pair or self.reads("room")):
            raise InputError("`room` and `copying_pair` belong to the screen for copying. Add `copying`.")
        Statistics.of((), self.levels or ())
        if self.plausible_values == 1 and (self.by or self.levels):
            raise InputError("`by` and `levels` need two or more `plausible_values` for their errors.")
        needs_sheets = (self.all_rules, self.blanks, self.eliminations, self.fit_tests, self.n_draws)
        if self.scheduler is not None and (any(needs_sheets) or self.copying):
            raise InputError(
                "Of the further results, only `information` is written with `scheduler`. Leave out the rest."
            )

    @property
    def wants_feedback(self) -> bool:
        """Whether feedback sheets are called for."""
        return self.feedback or self.feedback_questions or self.feedback_key

    @property
    def n_draws(self) -> int:
        """The number of plausible values that are called for."""
        return self.plausible_values or USUAL_DRAWS * bool(self.by or self.levels)

    @property
    def compared(self) -> list[str]:
        """`by`, with the group's, the booklet's and the cluster's column under its name in `data.persons`."""
        roles = {str(self.reading.get(role)).casefold(): role for role in _ROLES}
        return [roles.get(name.casefold(), name) for name in _names(self.by)]

    @property
    def all_reading(self) -> ReadingOptions:
        """`reading`, with the other columns of `by` as its first covariates."""
        added = [name for name in self.compared if not (name in _ROLES and self.reads(name))]
        covariates = [*added, *_names(self.reading.get("covariates"))]
        return self.reading | {"covariates": covariates} if added else self.reading

    @property
    def has_joint_rule(self) -> bool:
        """Whether the blank rule models the blanks together with the answers."""
        return isinstance(self.settings.rule, Joint)

    @property
    def inputs(self) -> list[Path]:
        """The arguments that can name a file, which no result may overwrite."""
        tables = (self.reading.get(name) for name in ("design", "elements", "crossed", "version_map"))
        anchors = self.anchor if isinstance(self.anchor, list | tuple) else [self.anchor]
        sources = (self.responses, self.key, *anchors, self.fixed_items, self.option_weights, *tables)
        sources += (self.class_list, self.corrected_key)
        return [Path(source) for source in sources if isinstance(source, str | os.PathLike)]

    def reads(self, option: str) -> bool:
        """Whether a reading option was given.

        Args:
            option: Its name, such as "group".

        Returns:
            False if it is absent, None or empty.
        """
        value = self.reading.get(option)
        return len(value) > 0 if isinstance(value, Sequence) else value is not None


def _names(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())
