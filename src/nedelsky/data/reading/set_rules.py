"""The rules by which a set of marked options earns a share of a select-all item's points."""

from collections.abc import Callable

from nedelsky.data.reading.labels import ALL_OR_NOTHING

BALANCED = "balanced"
RULES: dict[str, Callable[[int, int, int, int], float]] = {
    ALL_OR_NOTHING: lambda right, wrong, keys, distractors: float(right == keys and not wrong),
    "no-wrong": lambda right, wrong, keys, distractors: 0.0 if wrong else right / keys,
    "right-minus-wrong": lambda right, wrong, keys, distractors: max(right - wrong, 0) / keys,
    # One division, so that equal shares are equal numbers.
    BALANCED: lambda right, wrong, keys, distractors: (
        max(right * distractors - wrong * keys, 0) / (keys * distractors) if wrong else right / keys
    ),
}
"""Each takes how many keys and distractors were marked, and how many of each the item has."""
