"""A fault in a test, told so that an examiner can act on it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

# Worst first.
FLAGS = (
    "miskey",
    "strong_distractor",
    "doubtful_scoring",
    "second_answer",
    "none_correct",
    "no_discrimination",
    "group_difference",
    "too_long",
    "heavy_omitting",
    "misfit",
    "unanswered",
    "too_few_answers",
    "all_correct",
    "unused_distractor",
)
# These can make scores wrong.
ABOUT_THE_KEY = ("miskey", "strong_distractor", "doubtful_scoring", "second_answer", "none_correct")
# These change no score.
MINOR = ("unanswered", "too_few_answers", "all_correct", "unused_distractor")


class Finding(NamedTuple):
    """Something about an item that an examiner should look at.

    Attributes:
        flag: The kind of fault, such as "miskey".
        items: The name of the item, or the names of a block's items that are affected.
        problem: What the answers show, as a sentence.
        advice: What to do about it.
        size: How bad it is. It only ranks findings that have the same flag.
        option: The label of the option concerned, such as a miskeyed item's likely key.
    """

    flag: str
    items: tuple[str, ...]
    problem: str
    advice: str
    size: float = 0.0
    option: str | None = None


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (FLAGS.index(finding.flag), -finding.size))


def with_flags(items: pl.DataFrame, findings: Sequence[Finding]) -> pl.DataFrame:
    """The table of items, with each one's `flags` and, for a miskey, its `likely_key`."""
    flags: dict[str, dict[str, None]] = {name: {} for name in items["item"]}
    for finding in worst_first(findings):
        for name in finding.items:
            flags[name][finding.flag] = None
    likely = {finding.items[0]: finding.option for finding in findings if finding.flag == "miskey"}
    return items.with_columns(
        flags=pl.Series([";".join(names) for names in flags.values()]),
        likely_key=pl.Series([likely.get(name) for name in flags], dtype=pl.String),
    )
