"""A survey's written items, known by the labels of their marks."""

import re
from collections.abc import Mapping

from nedelsky.data.reading.layouts.timss import score_of_mark

_NONE, _PART, _FULL = range(3)
# In this order, since "incorrect" and "partially correct" both contain "correct".
_CREDIT = {
    _NONE: r"\b(no (credit|comprehension)|incorrect|not correct|unacceptable|wrong|0 points|score 0)\b",
    _PART: r"\b(partial|partly|minimal|satisfactory)",
    _FULL: r"\b(full credit|correct|acceptable|(complete|extensive) (comprehension|response))\b"
    r"|\b([1-9] points?|score [1-9])\b",
}


def scores_of_marks(labels: Mapping[str, str]) -> dict[str, int] | None:
    """Each mark's score, or None unless every label says what credit its mark earns.

    Args:
        labels: By value, without the missing values.
    """
    credit = {value: kind for value, label in labels.items() if (kind := _credit(label)) is not None}
    earning = [value for value, kind in credit.items() if kind != _NONE]
    if len(credit) < len(labels) or not {_NONE, _FULL} <= set(credit.values()):
        return None
    if all(map(score_of_mark, earning)):
        # Files do not label every kind of answer that was marked.
        unlabelled = {
            str(mark): score for mark in range(100) if (score := score_of_mark(str(mark))) is not None
        }
        most = max(unlabelled[value] for value in earning)
        scores = {mark: score for mark, score in unlabelled.items() if score <= most}
        return scores | {value: 0 for value, kind in credit.items() if kind == _NONE}
    are_digits = all(re.fullmatch("[0-9]", value) for value in credit)
    if are_digits and credit.keys() - earning == {"0"} and credit[max(credit)] == _FULL:
        return {value: int(value) for value in credit}
    kinds = sorted(set(credit.values()))
    return {value: kinds.index(kind) for value, kind in credit.items()}


def _credit(label: str) -> int | None:
    return next((kind for kind, words in _CREDIT.items() if re.search(words, label, re.IGNORECASE)), None)
