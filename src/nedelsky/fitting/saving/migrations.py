"""Brings the JSON of an earlier format up to the present one, a version at a time."""

from collections.abc import Callable
from typing import Any

type Json = dict[str, Any]


def _from_1(record: Json) -> Json:
    """Format 1 had items of one mark, no error from them, and one second model: the scored items' 2PL."""
    new_in_items: Json = {
        "n_options": None,
        "model": None,
        "scores": [],
        "status": "counted",
        "select_all": None,
        "options_known": True,
        "has_marker": False,
        "modelled_as": [],
    }
    return record | {
        "test": [new_in_items | item for item in record["test"]],
        "parameters": {
            name.replace("scored_", "2pl."): values for name, values in record["parameters"].items()
        },
        "codes": {"credited": [], "id_column": None} | record["codes"],
        "item_error": None,
        "scored_model": None,
    }


def _from_2(record: Json) -> Json:
    """Format 2 had no topics or wording. Its `parameters` lacked some optional ones of the joint model."""
    if scheme := record.get("scheme"):
        record = record | {"scheme": {"grades": None, "scaled_range": None} | scheme}
    credited = [[*item, ""] for item in record["codes"]["credited"]]
    return record | {
        "test": [{"topic": "", "wording": "", "option_wording": []} | item for item in record["test"]],
        "codes": record["codes"] | {"credited": credited},
        "standard": [],
        "lineage": None,
        "distribution": None,
        "topics": None,
        "reporting_scale": None,
    }


STEPS: dict[int, Callable[[Json], Json]] = {1: _from_1, 2: _from_2}


def migrated(record: Json) -> Json:
    while step := STEPS.get(version := record["format_version"]):
        record = step(record) | {"format_version": version + 1}
    return record
