"""Turns a fit into a `ModelFile` and writes it, and the other way round."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.classical.points import MarkScheme
from nedelsky.classical.results import Distribution
from nedelsky.data import Codes, Item
from nedelsky.data.items import Credited, Placement, Section, SelectAll
from nedelsky.engine.grid import Axis, Grid
from nedelsky.engine.layout import Parameters
from nedelsky.errors import InputError
from nedelsky.fitting.cuts import Cut
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.item_error import ItemError
from nedelsky.fitting.lineage import Lineage, Provenance
from nedelsky.fitting.outcome import Calibration, Outcome
from nedelsky.fitting.reporting_scale import ReportingScale
from nedelsky.fitting.saving import consistency, schema
from nedelsky.fitting.saving.migrations import migrated
from nedelsky.fitting.settings import Settings
from nedelsky.fitting.topics.model import TopicModel, Topics
from nedelsky.output import write_file

_TYPES = {str(kind): kind for kind in (pl.String(), pl.Boolean(), pl.Int64(), pl.Float64())}
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, pl.exceptions.PolarsError)


def write(path: str | os.PathLike[str], outcome: Outcome, calibration: Calibration) -> None:
    """Write the file, with a line for each field."""
    record = msgspec.to_builtins(encoded(outcome, calibration))
    lines = (f"  {json.dumps(name)}: {json.dumps(value, allow_nan=False)}" for name, value in record.items())
    write_file(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read(path: str | os.PathLike[str]) -> tuple[Outcome, Calibration]:
    """Read a file of this format or an earlier one. Any damage raises one `InputError`."""
    content = Path(path).read_bytes()
    with refusing_damage(path, "a saved model", "Use the model.json that `nedelsky analyze` wrote."):
        record = msgspec.json.decode(content.decode("utf-8-sig"), type=dict[str, Any])
        if (version := record["format_version"]) <= schema.FORMAT_VERSION:
            return decoded(record)
    raise InputError(
        f"{path} has format version {version}, but this nedelsky reads up to {schema.FORMAT_VERSION}. "
        "Upgrade it."
    )


@contextmanager
def refusing_damage(path: str | os.PathLike[str], kind: str, advice: str) -> Iterator[None]:
    """Turn whatever a damaged file raises into one `InputError`."""
    try:
        yield
    except (msgspec.MsgspecError, *_DAMAGE) as error:
        cause = (
            f"{error} is missing" if isinstance(error, KeyError) else str(error).splitlines()[0].rstrip(".")
        )
        raise InputError(f"{path} is not {kind}, or is damaged: {cause}. {advice}") from error


def decoded(record: dict[str, Any]) -> tuple[Outcome, Calibration]:
    """Migrate and check a file's JSON."""
    parts = _decoded(msgspec.convert(migrated(record), schema.ModelFile))
    consistency.check(*parts)
    return parts


def decoded_lineage(record: schema.Lineage) -> Lineage:
    items = tuple(Provenance(**msgspec.structs.asdict(item)) for item in record.items)
    return Lineage(record.scale, record.sitting, items, record.links)


def encoded(outcome: Outcome, calibration: Calibration) -> schema.ModelFile:
    model, settings, error = calibration.model, calibration.settings, calibration.model.item_error
    fields = {
        "format_version": schema.FORMAT_VERSION,
        "model": settings.model,
        "scored_model": settings.scored_model,
        "missing": settings.missing,
        "test": model.test,
        "codes": model.codes,
        "parameters": _lists(model.parameters),
        "group_names": model.group_names,
        "group_shares": _listed(model.group_shares),
        "grid": model.grid,
        "sections": model.sections,
        "item_error": error,
        "priors": bool(settings.priors),
        "loglik": outcome.loglik,
        "converged": outcome.converged,
        "n_persons": outcome.n_persons,
        "n_parameters": outcome.n_parameters,
        "figures": calibration.figures,
        "item_estimates": _columns(calibration.item_estimates),
        "options": _columns(outcome.options),
        "groups": _columns(outcome.groups),
        "elements": _columns(outcome.elements),
        "caveats": calibration.caveats,
        "se": settings.se or None,
        "replication": settings.replication,
        "after_omit": bool(settings.after_omit),
        "estimator": settings.estimator,
        "scheme": calibration.scheme,
        "standard": calibration.standard,
        "lineage": calibration.lineage,
        "distribution": calibration.distribution,
        "anchors": _columns(outcome.anchors),
        "reporting_scale": calibration.reporting_scale or None,
        "topics": None if calibration.topics is None else _encoded_topics(calibration.topics),
    }
    # Checking on the way out means that no file is written that could not be read.
    return msgspec.convert(
        msgspec.to_builtins(fields, enc_hook=lambda array: array.tolist()), schema.ModelFile
    )


def _decoded(file: schema.ModelFile) -> tuple[Outcome, Calibration]:
    if file.format_version != schema.FORMAT_VERSION:
        raise ValueError(f"there is no format version {file.format_version}")
    fields, error = msgspec.structs.asdict, file.item_error
    settings = Settings(
        file.model,
        file.missing,
        file.priors,
        file.se or False,
        file.replication,
        file.after_omit,
        file.estimator,
        file.scored_model,
    )
    model = FittedModel(
        model=file.model,
        scored_model=file.scored_model,
        missing=file.missing,
        test=tuple(map(_item, file.test)),
        codes=_codes(file.codes),
        parameters=_arrays(file.parameters),
        group_names=file.group_names,
        group_shares=np.array(file.group_shares),
        grid=Grid(Axis(**fields(file.grid.theta)), Axis(**fields(file.grid.xi))),
        sections=tuple(map(Section._make, file.sections)),
        item_error=None
        if error is None
        else ItemError(np.array(error.inflation), np.array(error.distortion)),
    )
    groups, elements, anchors = (
        None if t is None else _table(t) for t in (file.groups, file.elements, file.anchors)
    )
    outcome = Outcome(
        file.loglik,
        file.converged,
        file.n_persons,
        file.n_parameters,
        _table(file.options),
        groups,
        elements,
        anchors,
    )
    scheme = None if file.scheme is None else MarkScheme(**fields(file.scheme))
    scale = ReportingScale(**fields(file.reporting_scale)) if file.reporting_scale else ReportingScale()
    return outcome, Calibration(
        model,
        settings,
        _table(file.item_estimates),
        file.figures,
        file.caveats,
        scheme,
        _topics(file.topics),
        standard=tuple(Cut(**fields(cut)) for cut in file.standard),
        lineage=None if file.lineage is None else decoded_lineage(file.lineage),
        reporting_scale=scale,
        distribution=None if file.distribution is None else Distribution(**fields(file.distribution)),
    )


def _encoded_topics(topics: Topics) -> dict[str, Any]:
    return vars(topics.model) | {
        "parameters": _lists(topics.model.parameters),
        "correlations": _columns(topics.correlations),
        "groups": _columns(topics.groups),
    }


def _topics(record: schema.Topics | None) -> Topics | None:
    if record is None:
        return None
    axis = Axis(**msgspec.structs.asdict(record.axis))
    model = TopicModel(_arrays(record.parameters), np.array(record.means), np.array(record.covariance), axis)
    return Topics(model, _table(record.correlations), _table(record.groups))


def _item(record: schema.Item) -> Item:
    select_all = None if record.select_all is None else SelectAll(*record.select_all)
    return replace(Item(**msgspec.structs.asdict(record)), select_all=select_all)


def _codes(record: schema.Codes) -> Codes:
    return replace(
        Codes(**msgspec.structs.asdict(record)),
        versions=tuple(map(Placement._make, record.versions)),
        credited=tuple(map(Credited._make, record.credited)),
    )


def _lists(parameters: Parameters) -> dict[str, Any]:
    return {name: _listed(values) for name, values in parameters.items()}


def _arrays(parameters: dict[str, schema.Array]) -> Parameters:
    return {name: np.array(values, float) for name, values in parameters.items()}


def _listed(array: Floats) -> Any:
    """JSON has no NaN, so an empty place is null."""
    return np.where(np.isnan(array), np.array(None), array).tolist()


def _columns(table: pl.DataFrame | None) -> list[dict[str, Any]] | None:
    if table is None:
        return None
    return [{"name": column.name, "type": str(column.dtype), "values": column.to_list()} for column in table]


def _table(columns: list[schema.Column]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(column.name, column.values, _TYPES[column.type]) for column in columns])
