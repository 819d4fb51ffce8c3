"""Brings the JSON of an earlier format up to the present one, a version at a time."""

from collections.abc import Callable
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


def _from_1(record: Json) -> Json:
    """Format 1 had no error from the items, and its one second model was the 2PL of items already scored."""
    return record | {
        "test": [{"n_options": None, "model": None} | item for item in record["test"]],
        "parameters": {
            name.replace("scored_", "2pl."): values for name, values in record["parameters"].items()
        },
        "item_error": None,
    }


STEPS: dict[int, Callable[[Json], Json]] = {1: _from_1}


def migrated(record: Json) -> Json:
    while step := STEPS.get(version := record["format_version"]):
        record = step(record) | {"format_version": version + 1}
    return record
