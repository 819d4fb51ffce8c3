"""Tells answers in words from labels."""

from collections.abc import Sequence

from nedelsky.data.reading.labels import (
    FROM_ONE,
    FROM_ZERO,
    LABELS,
    LETTERS,
    ROMAN,
    canonical,
    marks_in,
    split_marks,
)


def as_word(text: str) -> str:
    """Like `canonical`, but for an answer in words, whose case may be what tells it from another."""
    return label if (label := canonical(text)).lstrip("-").isdigit() else text.strip()


def is_marks(text: str) -> bool:
    """Whether this is a label or several different ones, such as `AC`, rather than a word, such as `Fe`."""
    marks = marks_in(text)
    is_word = len(marks) > len(split_marks(text)) and text not in (text.upper(), text.lower())
    return 0 < len(marks) == len(set(marks)) and LABELS.issuperset(marks) and not is_word


def next_label(options: Sequence[str]) -> str | None:
    """The label after these options, if they are the start of a usual scale."""
    labels = tuple(map(canonical, options))
    scales = (scale for scale in (LETTERS, FROM_ZERO, FROM_ONE, ROMAN) if scale[: len(labels)] == labels)
    return next((scale[len(labels)] for scale in scales if len(labels) < len(scale)), None)
