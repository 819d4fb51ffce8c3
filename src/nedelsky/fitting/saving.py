"""`model.json`: a fit's fields as JSON, under a format version."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from nedelsky.arrays import Floats
from nedelsky.classical.points import MarkScheme
from nedelsky.data import Codes, Item, Responses
from nedelsky.data.items import Placement, Section
from nedelsky.engine.grid import Axis, Grid
from nedelsky.errors import InputError
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.item_error import ItemError
from nedelsky.output import write_file

FORMAT_VERSION = 2
Saved = TypeVar("Saved", bound=FittedModel)

TYPES = {str(kind): kind for kind in (pl.String(), pl.Boolean(), pl.Int64(), pl.Float64())}


class Codec(NamedTuple):
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


def _listed(array: Floats) -> Any:
    """JSON has no NaN, so an empty place is null."""
    return np.where(np.isnan(array), np.array(None), array).tolist()


def _tuples(record: dict[str, Any]) -> dict[str, Any]:
    return {name: _tupled(value) for name, value in record.items()}


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value


def _codes(record: dict[str, Any]) -> Codes:
    codes = Codes(**_tuples(record))
    return replace(codes, versions=tuple(Placement(*row) for row in codes.versions))


_TABLE = Codec(
    lambda table: [{"name": c.name, "type": str(c.dtype), "values": c.to_list()} for c in table],
    lambda columns: pl.DataFrame([pl.Series(c["name"], c["values"], TYPES[c["type"]]) for c in columns]),
)
_AS_IT_IS = Codec(lambda value: value, _tupled)
CODECS = {
    "test": Codec(lambda test: list(map(asdict, test)), lambda test: tuple(Item(**_tuples(i)) for i in test)),
    "codes": Codec(asdict, _codes),
    "parameters": Codec(
        lambda named: {name: _listed(values) for name, values in named.items()},
        lambda named: {name: np.array(values, float) for name, values in named.items()},
    ),
    "group_shares": Codec(_listed, np.array),
    "grid": Codec(asdict, lambda grid: Grid(Axis(**grid["theta"]), Axis(**grid["xi"]))),
    "sections": Codec(list, lambda sections: tuple(Section(a, b, tuple(items)) for a, b, items in sections)),
    "item_error": Codec(
        lambda error: {name: _listed(values) for name, values in vars(error).items()},
        lambda error: ItemError(**{name: np.array(values, float) for name, values in error.items()}),
    ),
    "scheme": Codec(asdict, lambda scheme: MarkScheme(**scheme)),
    "item_estimates": _TABLE,
    "anchors": _TABLE,
    "options": _TABLE,
    "groups": _TABLE,
    "elements": _TABLE,
}


def _names(kind: type[FittedModel]) -> list[str]:
    return [field.name for field in fields(kind) if field.name not in ("data", "distributed", "anchor")]


def _convert(name: str, value: Any, direction: str) -> Any:
    return None if value is None else getattr(CODECS.get(name, _AS_IT_IS), direction)(value)


def write(path: str | os.PathLike[str], fit: FittedModel) -> None:
    record = {name: _convert(name, getattr(fit, name), "encode") for name in _names(type(fit))}
    lines = (
        f"  {json.dumps(name)}: {json.dumps(value, allow_nan=False)}"
        for name, value in ({"format_version": FORMAT_VERSION} | record).items()
    )
    write_file(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read(path: str | os.PathLike[str], kind: type[Saved]) -> Saved:
    content = Path(path).read_bytes()
    try:
        record = json.loads(content)
        if (version := record["format_version"]) <= FORMAT_VERSION:
            # A field that has a default may be absent, so that adding one keeps earlier files readable.
            fit = kind(**{n: _convert(n, record[n], "decode") for n in _names(kind) if n in record})
            _try_out(fit)
            return fit
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a saved model, or is damaged. Use the model.json that `nedelsky analyze` wrote."
        ) from error
    raise InputError(
        f"{path} has format version {version}, but this nedelsky reads up to {FORMAT_VERSION}. Upgrade it."
    )


def _try_out(fit: FittedModel) -> None:
    """Fail now if the parameters do not suit the items."""
    cells = np.zeros((1, len(fit.test)), np.int8)
    sheet = Responses(fit.test, cells, pl.DataFrame({"id": ["1"]}), crossed=cells.astype(np.uint16))
    marginal = fit.marginal(sheet)
    is_whole = all(factor.index.min() >= 0 for factor in marginal.factors)
    if not is_whole or not np.isfinite(marginal.table(fit.grid).prob).all():
        raise ValueError("some parameters are missing")
