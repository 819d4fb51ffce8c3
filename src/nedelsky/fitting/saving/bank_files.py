"""An item bank's file. Each sitting is stored as in `model.json`, and is migrated and checked in that way."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from nedelsky.errors import InputError
from nedelsky.fitting.outcome import Calibration, Outcome
from nedelsky.fitting.saving import consistency, files, schema
from nedelsky.output import write_file

BANK_VERSION = 1


class Sitting(schema.Record, frozen=True):
    """`model` has a `format_version` of its own. Its lineage is kept beside it, and is required."""

    name: Annotated[str, msgspec.Meta(min_length=1)]
    lineage: schema.Lineage
    model: dict[str, Any]


class BankFile(schema.Record, frozen=True):
    """The whole file. A change here takes a new `BANK_VERSION`, and a file in `tests/saved`."""

    bank_version: int
    sittings: Annotated[list[Sitting], msgspec.Meta(min_length=1)]


def is_bank(path: str | os.PathLike[str]) -> bool:
    """Whether the file is meant for one, sound or not."""
    return b'"bank_version":' in Path(path).read_bytes()


def write(path: str | os.PathLike[str], sittings: Mapping[str, tuple[Outcome, Calibration]]) -> None:
    """Write the file, with a line for each sitting."""
    lines = []
    for name, parts in sittings.items():
        record = msgspec.to_builtins(files.encoded(*parts))
        sitting = {"name": name, "lineage": record["lineage"], "model": record | {"lineage": None}}
        lines.append(msgspec.json.encode(msgspec.convert(sitting, Sitting)).decode())
    write_file(path, f'{{"bank_version": {BANK_VERSION}, "sittings": [\n' + ",\n".join(lines) + "\n]}\n")


def read(path: str | os.PathLike[str]) -> dict[str, tuple[Outcome, Calibration]]:
    """The sittings by name. Any damage raises one `InputError`."""
    content = Path(path).read_bytes()
    with files.refusing_damage(path, "an item bank", "Use the file that `nedelsky bank add` wrote."):
        record = msgspec.json.decode(content.decode("utf-8-sig"), type=dict[str, Any])
        if record["bank_version"] <= BANK_VERSION:
            file = msgspec.convert(record, BankFile)
            if all(each.model["format_version"] <= schema.FORMAT_VERSION for each in file.sittings):
                return _decoded(file)
    raise InputError(f"{path} is an item bank from a later release of nedelsky. Upgrade it.")


def _decoded(file: BankFile) -> dict[str, tuple[Outcome, Calibration]]:
    if file.bank_version != BANK_VERSION:
        raise ValueError(f"there is no bank version {file.bank_version}")
    sittings = {}
    for sitting in file.sittings:
        outcome, calibration = files.decoded(sitting.model)
        lineage = files.decoded_lineage(sitting.lineage)
        consistency.check_lineage(lineage, calibration.model)
        sittings[sitting.name] = outcome, replace(calibration, lineage=lineage)
    if len(sittings) < len(file.sittings):
        raise ValueError("two sittings have the same name")
    if len({(each.lineage.scale, each.model["model"]) for each in file.sittings}) > 1:
        raise ValueError("its sittings are not on one scale")
    return sittings
